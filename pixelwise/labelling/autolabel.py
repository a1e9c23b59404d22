"""``pixelwise autolabel``: from a folder of photos, with or without boxes, to a data set of model-labelled masks."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from pixelwise import files
from pixelwise.checkpoints.checkpoint import ModelSource, open_checkpoint
from pixelwise.data.archives import unpacked
from pixelwise.data.boxes import find_boxes
from pixelwise.data.boxes.annotations import Annotation, Annotations
from pixelwise.data.class_lists import format_names
from pixelwise.data.messages import some
from pixelwise.data.model_labels import ModelLabels, read_model_labels, write_model_labels
from pixelwise.errors import PixelwiseError
from pixelwise.labelling.model_labeller import ModelLabeller, unknown_names
from pixelwise.labelling.naming import photo_names
from pixelwise.media.drawing import palette_mask
from pixelwise.media.images import save_image
from pixelwise.runtimes.choice import Precision
from pixelwise.shipped import MOST_ACCURATE

if TYPE_CHECKING:
    from pixelwise.labelling.sam_labeller import SamLabeller

SAM = "sam"
"""As the ``model``, it asks for SAM even where a model knows the classes."""


@dataclass(frozen=True)
class Autolabelled:
    """What ``autolabel`` did."""

    folder: Path
    labelled: int
    """How many of the photos have a mask in ``folder``, including those from before a stop."""
    boxes: str | None
    """The format of the boxes that were found, if any."""
    skipped: list[str]
    """A message for each file that could not be used."""


def autolabel(
    data: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    model: ModelSource = MOST_ACCURATE,
    fast: bool = False,
    size: int | None = None,
    tiles: bool | None = None,
    mirror: bool = False,
    scales: Sequence[float] = (1,),
    precision: Precision = "auto",
    device: str | None = None,
    log: Callable[[str], None] = tqdm.write,
) -> Autolabelled:
    """Write ``images/``, ``masks/`` and ``classes.txt`` into ``out``. Called again, it carries on where it stopped.

    Args:
        data: A folder or zip of photos, which is never changed. If it has boxes (VOC XML, YOLO or COCO), each class
            appears only inside its own boxes.
        out: A new or empty folder outside ``data``, or that of an earlier call with the same model.
        model: Makes the masks, which have its classes. If it does not know all the boxes' classes, or if it is
            ``"sam"``, SAM 2.1 outlines each box instead. ``fast`` to ``device`` are as for ``Segmenter``.
        log: Gets each line of news, including the name of each file that is skipped.
    """
    data, out = Path(data).expanduser(), Path(out).expanduser()
    if out.resolve().is_relative_to(data.resolve()):
        raise PixelwiseError(f"{out} is inside {data}, which is never changed; give a folder outside it.")
    with unpacked(data) as root:
        paths = files.walk(root)
        names = photo_names(root, paths)
        if not names:
            raise PixelwiseError(f"There are no photos in {data}.")
        found = find_boxes(paths, list(names))
        annotations = found or Annotations("none")
        labeller: ModelLabeller | SamLabeller
        if reason := _reason_for_sam(model, annotations):
            log(f"Found {len(names)} photos with boxes in {annotations.format}. {reason}")
            from pixelwise.labelling import sam_labeller

            labeller = sam_labeller.SamLabeller(annotations, device)
        else:
            log(_describe(found, names))
            running = {"fast": fast, "size": size, "tiles": tiles, "precision": precision, "device": device}
            labeller = ModelLabeller(model, annotations, mirror, scales, **running)
        record = ModelLabels(
            model=labeller.name,
            settings=_digest(*labeller.settings),
            boxes=found.format if found else None,
            photos={name: _inputs_digest(photo, annotations) for photo, name in names.items()},
        )
        _begin(out, record, labeller.classes)

        skipped: list[str] = []

        def skip(message: str) -> None:
            skipped.append(message.replace(f"{root}{os.sep}", ""))
            log(f"Skipped: {skipped[-1]}")

        for message in annotations.unmatched:
            skip(message)
        for photo, fault in annotations.faults.items():
            skip(f"{photo}: {fault}.")
        usable = [photo for photo in names if photo not in annotations.faults]
        todo = [photo for photo in usable if not _mask_path(out, names[photo]).exists()]
        if done := len(usable) - len(todo):
            log(f"Carrying on: {done} masks are there already.")
        bar = tqdm(todo, "Labelling", len(usable), initial=done, unit="photo", leave=False, disable=None)
        for photo, labels in zip(bar, labeller.label(todo), strict=True):
            if isinstance(labels, PixelwiseError):
                skip(str(labels))
                continue
            # The mask comes last, since it says that a photo is done.
            files.write(out / "images" / f"{names[photo]}{photo.suffix}", photo.read_bytes())
            save_image(palette_mask(labels, labeller.colours), _mask_path(out, names[photo]))
            done += 1
            if bar.disable and done % max(50, len(usable) // 50) == 0:
                log(f"Labelled {done} of {len(usable)} photos.")
    return Autolabelled(out, done, record.boxes, skipped)


def _reason_for_sam(model: ModelSource, annotations: Annotations) -> str | None:
    if model == SAM:
        if not annotations.names:
            raise PixelwiseError("SAM 2.1 needs boxes, and none were found; `pixelwise label` takes clicks.")
        return "SAM 2.1 outlines the object in each box."
    unknown = [repr(name) for name in unknown_names(annotations, open_checkpoint(model).config.classes)]
    return f"{model} does not know {some(unknown)}, so SAM 2.1 outlines the object in each box." if unknown else None


def _begin(out: Path, record: ModelLabels, classes: Sequence[str]) -> None:
    """Claim ``out``, unless it holds anything but the beginning of this very work."""
    if out.exists() and not out.is_dir():
        raise PixelwiseError(f"{out} is a file; give a new folder.")
    earlier = read_model_labels(out)
    if earlier is None and files.walk(out):
        raise PixelwiseError(f"{out} already holds other files; give a new or empty folder.")
    if earlier:
        if earlier.settings != record.settings:
            raise PixelwiseError(f"{out} holds masks from another model or other options; give a new folder.")
        for name, digest in record.photos.items():
            if earlier.photos.get(name) != digest and _mask_path(out, name).exists():
                raise PixelwiseError(
                    f"{_mask_path(out, name)} was made from another photo or other boxes; delete it to have it made "
                    "again, or give a new folder."
                )
        record = record.replace(photos=earlier.photos | record.photos)
    listed = format_names(classes)
    write_model_labels(out, record)
    if not (out / "classes.txt").exists():
        files.write(out / "classes.txt", listed)


def _describe(found: Annotations | None, names: dict[Path, str]) -> str:
    if found is None:
        return f"Found {len(names)} photos and no boxes, so the masks are the model's own."
    without = len(names.keys() - found.by_photo.keys() - found.faults.keys())
    rest = f" {without} have no annotation, so their masks are the model's own." if without else ""
    return f"Found {len(names)} photos with boxes in {found.format}; each class is held to its boxes.{rest}"


def _mask_path(out: Path, name: str) -> Path:
    return out / "masks" / f"{name}.png"


def _inputs_digest(photo: Path, annotations: Annotations) -> str:
    annotation: Annotation | None = annotations.by_photo.get(photo)
    boxes = annotation and [(box.name, box.left, box.top, box.right, box.bottom) for box in annotation.boxes]
    return _digest(photo.is_file() and photo.stat().st_size, boxes)


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
