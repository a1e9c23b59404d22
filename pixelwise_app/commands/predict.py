"""``pixelwise predict``."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from pixelwise_app.commands import options
from pixelwise_app.importing import without_collecting

SUMMARY = "write masks, overlays and a summary for photos and clips"
EXAMPLE = "holiday/ --out masks"
_MOST_LISTED = 20


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="PHOTO_CLIP_OR_FOLDER")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets <stem>.mask.png and the rest")
    options.add_prediction_options(parser)
    add = parser.add_argument_group("results").add_argument
    add("--classes", nargs="+", action="extend", metavar="NAME", help="keep only these classes")
    add(
        "--threshold",
        type=_threshold,
        action="append",
        default=[],
        metavar="NAME=P",
        help="give a class the pixels where its probability reaches P, as in crack=0.3",
    )
    add("--no-aux", dest="aux", action="store_false", help="leave out the aux head's mask and overlay")
    add("--cutouts", action="store_true", help="write each photo without its background")
    add("--regions", action="store_true", help="write a table of connected regions, with their areas")
    formats = ("coco", "labelme", "geojson")
    add("--polygons", nargs="+", action="extend", default=[], choices=formats, help="write outlines in these formats")
    add = parser.add_argument_group("video").add_argument
    add("--videos", action="store_true", help="also segment the clips that lie among a folder's photos")
    add("--frame-masks", action="store_true", help="write a mask for each frame")
    add("--no-smooth", dest="smooth", action="store_false", help="segment each frame on its own")


def run(given: Namespace) -> int:
    with without_collecting():
        from tqdm import tqdm

        from pixelwise.inference.names import SUMMARY
        from pixelwise.inference.predict import predict
        from pixelwise.media.tables import describe_shares
        from pixelwise.media.video import is_clip

    chosen = {name: value for name, value in vars(given).items() if name not in ("command", "run")}
    chosen["threshold"] = dict(given.threshold)
    done = predict(**chosen, log=lambda line: tqdm.write(line, sys.stderr))
    total = len(done.shares) + len(done.skipped)
    if total <= _MOST_LISTED:
        for path, shares in done.shares.items():
            print(f"{path}: {describe_shares(shares)}")
    kind = "files" if any(map(is_clip, [*given.inputs, *done.shares])) else "photos"
    print(f"Segmented {len(done.shares)} of {total} {kind} into {given.out}; see {SUMMARY} there.")
    return 1 if done.skipped else 0


def _threshold(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    if not name or not value.replace(".", "", 1).isdecimal():
        raise ArgumentTypeError(f"give a class and a probability, as in crack=0.3, not {text!r}")
    return name, float(value)
