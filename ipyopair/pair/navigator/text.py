"""The text of the open notebook, fetched while a cell runs so that the cell need not wait."""

import contextvars
import threading
import time
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from ipyopair.core.errors import OpairError
from ipyopair.notebook.dataflow.placement import NotebookText
from ipyopair.notebook.read import read_notebook
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.ui.comms import receiving

_LONGEST_WAIT = 0.25  # seconds
# Nobody edits a notebook faster than this, so Run All seldom asks the browser.
_FRESH_FOR = 0.5


class TextSource:
    """`latest` is from the browser where the plugin runs, else from the saved file, else None."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self.latest: NotebookText | None = None
        self._file_state: tuple[Path, int, int] | None = None
        self._fetching: threading.Thread | None = None
        self._is_awaited = False

    def read(self, *, outputs: bool = False) -> NotebookText | None:
        """The text as it is now. Raises `OpairError` if the saved file cannot be read."""
        if live := self._pair.live_notebook:
            with suppress(OpairError):
                asked = time.time()
                return NotebookText(live.cells(outputs=outputs), asked)
        if not (state := self._saved()):
            return None
        cells = read_notebook(state[0]).cells
        kept = cells if outputs else [replace(cell, outputs=()) for cell in cells]
        return NotebookText(kept, state[1] / 1e9)

    def refresh(self) -> None:
        """Start fetching the text, if it may have changed."""
        if self._fetching and self._fetching.is_alive():
            return
        if self._pair.live_notebook:
            if self.latest and time.time() - self.latest.time < _FRESH_FOR:
                return
        elif (state := self._saved()) == self._file_state:
            return
        else:
            self._file_state = state
        # The context tells the link which page ran the cell.
        run = contextvars.copy_context().run
        self._fetching = threading.Thread(None, run, "ipyopair-text", [self._fetch], daemon=True)
        self._is_awaited = False
        self._fetching.start()

    def wait(self) -> None:
        """Give a fetch a moment to end, once. If it is slow, the older text has to do."""
        if self._fetching and self._fetching.is_alive() and not self._is_awaited:
            self._is_awaited = True
            with receiving(self._pair.shell) if self._pair.live_notebook else nullcontext():
                self._fetching.join(_LONGEST_WAIT)

    def _fetch(self) -> None:
        with suppress(Exception):  # as when the file is half written
            self.latest = self.read()

    def _saved(self) -> tuple[Path, int, int] | None:
        if path := self._pair.open_notebook:
            with suppress(OSError):
                status = path.stat()
                return path, status.st_mtime_ns, status.st_size
        return None
