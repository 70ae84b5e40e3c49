"""What is stored of a background task, so that its result outlives the kernel."""

import os
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any

lazy import psutil

from ipyopair.commands.results import WITHHELD, as_text, survives_json
from ipyopair.core.errors import OpairError, UserCodeError
from ipyopair.core.messages import Json, Text
from ipyopair.core.progress import State
from ipyopair.core.protocols import Documents
from ipyopair.core.secrets import redact

_LARGEST_VALUE = 1_000_000  # characters of JSON


def _started_at(pid: int) -> float | None:
    """With its id, this tells a process from a later one that was given the same id."""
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
    slash: str = ""
    state: str = State.RUNNING
    started: float = field(default_factory=time.time)
    process: list[Any] = field(default_factory=lambda: _process(os.getpid()))
    text: str = ""
    value: list[Any] = field(default_factory=list)
    chat: str = ""  # of a hosted agent; others may read a user's other chats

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
            if self.text == text and len(text) <= _LARGEST_VALUE and survives_json(value):
                self.value = [value]
        self.state = state

    def for_model(self) -> Text:
        head = f"[ipyopair] Background task {self.id} ({self.name}): {self.state}."
        return Text(f"{head}\n{self.text}", f"{head} {WITHHELD}") if self.text else Text(head)


class TaskLog:
    """A workspace's records, and which of them no model has been told of.

    It writes what it can: an unwritable store is reported at the end of the turn.
    """

    def __init__(self, records: Documents, unread: Documents) -> None:
        self._records, self._unread_ids = records, unread
        self._unread: dict[str, TaskRecord] | None = None
        self._lock = threading.Lock()

    def add(self, record: TaskRecord) -> None:
        with self._lock, suppress(OpairError):
            self._load_unread()[record.id] = record
            self._records.put(record.id, vars(record))
            self._unread_ids.put(record.id, True)

    def update(self, record: TaskRecord) -> None:
        with suppress(OpairError):
            self._records.put(record.id, vars(record))

    def get(self, task_id: str) -> TaskRecord | None:
        with suppress(OpairError):
            if stored := self._records.get(task_id):
                return _revive(stored)
        return None

    def all(self) -> list[TaskRecord]:
        return [record for _, stored in self._records.items() if (record := _revive(stored))]

    def unread(self, chat: str) -> list[TaskRecord]:
        """Tasks that have ended, here or with an earlier kernel, and that no model was told of."""
        with self._lock:
            unread = self._load_unread().values()
            return [r for r in unread if r.state != State.RUNNING and r.chat == chat]

    def mark_read(self, task_id: str) -> None:
        with self._lock, suppress(OpairError):
            self._load_unread().pop(task_id, None)
            self._unread_ids.delete(task_id)

    def forget_unread(self) -> None:
        with self._lock:
            self._unread = {}

    def _load_unread(self) -> dict[str, TaskRecord]:
        if self._unread is None:
            records = filter(None, (self.get(task_id) for task_id, _ in self._unread_ids.items()))
            oldest_first = sorted(records, key=lambda record: record.started)
            self._unread = {record.id: record for record in oldest_first if record.is_orphan}
        return self._unread


def _revive(stored: Json) -> TaskRecord | None:
    """None for a damaged record, which must not stand in the way of each message."""
    try:
        known = stored.keys() & {each.name for each in fields(TaskRecord)}
        record = TaskRecord(**{name: stored[name] for name in known})
        if record.state == State.RUNNING and record.is_orphan:
            record.state = State.INTERRUPTED
    except TypeError, ValueError, AttributeError:
        return None
    return record
