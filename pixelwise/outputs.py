"""A result as files. None of them carries the photo's metadata."""

import base64
import io
from pathlib import Path

from PIL import Image

from pixelwise import drawing, files
from pixelwise.result import Prediction, Result

MASK, AUX_MASK, OVERLAY, AUX_OVERLAY = SUFFIXES = (".mask.png", ".aux-mask.png", ".overlay.jpg", ".aux-overlay.jpg")
OVERLAY_SIDE = 2000


def save_image(image: Image.Image, path: Path) -> Path:
    """As a lossless PNG, or as a JPEG if the name says so."""
    with files.replacing(path, durable=False) as file:
        if path.suffix == ".jpg":
            image.save(file, "JPEG", quality=90)
        else:
            image.save(file, "PNG", compress_level=1)
    return path


def data_url(image: Image.Image) -> str:
    """A picture to put inside a page."""
    content = io.BytesIO()
    image.save(content, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()


def save_mask(prediction: Prediction, path: Path) -> Path:
    return save_image(drawing.palette_mask(prediction.mask, prediction.config.colours), path)


def save_result(result: Result, shown: Result, preview: Image.Image, stem: Path) -> None:
    """Write each head's mask at the photo's size, and the overlay of ``shown``, its smaller copy, on ``preview``."""
    for head, small, mask, overlay in zip(result.heads, shown.heads, SUFFIXES[:2], SUFFIXES[2:], strict=False):
        save_mask(head, Path(f"{stem}{mask}"))
        picture = drawing.overlay(preview, small.mask, head.config.classes, head.config.colours)
        save_image(picture, Path(f"{stem}{overlay}"))
