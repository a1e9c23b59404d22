"""Copies the photos of VOC 2007 that pspnet-dinov2 learns from, with their boxes, for ``pixelwise autolabel``."""

import argparse
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

HARD_CLASSES = {"chair", "diningtable", "pottedplant", "sofa"}


def chosen(folders: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """Those with a hard class, and a tenth of the others. Photos with masks are VOC 2012's, so they are left out."""
    with_masks = {mask.stem for folder in folders for mask in folder.glob("SegmentationClass/*.png")}
    for folder in folders:
        for photo in sorted(folder.glob("JPEGImages/*.jpg")):
            boxes = folder / "Annotations" / f"{photo.stem}.xml"
            classes = {name.text for name in ElementTree.parse(boxes).findall("object/name")}
            if photo.stem not in with_masks and (classes & HARD_CLASSES or int(photo.stem) % 10 == 0):
                yield photo, boxes


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.voc2007", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="VOC 2007's trainval and test parts, or one with both")
    parser.add_argument("--out", type=Path, required=True)
    given = parser.parse_args()
    for pair in chosen(given.folders):
        for path in pair:
            (given.out / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, given.out / path.parent.name)


if __name__ == "__main__":
    main()
