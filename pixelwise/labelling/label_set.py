"""The folder that labels are kept in: ``images/``, ``masks/`` and ``classes.txt``, always ready for ``train``."""

import filecmp
import shutil
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import filelock
import numpy as np

from pixelwise import files
from pixelwise.arrays import Labels
from pixelwise.classes import VOID, voc_colour
from pixelwise.config import Scaling
from pixelwise.data import labelling_record, model_labels
from pixelwise.data.class_lists import format_names, read_names
from pixelwise.data.dataset import class_key
from pixelwise.data.hints import Hints
from pixelwise.data.labelling_record import LabellingRecord, hints_path, read_labelling_record, write_labelling_record
from pixelwise.errors import PixelwiseError
from pixelwise.labelling.naming import photo_names
from pixelwise.media.drawing import palette_mask
from pixelwise.media.images import encode
from pixelwise.media.photos import SUFFIXES, Photo, Size, load_photo, open_image

CLASSES = "classes.txt"
_LOCK = ".lock"
_PALETTE = [voc_colour(index) for index in range(VOID)]


class LabelSet:
    """Only one program at a time may have a folder open. A photo is copied into it when it gets its first label.

    Attributes:
        photos: By name, the file of each photo. Its mask is ``masks/<name>.png``.
        labelled: The names of those that have a mask.
    """

    def __init__(self, folder: Path) -> None:
        """Open ``folder``, which must be new, empty, or made by this class."""
        self.folder = folder = folder.expanduser().resolve()
        if folder.exists() and not folder.is_dir():
            raise PixelwiseError(f"{folder} is a file; give a new folder.")
        record = read_labelling_record(folder)
        if record is None and files.walk(folder):
            raise PixelwiseError(f"{folder} already holds other files; give a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(folder / _LOCK, thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise PixelwiseError(f"{folder} is open in another Pixelwise; use that one, or close it first.") from None
        self.record = record or LabellingRecord()
        write_labelling_record(folder, self.record)
        self.classes = read_names(folder / CLASSES).names if (folder / CLASSES).exists() else ["background"]
        own = [path for path in files.walk(folder / "images") if path.suffix.lower() in SUFFIXES]
        self.photos = {path.relative_to(folder / "images").with_suffix("").as_posix(): path for path in own}
        self.labelled = {name for name in self.photos if self._mask_path(name).exists()}
        self._sizes: dict[str, Size] = {}
        self._last_written: tuple[str, bytes, Labels] | None = None
        for source in map(Path, self.record.sources):
            self.add_photos(photo_names(source, files.walk(source)))

    def close(self) -> None:
        self._lock.release()

    def note(self, **changes: object) -> None:
        """Change the folder's record."""
        self.record = self.record.replace(**changes)
        write_labelling_record(self.folder, self.record)

    def add_photos(self, wanted: Mapping[Path, str]) -> dict[Path, str]:
        """Take in photos under the ``wanted`` names, or else free ones. One that is here already keeps its own."""
        by_stem = defaultdict(list)
        for name in self.photos:
            parts = name.rpartition("/")[2].split("-")
            for count in range(len(parts), 0, -1):  # It may have been numbered, to make it unique.
                by_stem["-".join(parts[:count])].append(name)
        taken, names = {name.lower() for name in self.photos}, {}
        for path, name in wanted.items():
            alike = sorted(by_stem[path.stem], key=lambda other: other != name)
            same = next((other for other in alike if _is_same(path, self.photos[other])), None)
            names[path] = same or files.unique_name([name], lambda name: name.lower() in taken)
            taken.add(names[path].lower())
        # A new dict, since other threads may be going through the old one.
        self.photos = dict(sorted(({name: path for path, name in names.items()} | self.photos).items()))
        return names

    def keep_photo(self, name: str) -> None:
        """Copy a photo into ``images/``, unless it is there."""
        copy = self.folder / "images" / f"{name}{self.photos[name].suffix}"
        if copy != self.photos[name]:
            with self.photos[name].open("rb") as source, files.replacing(copy) as target:
                shutil.copyfileobj(source, target)
            self.photos[name] = copy

    def read_photo(self, name: str, at_least: int) -> Photo:
        if name not in self.photos:
            raise PixelwiseError(f"There is no photo called {name} in {self.folder.name}.")
        photo = load_photo(self.photos[name], at_least, Scaling(bands=self.record.bands))
        self._sizes[name] = photo.size
        return photo

    def size_of(self, name: str) -> Size:
        if name not in self._sizes:
            self.read_photo(name, at_least=1)
        return self._sizes[name]

    def read_mask(self, name: str) -> Labels:
        """Height x width of the upright photo. It is all void for a photo that has no labels."""
        shape, path = self.size_of(name)[::-1], self._mask_path(name)
        if not path.exists():
            return np.full(shape, VOID, np.uint8)
        if (last := self._last_written) and last[:2] == (name, self.read_png(name)):
            return last[2].copy()  # For a large photo, decoding would be a good part of a click's time.
        with open_image(path) as image:
            mask = np.array(image)
        if mask.shape != shape or mask.dtype != np.uint8 or _highest(mask) >= len(self.classes):
            raise PixelwiseError(
                f"{path} does not fit its photo and {CLASSES}; restore it, or delete it to start again."
            )
        return mask

    def read_png(self, name: str) -> bytes | None:
        """The mask's file as it is, if there is one."""
        path = self._mask_path(name)
        return path.read_bytes() if path.exists() else None

    def read_hints(self, name: str) -> Hints:
        return Hints.read(hints_path(self.folder, name)) if name in self.labelled else Hints()

    def write_mask(self, name: str, mask: Labels, hints: Hints | None = None) -> None:
        if mask.min() == VOID:
            self._mask_path(name).unlink(missing_ok=True)
            hints_path(self.folder, name).unlink(missing_ok=True)
            self.labelled = self.labelled - {name}
            return
        if not (self.folder / CLASSES).exists():
            self.set_classes(self.classes)
        self.keep_photo(name)
        if hints:
            files.write(hints_path(self.folder, name), hints.pack(), durable=False)
        png = encode(palette_mask(mask, _PALETTE), "mask.png")
        files.write(self._mask_path(name), png)
        self._last_written = name, png, mask.copy()
        self.labelled = self.labelled | {name}

    def set_classes(self, names: Sequence[str]) -> None:
        names = [unicodedata.normalize("NFC", " ".join(name.split())) for name in names]
        keys = [class_key(name) for name in names]
        if again := [names[keys.index(key)] for place, key in enumerate(keys) if key in keys[:place]]:
            raise PixelwiseError(f"There is already a class called {again[0]!r}.")
        files.write(self.folder / CLASSES, format_names(names))
        self.classes = names

    def highest_label(self) -> int:
        """The highest class index in any mask, or -1."""
        highest = -1
        for name in self.labelled:
            with open_image(self._mask_path(name)) as image:
                highest = max(highest, _highest(np.asarray(image)))
        return highest

    def pack(self, archive: Path) -> None:
        """Zip what is labelled, for a run that later edits must not disturb."""
        records = [self.folder / name for name in (CLASSES, labelling_record.RECORD, model_labels.RECORD)]
        pairs = [path for name in sorted(self.labelled) for path in (self.photos[name], self._mask_path(name))]
        hints = [hints_path(self.folder, name) for name in sorted(self.labelled)]
        with files.replacing(archive, durable=False) as file, zipfile.ZipFile(file, "w") as content:
            for path in filter(Path.exists, [*records, *pairs, *hints]):
                content.write(path, path.relative_to(self.folder))

    def _mask_path(self, name: str) -> Path:
        return self.folder / "masks" / f"{name}.png"


def _highest(mask: Labels) -> int:
    return int((mask + np.uint8(1)).max()) - 1  # Void wraps round to 0.


def _is_same(one: Path, other: Path) -> bool:
    return one == other or (one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False))
