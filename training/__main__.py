"""Trains a shipped model by its recipes, scores it, and can push it to the Hub. Run again, it carries on."""

import argparse
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import pixelwise
from pixelwise.allocator import keep_freed_memory
from pixelwise.checkpoints.checkpoint import CONFIG, WEIGHTS
from pixelwise.hub.publish import create_repository
from pixelwise.shipped import MOST_ACCURATE

FOLDER = Path(__file__).with_name("recipes")
RECIPES = {
    "pspnet-dinov2": ("voc-pspnet-dinov2", *(f"voc-pspnet-dinov2-{number}" for number in range(2, 7))),
    "pspnet": ("voc-pspnet-1", "voc-pspnet-2", "voc-pspnet-3", "voc-pspnet-4", "voc-pspnet-5"),
    "fcn": ("voc-fcn", "voc-fcn-2"),
}
TAUGHT = {"voc-pspnet-4", "voc-pspnet-5", "voc-fcn", "voc-fcn-2"}
ON_VOC_2012_ALONE = set(RECIPES["pspnet-dinov2"]) - {"voc-pspnet-dinov2-5"}


def make(model: str, data: Sequence[Path], runs: Path, teacher: str) -> Path:
    """Each recipe goes on from the one before. Returns the folder of the finished checkpoint."""
    start: str | Path = model
    for name in RECIPES[model]:
        recipe, taught_by = FOLDER / f"{name}.toml", teacher if name in TAUGHT else None
        sets = data[:1] if name in ON_VOC_2012_ALONE else data
        start = pixelwise.train(sets, runs / name, model=start, recipe=recipe, teacher=taught_by, resume=True).folder
    (checkpoint := runs / model).mkdir(exist_ok=True)
    for name in (CONFIG, WEIGHTS):
        shutil.copyfile(Path(start, name), checkpoint / name)
    return checkpoint


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("model", choices=RECIPES)
    parser.add_argument("voc", type=Path, help="the VOC 2012 folder")
    parser.add_argument(
        "more", type=Path, nargs="*", help="more data sets with its classes, such as model-labelled ones"
    )
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="gets a folder for each run, and one for MODEL")
    parser.add_argument("--teacher", default=MOST_ACCURATE, help="of the other two models (default: %(default)s)")
    parser.add_argument("--push-to-hub", metavar="USER/REPO", help="publish the result")
    parser.add_argument("--public", action="store_true", help="with --push-to-hub, make a new repository public")
    given = parser.parse_args(argv)
    if given.push_to_hub:
        create_repository(given.push_to_hub, given.public)
    checkpoint = make(given.model, [given.voc, *given.more], given.runs, given.teacher)
    print(pixelwise.evaluate(given.voc, checkpoint).as_text())
    print(f"The checkpoint is in {checkpoint}.")
    if given.push_to_hub:
        print(pixelwise.publish(checkpoint, given.push_to_hub, public=given.public).message)


if __name__ == "__main__":
    keep_freed_memory()
    try:
        main()
    except pixelwise.PixelwiseError as error:
        sys.exit(str(error))
