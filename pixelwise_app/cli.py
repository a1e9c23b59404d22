"""The ``pixelwise`` command. Nothing heavy is imported until a command runs."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from pixelwise import __version__
from pixelwise.errors import PixelwiseError

COMMANDS = ("app", "predict", "label", "autolabel", "check", "train", "evaluate", "export", "publish", "deploy")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)  # Class names are in any script.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        return arguments.run(arguments) or 0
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
    for name in COMMANDS:
        command = import_module(f"pixelwise_app.commands.{name}")
        subparser = subparsers.add_parser(
            name,
            help=command.SUMMARY,
            description=f"{command.SUMMARY[0].upper()}{command.SUMMARY[1:]}.",
            epilog=f"Example: pixelwise {name} {command.EXAMPLE}",
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser
