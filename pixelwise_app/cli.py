"""The ``pixelwise`` command's options. Nothing heavy is imported until a command runs."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pixelwise import __version__
from pixelwise.errors import PixelwiseError
from pixelwise_app import commands

_MODEL = "pspnet, fcn, pspnet-dinov2, a checkpoint folder, a .pth file, or user/repo[@revision] on the Hub"


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)  # Class names are in any script.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        return getattr(commands, arguments.command)(arguments) or 0
    except PixelwiseError as error:
        print(f"pixelwise: {error}", file=sys.stderr)
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        print(f"pixelwise: {error.strerror or error}{where}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pixelwise", description="Label every pixel of a photo, or teach a model to.")
    parser.add_argument("--version", action="version", version=f"pixelwise {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, example: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        return subparsers.add_parser(
            name, help=summary, description=description, epilog=f"Example: pixelwise {name} {example}"
        )

    app = command("app", "open the page", "--model runs/mine")
    app.add_argument("--model", action="append", default=[], help="add a checkpoint to the picker; may be repeated")
    app.add_argument("--host", help="the address to listen on (default: 127.0.0.1, this machine only)")
    app.add_argument("--port", type=int, help="default: the first free one from 7860")
    app.add_argument("--share", action="store_true", help="make a temporary public link through Gradio")
    app.add_argument("--public", action="store_true", help="leave out the training tab, as behind a reverse proxy")

    predict = command("predict", "write masks, overlays and a summary for photos", "holiday/ --out masks")
    predict.add_argument("photos", nargs="+", type=Path, metavar="PHOTO_OR_FOLDER")
    predict.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets <stem>.mask.png and the rest")
    _add_prediction_options(predict)

    check = command("check", "say what a data set holds and what is wrong with it", "export.zip")
    _add_data_options(check)
    check.add_argument("--sheet", type=Path, metavar="FILE", help="the contact sheet (default: <data>-check.png)")

    train = command("train", "fine-tune a model on labelled photos", "export.zip --out runs/mine")
    _add_data_options(train)
    train.add_argument("--model", default="pspnet-dinov2", help=f"start from {_MODEL} (default: %(default)s)")
    train.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder; it loads as a checkpoint")
    train.add_argument("--recipe", help="a TOML file, or a built-in one such as tutorial (default: the model's own)")
    train.add_argument("--epochs", type=float, help="passes over the photos (default: suits the data and hardware)")
    train.add_argument("--batch-size", type=int, metavar="N", help="photos at a time in each process")
    train.add_argument("--size", type=int, help="the long side that photos are scaled to, or the side of a tile")
    train.add_argument("--tiles", action="store_true", help="keep large photos at their own scale, in tiles")
    train.add_argument("--teacher", metavar="M", help="also learn from this model, such as pspnet-dinov2")
    train.add_argument("--unlabelled", type=Path, metavar="DIR", help="photos without masks, for the teacher to label")
    train.add_argument("--resume", action="store_true", help="carry on the run in DIR")
    train.add_argument("--device", help="cpu, cuda or mps (default: the best present)")
    train.add_argument("--push-to-hub", metavar="USER/REPO", help="publish the result")
    train.add_argument("--public", action="store_true", help="with --push-to-hub, make a new repository public")

    evaluate = command("evaluate", "score a model on labelled photos", "export.zip --model runs/mine")
    _add_data_options(evaluate)
    _add_prediction_options(evaluate)
    evaluate.add_argument("--split", choices=("train", "val", "test", "all"), help="default: val where there is one")
    evaluate.add_argument("--json", action="store_true", help="print the scores as JSON")
    evaluate.add_argument("--report", type=Path, metavar="FILE", help="default: <data>-<model>-report.html")

    export = command("export", "write a model as ONNX", "--model fcn --out fcn.onnx")
    export.add_argument("--model", default="pspnet", help=f"{_MODEL} (default: %(default)s)")
    export.add_argument("--out", type=Path, required=True, metavar="FILE.onnx")

    publish = command("publish", "upload a checkpoint and its model card to the Hub", "runs/mine USER/REPO")
    publish.add_argument("checkpoint", metavar="CHECKPOINT", help=_MODEL)
    publish.add_argument("repository", metavar="USER/REPO")
    publish.add_argument("--public", action="store_true", help="make a new repository public (default: private)")

    deploy = command("deploy", "put the page on a Hugging Face Space", "USER/SPACE --model runs/mine")
    deploy.add_argument("space", metavar="USER/SPACE")
    deploy.add_argument("--model", action="append", default=[], help="a checkpoint to serve too; may be repeated")
    deploy.add_argument("--hardware", help="zerogpu, or a Hub hardware name, which may be paid (default: cpu-basic)")
    deploy.add_argument("--public", action="store_true", help="make a new Space public (default: private)")
    deploy.add_argument(
        "--dry-run", nargs="?", const="space", type=Path, metavar="DIR", help="only write the folder (default: space)"
    )
    return parser


def _add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder or zip: VOC, COCO, images/ and masks/, ...")
    parser.add_argument(
        "--void",
        type=int,
        action="append",
        default=[],
        metavar="N",
        help="a mask value that means unlabelled, like 255",
    )
    parser.add_argument("--aug", action="store_true", help="use VOC's SegmentationClassAug and trainaug.txt")


def _add_prediction_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="pspnet", help=f"{_MODEL} (default: %(default)s)")
    parser.add_argument("--fast", action="store_true", help="run pspnet at stride 16, with coarser edges")
    parser.add_argument("--mirror", action="store_true", help="average with the mirrored photo")
    parser.add_argument("--scales", type=float, nargs="+", default=[1], metavar="S", help="average over these scales")
    parser.add_argument("--size", type=int, help="the long side that photos are scaled to, or the side of a tile")
    parser.add_argument("--tiles", action=argparse.BooleanOptionalAction, help="predict at the photo's own scale")
    parser.add_argument("--precision", choices=("auto", "float32"), default="auto", help="float32 is plain PyTorch")
    parser.add_argument("--device", help="cpu, cuda or mps (default: the best present)")
