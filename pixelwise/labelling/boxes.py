"""Masks from boxes: a model's, with each class held to its boxes, or SAM's outline of what is in each."""

import math
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pixelwise.arrays import Labels
from pixelwise.classes import VOID
from pixelwise.data.boxes.annotations import LabelledBox
from pixelwise.inference.logits import LogitMap
from pixelwise.inference.result import Prediction
from pixelwise.labelling.edits import Box
from pixelwise.media.photos import Photo

if TYPE_CHECKING:
    from pixelwise.labelling.sam import Sam

_MARGIN = 1  # Pixels, since boxes are drawn tight.
_BAND_PIXELS = 2**18


def hold_to_boxes(prediction: Prediction, boxes: Sequence[tuple[int, LabelledBox]], free: Collection[int]) -> Labels:
    """The best class at each pixel, among those that may be there.

    Args:
        boxes: Each box with the index of its class.
        free: The classes that need no box, such as the background.

    Returns:
        Class indices, height x width. A pixel where no class may be is void.
    """
    width, height = size = prediction.size
    labels = np.full((height, width), VOID, np.uint8)
    classes = sorted({*free, *(index for index, _ in boxes)})
    if not classes:
        return labels
    logits = LogitMap(prediction.logits.values[classes], prediction.logits.align_corners)
    xs, rows = np.arange(width, dtype=np.float32), max(1, _BAND_PIXELS // width)
    for top in range(0, height, rows):
        ys = np.arange(top, min(top + rows, height), dtype=np.float32)
        allowed = np.zeros((len(classes), len(ys), width), bool)
        allowed[[classes.index(index) for index in free]] = True
        for index, box in boxes:
            down, across = _span(box.top, box.bottom, height, top), _span(box.left, box.right, width, 0)
            allowed[classes.index(index), down, across] = True
        best = np.where(allowed, logits.sample(size, xs, ys), -np.inf).argmax(axis=0)
        labels[top : top + rows] = np.where(allowed.any(axis=0), np.take(classes, best), VOID)
    return labels


def outline_boxes(sam: "Sam", photo: Photo, boxes: Sequence[tuple[int, LabelledBox]]) -> Labels:
    """Each box's object in its class, on a background of 0. Smaller objects are taken to be in front."""
    width, height = photo.size
    labels, embedding, found = np.zeros((height, width), np.uint8), sam.prepare(photo.image), []
    for index, box in boxes:
        edges = {side: min(1, max(0, getattr(box, side))) for side in Box.model_fields}
        where = _span(box.top, box.bottom, height, 0), _span(box.left, box.right, width, 0)
        found.append((index, where, sam.outline(embedding, [], Box(**edges)).mask(photo.size)[where].copy()))
    for index, where, inside in sorted(found, key=lambda entry: -entry[2].size):
        labels[where][inside] = index
    return labels


def _span(start: float, stop: float, pixels: int, origin: int) -> slice:
    """The pixels between two fractions of a side, with the margin, counted from ``origin``."""
    first, last = math.floor(round(start * pixels, 2)) - _MARGIN, math.ceil(round(stop * pixels, 2)) + _MARGIN
    return slice(max(0, first - origin), max(0, last - origin))
