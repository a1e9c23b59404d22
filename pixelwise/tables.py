"""Legends and other tables as JSON and CSV."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from typing import Any

from pixelwise.classes import Colour
from pixelwise.result import Prediction, Result

LEGEND_COLUMNS = ("head", "index", "name", "colour", "share", "confidence")


def hex_colour(colour: Colour) -> str:
    return "#" + bytes(colour).hex()


def legend_records(prediction: Prediction) -> list[dict[str, Any]]:
    return [
        {
            "index": entry.index,
            "name": entry.name,
            "colour": hex_colour(entry.colour),
            "share": round(entry.share, 6),
            "confidence": round(entry.confidence, 4),
        }
        for entry in prediction.legend
    ]


def legends(result: Result) -> dict[str, Any]:
    """Both heads' legends, ready for JSON."""
    width, height = result.main.size
    aux = legend_records(result.aux) if result.aux else None
    return {"width": width, "height": height, "main": legend_records(result.main), "aux": aux}


def legend_rows(result: Result) -> list[list[Any]]:
    """Both heads' legends, under ``LEGEND_COLUMNS``."""
    heads = zip(("main", "aux"), result.heads, strict=False)
    return [[name, *record.values()] for name, head in heads for record in legend_records(head)]


def to_json(content: object) -> bytes:
    return json.dumps(content, indent=1, ensure_ascii=False).encode(errors="backslashreplace")


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """CSV that spreadsheets read as UTF-8. Text that they would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in (header, *rows))
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
