"""Applying edits to the masks on disk, with undo. Any number of windows may send them."""

import io
import secrets
import threading
from dataclasses import dataclass, field, replace

import numpy as np
from cachetools import LRUCache
from PIL import Image

from pixelwise.arrays import Labels
from pixelwise.classes import VOID, is_background
from pixelwise.data.hints import Hints, on_grid
from pixelwise.errors import PixelwiseError
from pixelwise.labelling.assistant import Assistant
from pixelwise.labelling.edits import Accept, Edit, Prompt, RestIsBackground, Step, Stroke
from pixelwise.labelling.label_set import LabelSet
from pixelwise.labelling.proposal import Proposal
from pixelwise.labelling.sam import Outline

UNDO_STEPS = 100
_PHOTOS_WITH_UNDO = 200
_PROPOSALS_KEPT = 8


@dataclass(frozen=True)
class _Object:
    """One that is being outlined, and how things were before its first click."""

    prompt: Prompt
    outline: Outline
    beneath: "_Version"


@dataclass(frozen=True)
class _Version:
    png: bytes | None
    """None if nothing was labelled."""
    hints: bytes
    outlined: _Object | None


@dataclass
class _History:
    done: list[_Version] = field(default_factory=list)
    undone: list[_Version] = field(default_factory=list)
    outlined: _Object | None = None
    awaited: tuple[Prompt, Outline] | None = None
    """An outline that has been found, and is about to be applied."""
    revision: str = field(default_factory=lambda: secrets.token_hex(6))


@dataclass(frozen=True)
class Draft:
    """A photo's labels at one moment."""

    mask: Labels
    revision: str
    can_undo: bool
    can_redo: bool
    prompt: Prompt | None
    """Of the object that the last edit outlined."""


class Editor:
    def __init__(self, labels: LabelSet, assistant: Assistant) -> None:
        self.labels, self.assistant = labels, assistant
        self.lock = threading.RLock()
        """Held while the folder changes."""
        self._histories: LRUCache[str, _History] = LRUCache(_PHOTOS_WITH_UNDO)
        self._proposals: LRUCache[tuple[str, str], Proposal] = LRUCache(_PROPOSALS_KEPT)

    def draft(self, name: str) -> Draft:
        with self.lock:
            return self._draft(name, self.labels.read_mask(name))

    def propose(self, name: str) -> tuple[Proposal, str] | None:
        """The proposal for a photo, and a token by which it can be accepted."""
        if (proposal := self.assistant.propose(name)) is None:
            return None
        with self.lock:
            self._proposals[name, token := secrets.token_hex(6)] = proposal
        return proposal, token

    def outline(self, name: str, prompt: Prompt) -> Outline:
        """What ``apply`` will paint for ``prompt``. It can be shown sooner, since no mask has to be saved for it."""
        if not prompt.box and not any(click.inside for click in prompt.clicks):
            raise PixelwiseError("Click on an object first, and then take parts away from it.")
        with self.lock:
            history = self._history(name)
            earlier, awaited = history.outlined, history.awaited
        if awaited and awaited[0] == prompt:
            return awaited[1]
        goes_on = earlier and earlier.prompt == prompt.replace(clicks=prompt.clicks[:-1])
        outline = self.assistant.outline(name, prompt, earlier.outline if earlier and goes_on else None)
        history.awaited = prompt, outline
        return outline

    def apply(self, name: str, edit: Edit) -> Draft:
        """The mask is on disk when this returns. If it raises, nothing has changed."""
        outline = self.outline(name, edit) if isinstance(edit, Prompt) else None  # It may take a while.
        with self.lock:
            history, mask, hints = self._history(name), self.labels.read_mask(name), self.labels.read_hints(name)
            before = _Version(self.labels.read_png(name), hints.pack(), history.outlined)
            if isinstance(edit, Step):
                mask = self._step(name, edit, history, before)
            else:
                outlined, earlier = None, history.outlined
                if isinstance(edit, Prompt) and outline:
                    beneath = replace(before, outlined=None)
                    if earlier and earlier.prompt.token == edit.token:
                        beneath = earlier.beneath
                        mask, hints = self._unpack(name, beneath)
                    outlined, hints = _Object(edit, outline, beneath), hints.with_rim(outline.rim(), edit.label)
                unpainted = on_grid(mask)
                self._paint(name, mask, edit, outline)
                if isinstance(edit, Accept):
                    hints = hints.with_accepted(unpainted, mask)
                self.labels.write_mask(name, mask, hints)
                history.done, history.undone = [*history.done, before][-UNDO_STEPS:], []
                history.outlined = outlined
            history.revision, history.awaited = secrets.token_hex(6), None
            self.assistant.note_edit(name)
            return self._draft(name, mask)

    def add_class(self, name: str) -> None:
        with self.lock:
            self.labels.set_classes([*self.labels.classes, name])

    def rename_class(self, old: str, new: str) -> None:
        with self.lock:
            self._place(old)
            self.labels.set_classes([new if name == old else name for name in self.labels.classes])

    def remove_class(self, name: str) -> None:
        """Only if no mask has to change for it."""
        with self.lock:
            if self.labels.highest_label() >= self._place(name) or len(self.labels.classes) == 1:
                raise PixelwiseError(f"{name!r} or a class below it is in use, so it can only be renamed.")
            self.labels.set_classes([other for other in self.labels.classes if other != name])
            self._histories.clear()  # Their masks may hold the old indices.
            self._proposals.clear()

    def _paint(self, name: str, mask: Labels, edit: Edit, outline: Outline | None) -> None:
        size = mask.shape[1], mask.shape[0]
        if isinstance(edit, Prompt | Stroke) and (edit.label or 0) >= len(self.labels.classes):
            raise PixelwiseError("That class has been removed; choose another.")
        if isinstance(edit, Prompt) and outline:
            mask[outline.mask(size)] = edit.label
        elif isinstance(edit, Stroke):
            mask[edit.mask(size)] = VOID if edit.label is None else edit.label
        elif isinstance(edit, Accept):
            if (proposal := self._proposals.get((name, edit.proposal))) is None:
                raise PixelwiseError("That proposal is out of date; look at the new one, and accept again.")
            np.copyto(mask, proposal.labels(size), where=mask == VOID)
        elif isinstance(edit, RestIsBackground):
            if not any(map(is_background, self.labels.classes)):
                self.add_class("background")
            mask[mask == VOID] = [*map(is_background, self.labels.classes)].index(True)

    def _step(self, name: str, step: Step, history: _History, present: _Version) -> Labels:
        if step.revision != history.revision:
            raise PixelwiseError("This photo was changed in another window, and is now shown as it is.")
        source, target = (history.done, history.undone) if step.kind == "undo" else (history.undone, history.done)
        if not source:
            raise PixelwiseError(f"There is nothing to {step.kind}.")
        mask, hints = self._unpack(name, source[-1])
        self.labels.write_mask(name, mask, hints)
        target.append(present)
        history.outlined = source.pop().outlined
        return mask

    def _unpack(self, name: str, version: _Version) -> tuple[Labels, Hints]:
        if version.png is None:
            return np.full(self.labels.size_of(name)[::-1], VOID, np.uint8), Hints()
        return np.array(Image.open(io.BytesIO(version.png))), Hints.unpack(version.hints)

    def _draft(self, name: str, mask: Labels) -> Draft:
        history = self._history(name)
        prompt = history.outlined.prompt if history.outlined else None
        return Draft(mask, history.revision, bool(history.done), bool(history.undone), prompt)

    def _history(self, name: str) -> _History:
        return self._histories.setdefault(name, _History())

    def _place(self, name: str) -> int:
        if name not in self.labels.classes:
            raise PixelwiseError(f"There is no longer a class called {name!r}.")
        return self.labels.classes.index(name)
