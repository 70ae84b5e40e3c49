"""What is stored of a background task, so that its result outlives the kernel."""

import json
import os
import socket
import time
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ipyopair.commands.results import WITHHELD, as_text
from ipyopair.core.errors import OpairError, UserCodeError
from ipyopair.core.messages import Text
from ipyopair.core.progress import State
from ipyopair.core.secrets import redact

_LARGEST_VALUE = 1_000_000  # characters of JSON


def _started_at(pid: int) -> float | None:
    """With its id, this tells a process from a later one that was given the same id."""
    import psutil

    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else float(process.create_time())
    except psutil.Error:
        return None


@cache
def _process(pid: int) -> list[Any]:
    return [socket.gethostname(), pid, _started_at(pid)]


@dataclass
class TaskRecord:
    """`text` is the result or the error as text; `value` holds the result if JSON can."""

    id: str
    name: str
    state: str = State.RUNNING
    started: float = field(default_factory=time.time)
    process: list[Any] = field(default_factory=lambda: _process(os.getpid()))
    text: str = ""
    value: list[Any] = field(default_factory=list)

    @property
    def is_orphan(self) -> bool:
        """Whether the process that ran it is gone. On another machine, that cannot be told."""
        host, pid, started = self.process
        if host != socket.gethostname():
            return self.state != State.RUNNING
        now = _started_at(pid)
        return now is None or abs(now - started) > 2

    def settle(self, state: State, value: object, error: OpairError | None) -> None:
        if error:
            self.text = error.traceback if isinstance(error, UserCodeError) else str(error)
        else:
            text = as_text(value)
            self.text = redact(text)
            if self.text == text and len(text) <= _LARGEST_VALUE and _survives_json(value):
                self.value = [value]
        self.state = state

    def for_model(self) -> Text:
        head = f"[ipyopair] Background task {self.id} ({self.name}): {self.state}."
        return Text(f"{head}\n{self.text}", f"{head} {WITHHELD}") if self.text else Text(head)


def _survives_json(value: object) -> bool:
    try:
        return bool(json.loads(json.dumps(value)) == value)
    except (TypeError, ValueError, RecursionError):
        return False
