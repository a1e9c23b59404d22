"""``autolabel``'s masks for classes that no model knows: SAM outlines what is in each box."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pixelwise.arrays import Labels
from pixelwise.classes import default_colours, is_background
from pixelwise.data.boxes.annotations import Annotations
from pixelwise.data.dataset import class_key
from pixelwise.devices import choose_device, limit_torch_threads
from pixelwise.errors import PixelwiseError
from pixelwise.labelling import sam
from pixelwise.labelling.boxes import outline_boxes
from pixelwise.labelling.model_labeller import box_indices, misfit
from pixelwise.media.photos import load_photo


class SamLabeller:
    """Its classes are the background, and then those of the boxes in alphabetical order."""

    name = sam.NAME

    def __init__(self, annotations: Annotations, device: str | None) -> None:
        spellings = {class_key(name): name for name in reversed(annotations.names) if not is_background(name)}
        self.classes = ["background", *sorted(spellings.values(), key=str.casefold)]
        self.colours = default_colours(self.classes)
        self.settings: tuple[object, ...] = (sam.REVISION, self.classes)
        self._by_photo, self._indices = annotations.by_photo, box_indices(annotations, self.classes)
        limit_torch_threads()
        self._sam = sam.Sam(choose_device(device))

    def label(self, photos: Sequence[Path]) -> Iterator[Labels | PixelwiseError]:
        for photo in photos:
            try:
                yield self._outline(photo)
            except PixelwiseError as error:
                yield error

    def _outline(self, path: Path) -> Labels | PixelwiseError:
        if (annotation := self._by_photo.get(path)) is None:
            return PixelwiseError(f"{path} has no annotation, and {sam.NAME} needs boxes.")
        photo = load_photo(path, sam.SIDE)
        if not annotation.boxes:
            return np.zeros(photo.size[::-1], np.uint8)
        boxes = [(self._indices[box.name], box) for box in annotation.boxes]
        return misfit(path, photo.size, annotation) or outline_boxes(self._sam, photo, boxes)
