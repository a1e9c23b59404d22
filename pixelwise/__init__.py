"""Semantic segmentation with PSPNet and FCN.

>>> from pixelwise import Segmenter
>>> result = Segmenter.load("pspnet")("photo.jpg")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pixelwise.errors import PixelwiseError
    from pixelwise.result import LegendEntry, Prediction, Result
    from pixelwise.segmenter import Segmenter

__version__ = "0.3.0"
__all__ = ["LegendEntry", "PixelwiseError", "Prediction", "Result", "Segmenter"]
_MODULES = {"PixelwiseError": "errors", "Segmenter": "segmenter"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that ``pixelwise --help`` does not wait for PyTorch."""
    if name not in __all__:
        raise AttributeError(f"module 'pixelwise' has no attribute {name!r}")
    return getattr(import_module(f"pixelwise.{_MODULES.get(name, 'result')}"), name)
