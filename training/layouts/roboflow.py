"""Roboflow's "PNG mask" export: ``X.jpg``, ``X_mask.png`` and ``_classes.csv`` in each split's folder."""

import csv
import re
from pathlib import Path

from pixelwise.errors import PixelwiseError
from training.layouts.listing import ClassList, Listing, Split, images_in, read_lines, split_folders

_CLASSES = "_classes.csv"
_HEADER = re.compile(r'"?pixel value"?\s*?([,;\t])\s*"?class', re.IGNORECASE)


def read_roboflow(root: Path) -> Listing | None:
    places: list[tuple[Path, Split]] = split_folders(root) or [(root, "train")]
    tables = [folder / _CLASSES for folder, _ in places if (folder / _CLASSES).is_file()]
    if not tables:
        return None
    names: dict[int, str] = {}
    for table in tables:
        label = f"{table.parent.name}/{table.name}"
        for value, name in _read_table(table, label):
            if names.setdefault(value, name) != name:
                raise PixelwiseError(f"{label} calls the value {value} {name!r}, but it is already {names[value]!r}.")
    listing = Listing(
        "Roboflow PNG masks", root, ClassList([names[value] for value in sorted(names)], values=sorted(names))
    )
    for folder, split in places:
        paths = images_in(folder)
        masks, images = (
            [path for path in paths if path.stem.endswith("_mask") == is_mask] for is_mask in (True, False)
        )
        listing.pair(listing.by_stem(folder, images), listing.by_stem(folder, masks), lambda _stem, split=split: split)  # type: ignore[misc]
    return listing


def _read_table(path: Path, label: str) -> list[tuple[int, str]]:
    lines = read_lines(path)
    header = next(((number, match[1]) for number, line in enumerate(lines) if (match := _HEADER.match(line))), None)
    if header is None:
        raise PixelwiseError(f"{label} does not have the header 'Pixel Value, Class' of a PNG mask export.")
    rows = []
    for row in csv.reader(lines[header[0] + 1 :], delimiter=header[1], skipinitialspace=True):
        if cells := [cell.strip() for cell in row if cell.strip()]:
            if len(cells) != 2 or not cells[0].isdecimal():
                raise PixelwiseError(f"{label} has the row {header[1].join(row)!r}, which is not a value and a name.")
            rows.append((int(cells[0]), cells[1]))
    return rows
