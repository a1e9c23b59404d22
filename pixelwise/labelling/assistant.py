"""The networks that help with labelling, and the thread that has them ready before they are asked."""

import threading
from collections.abc import Callable
from contextlib import suppress

import torch
from cachetools import LRUCache, cachedmethod

from pixelwise.errors import PixelwiseError
from pixelwise.inference.segmenter import Segmenter
from pixelwise.labelling import sam
from pixelwise.labelling.edits import Prompt
from pixelwise.labelling.features import Encoder
from pixelwise.labelling.label_set import LabelSet
from pixelwise.labelling.on_demand import OnDemand
from pixelwise.labelling.proposal import Proposal
from pixelwise.labelling.proposers import LearningProposer, ModelProposer, Proposer
from pixelwise.labelling.sam import Embedding, Outline, Sam
from pixelwise.labelling.turns import Stopped, Turns

MOST_STUDIED = 400
"""Of the labelled photos, and again of the others."""
_MOST_PREPARED = 8


class Assistant:
    """Everything is computed when it is asked for, unless ``work_ahead`` has done so before."""

    def __init__(self, labels: LabelSet, device: torch.device) -> None:
        self.labels, self._device, self._turns = labels, device, Turns()
        self.sam, self.encoder = OnDemand(self._load_sam), OnDemand(self._load_encoder)
        self._learner = self._proposer = _Studies(LearningProposer(labels, self.encoder.get, self._turns))
        self._embeddings: LRUCache[str, Embedding] = LRUCache(_MOST_PREPARED)
        self._computing, self._wake = threading.Condition(), threading.Event()
        self._current: str | None = None
        self._upcoming: str | None = None
        self._choices = 0
        self._seen: set[str] = set()
        self._unreadable: set[str] = set()
        self._is_closed = False

    def work_ahead(self) -> None:
        self._turns.background = threading.Thread(target=self._keep_working, name="pixelwise-labelling", daemon=True)
        self._turns.background.start()

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()
        if self._turns.background:
            self._turns.stop()
            self._turns.background.join(10)

    def use_model(self, segmenter: Callable[[], Segmenter] | None) -> None:
        """Take proposals from a trained model or, with None, learn them from the labels."""
        self._proposer = _Studies(ModelProposer(self.labels, segmenter, self._turns)) if segmenter else self._learner
        self._reconsider()

    def visit(self, name: str) -> None:
        """The user has opened this photo."""
        self._current = name
        self._seen.add(name)
        self._reconsider()

    def note_edit(self, name: str) -> None:
        with self._turns.working():  # The edit has yet to be drawn.
            self._learner.edited.add(name)
            self._reconsider()

    @property
    def prepared(self) -> list[str]:
        """The photos on which a click is answered at once."""
        with self._computing:
            return list(self._embeddings)

    def outline(self, name: str, prompt: Prompt, last: Outline | None) -> Outline:
        embedding = self._embedding(name)
        with self._turns.working():
            return self.sam.get().outline(embedding, prompt.clicks, prompt.box, last)

    def propose(self, name: str) -> Proposal | None:
        studies = self._proposer
        for other in {name} - studies.done | studies.edited:
            studies.study(other)
        return studies.proposer.propose(name)

    def least_sure(self) -> str | None:
        """The unlabelled photo to label next. One that the user has passed over comes only when all have been."""
        studies, waiting = self._proposer, self._waiting()
        waiting = [name for name in waiting if name not in self._seen] or waiting
        known = [name for name in waiting if name in studies.done]
        # The choice stands while it is being prepared, until there are many more to choose from.
        if self._upcoming in waiting and len(known) < min(4 * self._choices + 4, max(len(waiting), self._choices + 1)):
            return self._upcoming
        for name in studies.edited & studies.done:
            studies.study(name)
        self._choices = len(known)
        doubts = dict(zip(known, studies.proposer.doubts(known), strict=True))
        self._upcoming = chosen = max(doubts, key=doubts.__getitem__, default=waiting[0] if waiting else None)
        return chosen

    def catch_up(self) -> None:
        """Do all that can be done ahead, the most pressing first."""
        while not self._is_closed and (step := self._next_step()):
            name, task = step
            try:
                task(name)
            except (PixelwiseError, OSError):  # Whoever opens that photo, or needs that network, is told why.
                if not (self.sam.problem if task == self._embedding else self.encoder.problem):
                    self._unreadable.add(name)

    def _next_step(self) -> tuple[str, Callable[[str], object]] | None:
        self._turns.give_way()
        studies, current = self._proposer, self._current
        can_study = studies is not self._learner or not self.encoder.problem

        def preparing(name: str | None) -> tuple[str, Callable[[str], object]] | None:
            wanted = name and not self.sam.problem and name not in self.prepared and name not in self._unreadable
            return (name, self._embedding) if name and wanted else None

        def studying(names: list[str]) -> tuple[str, Callable[[str], object]] | None:
            todo = (name for name in names if can_study and name not in studies.done and name not in self._unreadable)
            return next(((name, studies.study) for name in todo), None)

        taught = _spread(sorted(self.labels.labelled))[:MOST_STUDIED] if studies is self._learner else []
        if step := preparing(current) or studying([current] if current else []) or studying(taught):
            return step
        return preparing(self.least_sure()) or studying(self._waiting())

    def _waiting(self) -> list[str]:
        passed = {*self.labels.labelled, *self._unreadable, self._current}
        return [name for name in _spread(list(self.labels.photos)) if name not in passed][:MOST_STUDIED]

    def _reconsider(self) -> None:
        self._upcoming = None
        self._wake.set()

    def _keep_working(self) -> None:
        with suppress(Stopped):
            while self._wake.wait() and not self._is_closed:
                self._wake.clear()
                with suppress(PixelwiseError, OSError):  # A mask that has been damaged meanwhile.
                    self.catch_up()

    @cachedmethod(lambda self: self._embeddings, key=lambda _self, name: name, condition=lambda self: self._computing)
    def _embedding(self, name: str) -> Embedding:
        network = self.sam.get()
        with self._turns.working():
            return network.prepare(self.labels.read_photo(name, sam.SIDE).image)

    def _load_sam(self, on_download: Callable[[float], None]) -> Sam:
        loaded = Sam(self._device, on_download)
        self._turns.give_way_in(loaded.network)
        return loaded

    def _load_encoder(self, on_download: Callable[[float], None]) -> Encoder:
        loaded = Encoder(self._device, on_download)
        self._turns.give_way_in(loaded.network)
        return loaded


class _Studies:
    """A proposer, with the photos that it has studied and those of them that have changed since."""

    def __init__(self, proposer: Proposer) -> None:
        self.proposer = proposer
        self.done: set[str] = set()
        self.edited: set[str] = set()

    def study(self, name: str) -> None:
        self.edited.discard(name)
        self.proposer.study(name)
        self.done.add(name)


def _spread(names: list[str]) -> list[str]:
    """In an order of which any beginning is spread over the whole, since neighbours in a folder are often alike."""
    return [name for _, name in sorted((place * 0.618034 % 1, name) for place, name in enumerate(names))]
