"""``autolabel``'s masks from a model that knows the classes. Like ``predict``, it may need no PyTorch."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pixelwise.arrays import Labels
from pixelwise.checkpoints.checkpoint import ModelSource, open_checkpoint
from pixelwise.classes import is_background
from pixelwise.data.boxes.annotations import Annotation, Annotations
from pixelwise.data.dataset import class_key
from pixelwise.errors import PixelwiseError
from pixelwise.inference.prediction import Prediction
from pixelwise.inference.segmenter import Segmenter
from pixelwise.labelling.boxes import hold_to_boxes
from pixelwise.media.photos import Size

_SHAPE_TOLERANCE = 0.02


class ModelLabeller:
    """``options`` are those of ``Segmenter.load``."""

    def __init__(
        self, model: ModelSource, annotations: Annotations, mirror: bool, scales: Sequence[float], **options: Any
    ) -> None:
        checkpoint, self._segmenter = open_checkpoint(model), Segmenter.load(model, **options)
        config, fast = self._segmenter.config, options["fast"]
        self.name, self.classes, self.colours = Path(model).name, config.classes, config.colours
        framing = config.preprocessing.mode, config.preprocessing.size
        self.settings: tuple[object, ...] = (checkpoint.sha256, *framing, mirror, [*map(float, scales)], *[fast] * fast)
        self._by_photo, self._mirror, self._scales = annotations.by_photo, mirror, scales
        self._indices = box_indices(annotations, self.classes)
        # In a model without a background, such as one for street scenes, road and sky fill that role.
        self._free = [index for index, name in enumerate(self.classes) if is_background(name)] or [
            index for index in range(len(self.classes)) if index not in self._indices.values()
        ]

    def label(self, photos: Sequence[Path]) -> Iterator[Labels | PixelwiseError]:
        results = self._segmenter.map(photos, mirror=self._mirror, scales=self._scales)
        for photo, item in zip(photos, results, strict=True):
            yield item if isinstance(item, PixelwiseError) else self._hold(photo, item[1].main)

    def _hold(self, photo: Path, prediction: Prediction) -> Labels | PixelwiseError:
        if (annotation := self._by_photo.get(photo)) is None:
            return prediction.mask
        boxes = [(self._indices[box.name], box) for box in annotation.boxes]
        return misfit(photo, prediction.size, annotation) or hold_to_boxes(prediction, boxes, self._free)


def unknown_names(annotations: Annotations, classes: Sequence[str]) -> list[str]:
    known = {class_key(name) for name in classes}
    return [name for name in annotations.names if class_key(name) not in known]


def box_indices(annotations: Annotations, classes: Sequence[str]) -> dict[str, int]:
    known = {class_key(name): index for index, name in enumerate(classes)}
    return {name: known[class_key(name)] for name in annotations.names}


def misfit(photo: Path, size: Size, annotation: Annotation) -> PixelwiseError | None:
    (width, height), drawn_on = size, annotation.size or size
    if abs(width * drawn_on[1] / (height * drawn_on[0]) - 1) <= _SHAPE_TOLERANCE:
        return None
    return PixelwiseError(
        f"{photo} is {width}x{height} when upright, but its boxes were drawn on {drawn_on[0]}x{drawn_on[1]}."
    )
