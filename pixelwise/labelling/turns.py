"""Letting the work that someone waits for go before work that is done ahead, on a machine with few cores."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from torch import nn

_GRACE_SECONDS = 0.3  # One click leads to several requests.


class Stopped(Exception):
    """Ends the background thread's work in the middle of a network."""


class Turns:
    def __init__(self) -> None:
        self.background: threading.Thread | None = None
        self._changed = threading.Condition()
        self._urgent, self._free_at, self._is_stopped = 0, 0.0, False

    def stop(self) -> None:
        self._is_stopped = True

    @contextmanager
    def working(self) -> Iterator[None]:
        """Keep the background thread waiting, unless this is that thread. Nothing in the block may wait for it."""
        if threading.current_thread() is self.background:
            yield
            return
        with self._changed:
            self._urgent += 1
        try:
            yield
        finally:
            with self._changed:
                self._urgent, self._free_at = self._urgent - 1, time.monotonic() + _GRACE_SECONDS
                self._changed.notify_all()

    def give_way_in(self, network: nn.Module) -> None:
        """Make the background thread wait its turn before each of a network's linear layers."""
        for layer in network.modules():
            if isinstance(layer, nn.Linear):
                layer.register_forward_pre_hook(self.give_way)

    def give_way(self, *_: object) -> None:
        """Wait until nothing is urgent, if this is the background thread."""
        if threading.current_thread() is self.background:
            if self._is_stopped:
                raise Stopped
            with self._changed:
                while self._urgent or time.monotonic() < self._free_at:
                    self._changed.wait(_GRACE_SECONDS / 3)
