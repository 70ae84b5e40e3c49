"""Stopping work from another thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ipyopair.core.errors import Cancelled
from ipyopair.core.signal import Signal


class Cancel:
    """A flag that work checks between steps, and that can wake it from a blocking call."""

    def __init__(self) -> None:
        self.requested = False  # a plain field, since each progress report reads it
        self._flag = threading.Event()
        self._wake: Signal[[]] = Signal()

    def request(self) -> None:
        self.requested = True
        self._flag.set()
        self._wake.send()

    def check(self) -> None:
        if self.requested:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        self._flag.wait(seconds)
        self.check()

    @contextmanager
    def waking(self, wake: Callable[[], object]) -> Iterator[None]:
        """Have a request call `wake` for as long as the block runs."""
        self._wake.connect(wake)
        try:
            self.check()
            yield
        finally:
            self._wake.disconnect(wake)
