"""Writing class names on pictures."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pixelwise.scores import Labels

# Pillow's own font is Latin only. These cover Chinese, Japanese and Korean on Linux, Windows and macOS.
_WIDE_FONTS = ("NotoSansCJK-Regular.ttc", "wqy-zenhei.ttc", "msyh.ttc", "Arial Unicode.ttf", "DejaVuSans.ttf")
_LONGEST_NAME = 28


@cache
def _font(size: int, ascii_only: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in () if ascii_only else _WIDE_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


def write_tag(image: Image.Image, text: str, x: float, y: float, size: int) -> None:
    """White on black, centred on a point but kept inside the picture."""
    text = " ".join(text.split())
    text = text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 3]}..."
    draw, font = ImageDraw.Draw(image), _font(size, text.isascii())
    half_width, half_height = draw.textlength(text, font) / 2 + size / 3, size * 0.7
    x = max(half_width, min(x, image.width - half_width))
    y = max(half_height, min(y, image.height - half_height))
    draw.rounded_rectangle((x - half_width, y - half_height, x + half_width, y + half_height), size // 4, "black")
    draw.text((x, y), text, "white", font, anchor="mm")


def name_regions(image: Image.Image, mask: Labels, names: Iterable[tuple[int, str]]) -> None:
    """Write each name at the point that lies deepest inside its class, unless the class is a mere speck."""
    step = max(1, max(mask.shape) // 96)
    coarse = mask[step // 2 :: step, step // 2 :: step]
    for index, name in names:
        region = coarse == index
        if not region.any() or region.mean() < 0.002:
            continue
        while True:
            padded = np.pad(region, 1)
            inner = region & padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
            if not inner.any():
                break
            region = inner
        points = np.argwhere(region)
        y, x = (points[len(points) // 2] + 0.5) * step
        write_tag(image, name, x, y, max(11, max(image.size) // 28))
