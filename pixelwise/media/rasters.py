"""Images that Pillow would cut down or refuse: more than 8 bits a value, or bands besides red, green and blue."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from pixelwise.errors import PixelwiseError

MAX_RASTER_BYTES = 2 * 2**30
_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_GDAL_NO_DATA = 42113


@dataclass(frozen=True)
class Raster:
    """``values`` are height x width x bands, as stored. ``alpha`` is uint8."""

    values: NDArray[Any]
    alpha: NDArray[np.uint8] | None = None
    no_data: float = math.nan
    orientation: int = 1
    profile: bytes | None = None


def is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in _TIFF_MAGIC


def count_pages(path: Path) -> int:
    """Of a TIFF. Overviews and transparency masks are stored as pages, but are none."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        return sum(not page.aspage().subfiletype & 0b101 for page in tiff.pages)


def read_tiff(path: Path, max_pixels: int) -> Raster | None:
    """The first page, or None for an ordinary picture, which Pillow reads."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        plain = page.photometric in (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)
        colours = 3 if page.photometric == tifffile.PHOTOMETRIC.RGB else 1
        if not plain or (page.dtype in (np.uint8, np.bool_) and page.samplesperpixel == colours):
            return None
        width, height = page.imagewidth, page.imagelength
        if width * height > max_pixels:
            raise PixelwiseError(f"{path} is {width}x{height}, over the limit of {max_pixels // 10**6} megapixels.")
        if page.nbytes > MAX_RASTER_BYTES:
            raise PixelwiseError(
                f"{path} has {page.samplesperpixel} bands that unpack to {page.nbytes / 2**30:.1f} GiB, over the "
                f"limit of {MAX_RASTER_BYTES // 2**30} GiB; cut it into tiles."
            )
        planes = page.asarray(squeeze=False)[:, 0]  # Bands are stored either first or last.
        values = np.moveaxis(planes, 0, 2).reshape(height, width, -1)
        if np.iscomplexobj(values):
            values = np.abs(values)
        alpha = None
        if page.extrasamples and page.extrasamples[-1] != tifffile.EXTRASAMPLE.UNSPECIFIED:
            values, alpha = _split_alpha(values)
        return Raster(
            values,
            alpha,
            float(page.tags.valueof(_GDAL_NO_DATA, "nan").replace(",", ".")),
            int(page.tags.valueof(ExifTags.Base.Orientation, 1)),
            page.iccprofile,
        )


def is_deep_png(image: Image.Image) -> bool:
    """Whether a file has 16-bit colour, of which Pillow would keep the top 8 bits. Ask before loading it."""
    tiles = getattr(image, "tile", [])
    return image.format == "PNG" and image.mode != "I;16" and any(";16" in str(tile.args) for tile in tiles)


def read_deep_png(path: Path) -> tuple[NDArray[np.uint16], NDArray[np.uint8] | None]:
    """The colour bands, and the alpha."""
    from imagecodecs import png_decode

    values = png_decode(path.read_bytes())
    if values.shape[2] == 3:
        return values, None
    return values[..., :-1], (values[..., -1] >> 8).astype(np.uint8)


def _split_alpha(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.uint8] | None]:
    """Writers tag any fourth band as alpha. A true one is mostly of one value where it shows; near-infrared is not."""
    last = values[..., -1]
    shown = last[last > 0]
    if shown.size and np.mean(shown == shown.max()) < 0.5:
        return values, None
    opaque = 255 if last.dtype == np.uint8 or not shown.size else shown.max()
    return values[..., :-1], (last * np.float32(255 / opaque)).round().clip(0, 255).astype(np.uint8)
