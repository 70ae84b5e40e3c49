"""The cells that the user has run, with what they showed. It is imported at load: keep it light."""

import re
from collections import deque
from contextlib import suppress
from typing import Any

from ipyopair.core.cells import CellRun
from ipyopair.core.errors import OpairError
from ipyopair.core.secrets import learn_environment, learn_secrets, remember_secret
from ipyopair.core.signal import Signal
from ipyopair.kernel.capture import Capture
from ipyopair.kernel.history import earlier_runs
from ipyopair.kernel.outputs import size_of

_OUTPUT_CHARACTERS = 16_000_000  # over all cells; the oldest outputs go first
_SOURCE_SEARCHED = 20_000
_FROM_A_VAULT = (
    r"(?m)^[ \t]*(\w+)[ \t]*(?::[ \w]+)?=[ \t]*[\w.()]*?"
    r"\b(?:getpass|get_password|get_secret|userdata\.get|secrets\.get)\("
)


class ModelRun(CellRun):
    """A notebook cell that the pair ran, whose outputs the model has therefore seen."""

    __slots__ = ()


class CellLog:
    """`runs` holds the finished cells, oldest first, and `current` the one that is running."""

    def __init__(self, shell: Any) -> None:
        self.runs: list[CellRun] = []
        self.current: CellRun | None = None
        self.before_run: Signal[[CellRun]] = Signal()
        self.after_run: Signal[[CellRun]] = Signal()
        self._shell = shell
        self._capture: Capture | None = None
        self._with_outputs: deque[tuple[CellRun, int]] = deque()
        self._held = 0

    def start(self) -> None:
        loading = self._shell.displayhook.exec_result  # the cell that holds `%load_ext`, if any
        in_cell = loading is not None and loading.info.store_history and not loading.info.silent
        before = loading.execution_count if in_cell else self._shell.execution_count
        for run in earlier_runs(self._shell, before):
            self._keep(run)
            self._learn_asked(run.source)
        if in_cell:
            self._open(before, loading.info)
        self._shell.events.register("pre_run_cell", self._on_start)
        self._shell.events.register("post_run_cell", self._on_end)

    def stop(self) -> None:
        self._shell.events.unregister("pre_run_cell", self._on_start)
        self._shell.events.unregister("post_run_cell", self._on_end)
        self._stop_capture()
        self.current = None

    def mark_ours(self) -> None:
        """The running cell talks to the pair, so what it shows from here on is not recorded."""
        if self.current:
            self.current.is_ours = True
            self._stop_capture()

    def announce(self, run: CellRun) -> None:
        """Tell the listeners that a cell is about to run."""
        with suppress(Exception):
            self.before_run.send(run)

    def add(self, run: CellRun) -> None:
        """Record a cell that has run, and tell the listeners."""
        self._keep(run)
        with suppress(Exception):
            self._learn_secrets(run.source)
        with suppress(Exception):
            self.after_run.send(run)

    def _on_start(self, info: Any) -> None:
        if not info.store_history and (self.current or hasattr(self._shell, "kernel")):
            return  # a magic's inner run, or a front end's own question to the kernel
        self._close(None)
        # IPython 9 has counted the cell by now and IPython 8 has not; neither has stored it.
        history = self._shell.history_manager
        count = len(history.input_hist_raw) if history else self._shell.execution_count
        self.announce(self._open(count, info))

    def _on_end(self, result: Any) -> None:
        if result is None:  # an awaiting cell was interrupted
            self._close(KeyboardInterrupt())
        elif self.current and result.info.raw_cell == self.current.source:
            self.current.count = result.execution_count or self.current.count
            error = result.error_before_exec
            self._close(result.error_in_exec if error is None else error)

    def _open(self, count: int, info: Any) -> CellRun:
        self.current = CellRun(count, info.cell_id or "", info.raw_cell)
        self._capture = Capture(self._shell, count)
        return self.current

    def _close(self, error: BaseException | None) -> None:
        if (run := self.current) is None:
            return
        run.failed = error is not None
        if run.is_ours and error and not isinstance(error, OpairError | KeyboardInterrupt):
            # The user's own code failed, below a `%opair` line.
            run.is_ours, self._capture = False, Capture(self._shell, run.count)
        if self._capture and error is not None:
            with suppress(Exception):
                self._capture.add_error(error)
        self._stop_capture()
        self.current = None
        self.add(run)

    def _stop_capture(self) -> None:
        if self._capture and self.current:
            self.current.outputs = self._capture.stop()
        self._capture = None

    def _keep(self, run: CellRun) -> None:
        self.runs.append(run)
        if size := sum(map(size_of, run.outputs)):
            self._with_outputs.append((run, size))
            self._held += size
        while self._held > _OUTPUT_CHARACTERS and len(self._with_outputs) > 1:
            oldest, size = self._with_outputs.popleft()
            oldest.outputs = []
            self._held -= size

    def _learn_secrets(self, source: str) -> None:
        """Note credentials now: by the next message they may be printed, but deleted."""
        namespace = self._shell.user_ns
        words = set(re.findall(r"\w+", source[:_SOURCE_SEARCHED]))
        learn_secrets({name: namespace[name] for name in words if name in namespace})
        if not words.isdisjoint(("environ", "env", "set_env", "load_dotenv", "dotenv")):
            learn_environment()
        self._learn_asked(source)

    def _learn_asked(self, source: str) -> None:
        """What came from `getpass` or a vault is a secret, whatever its variable is called."""
        if any(hint in source for hint in ("getpass", "get_pass", "secret", "userdata")):
            for name in re.findall(_FROM_A_VAULT, source[:_SOURCE_SEARCHED]):
                if type(value := self._shell.user_ns.get(name)) is str:
                    remember_secret(value)
