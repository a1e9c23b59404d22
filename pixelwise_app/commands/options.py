"""Options that several commands take."""

import argparse
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from pixelwise.data.options import DataOptions
from pixelwise.errors import PixelwiseError
from pixelwise.shipped import DEFAULT, SHIPPED

if TYPE_CHECKING:
    from pixelwise import Segmenter

MODEL = f"{', '.join(SHIPPED)}, a checkpoint folder, a .pth file, or user/repo[@revision] on the Hub"
_NO_DATA = Path()


def add_data_options(parser: argparse.ArgumentParser, several: bool = False, metavar: str = "DATA") -> None:
    count, default = ("*", [_NO_DATA]) if several else ("?", _NO_DATA)
    parser.add_argument(
        "data", type=Path, nargs=count, default=default, metavar=metavar, help="a folder, a zip or YOLO's data.yaml"
    )
    group = parser.add_argument_group("reading the data")
    group.add_argument("--images", type=Path, metavar="DIR", help="the photos' folder, for a layout that is not known")
    group.add_argument("--masks", type=Path, metavar="DIR", help="the masks' folder, with --images")
    group.add_argument(
        "--void", type=int, action="append", default=[], metavar="N", help="a mask value that means unlabelled"
    )
    group.add_argument("--add-background", action="store_true", help="the class list leaves out the background")
    group.add_argument("--first-value", type=int, metavar="N", help="the mask value of the class list's first name")
    group.add_argument("--binary", action="store_true", help="split the masks into dark and light at the midpoint")
    group.add_argument("--bands", type=int, nargs=3, metavar=("R", "G", "B"), help="the photos' bands, counted from 1")
    group.add_argument("--aug", action="store_true", help="use VOC's SegmentationClassAug and trainaug.txt")


def data_options(given: Namespace) -> DataOptions:
    """The keyword arguments for ``open_dataset``, ``check``, ``train`` and ``evaluate``."""
    first = given.data[0] if isinstance(given.data, list) else given.data
    if first is _NO_DATA and given.images is None:
        raise PixelwiseError("Give the data's folder or zip, or --images DIR --masks DIR.")
    return cast(DataOptions, {name: getattr(given, name) for name in DataOptions.__annotations__})


def add_prediction_options(parser: argparse.ArgumentParser, model: str = DEFAULT) -> None:
    parser.add_argument("--model", default=model, help=f"{MODEL} (default: %(default)s)")
    parser.add_argument("--fast", action="store_true", help="for the PSPNets: quicker, with coarser edges")
    parser.add_argument("--mirror", action="store_true", help="average with the mirrored photo")
    parser.add_argument("--scales", type=float, nargs="+", default=[1], metavar="S", help="average over these scales")
    parser.add_argument("--size", type=int, help="the long side that photos are scaled to, or the side of a tile")
    parser.add_argument("--tiles", action=argparse.BooleanOptionalAction, help="predict at the photo's own scale")
    parser.add_argument("--precision", choices=("auto", "float32"), default="auto", help="float32 is plain PyTorch")
    parser.add_argument("--device", help="cpu, cuda or mps (default: the best present)")


def load_segmenter(given: Namespace) -> "Segmenter":
    from pixelwise import Segmenter

    options = {name: getattr(given, name) for name in ("precision", "device", "fast", "size", "tiles")}
    return Segmenter.load(given.model, **options)
