"""Running handlers: at once, or as background tasks on a bounded number of threads."""

import os
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field, replace
from functools import partial

from ipyopair.commands import progress
from ipyopair.commands.call import Call, Ledger
from ipyopair.commands.command import Command
from ipyopair.commands.runner import execute
from ipyopair.commands.task_record import TaskRecord
from ipyopair.core.errors import Cancelled, OpairError
from ipyopair.core.messages import Json, Text
from ipyopair.core.progress import Progress, State
from ipyopair.core.protocols import Documents
from ipyopair.core.screens import Relay
from ipyopair.core.signal import Signal

DEFAULT_WORKERS = max(1, min(8, os.cpu_count() or 1))


@dataclass(eq=False)
class Task:
    """A background command of this process."""

    record: TaskRecord
    owner: str
    progress: Progress
    work: Callable[[], object] | None
    is_awaited: bool  # its caller waits, and so shows the result
    context: Context = field(default_factory=copy_context)  # keeps its output with its own cell
    finished: threading.Event = field(default_factory=threading.Event)
    value: object = None
    error: OpairError | None = None


class Tasks:
    """Each agent has a queue of its own. A thread lives only as long as there is work for it."""

    def __init__(
        self, records: Documents, unread: Documents, workers_for: Callable[[str], int]
    ) -> None:
        self.live: dict[str, Task] = {}
        self.bar_needed: Signal[[Progress]] = Signal()
        self.progress_ended: Signal[[Progress]] = Signal()  # only where a bar was needed
        self.task_ended: Signal[[Task]] = Signal()  # in the context of the task's own cell
        # The front end's say: whether every caller must wait, and how to pause while waiting.
        self.must_wait: Callable[[], bool] = lambda: False
        self.pausing: Callable[[], AbstractContextManager[Callable[[float], None] | None]] = (
            nullcontext
        )
        self._records, self._unread_ids = records, unread
        self._workers_for = workers_for
        self._unread: dict[str, TaskRecord] | None = None
        self._queues: defaultdict[str, deque[Task]] = defaultdict(deque)
        self._threads: Counter[str] = Counter()
        self._lock = threading.RLock()

    def perform(self, command: Command, arguments: Json, call: Call) -> object:
        """The handler's value; or, where nobody waits for it, the `Task` (for a model, its id)."""
        bar = Progress(
            command.progress_label or command.title or command.name, command.async_enabled
        )
        if not command.async_enabled:
            bar.cancel, bar.on_first_report = call.cancel, partial(self.bar_needed.send, bar)
            try:
                return _run(partial(execute, command, arguments, call), bar)
            finally:
                if bar.on_first_report is None:
                    self.progress_ended.send(bar)
        detached = replace(call, screen=Relay(), cancel=bar.cancel, ledger=Ledger())
        work = partial(execute, command, arguments, detached)
        record = TaskRecord(os.urandom(4).hex(), command.name)
        task = Task(record, command.owner, bar, work, call.wait or self.must_wait())
        bar.label = f"{bar.label} ({record.id})"
        self._start(task)
        if task.is_awaited:
            try:
                return self.wait(task, call)
            except (KeyboardInterrupt, Cancelled):
                self.cancel(task)
                raise
        hint = f"Started background task {record.id}. Its result will come with a later message; "
        return Text(hint + "task_result waits for it now.") if call.by_model else task

    def _start(self, task: Task) -> None:
        with self._lock:
            self._load_unread()[task.record.id] = task.record
            self.live[task.record.id] = task
        with suppress(OpairError):  # an unwritable store is reported at the end of the turn
            self._records.put(task.record.id, vars(task.record))
            self._unread_ids.put(task.record.id, True)
        self.bar_needed.send(task.progress)
        with self._lock:
            self._queues[task.owner].append(task)
            if self._threads[task.owner] < self._workers_for(task.owner):
                self._threads[task.owner] += 1
                work = partial(self._work, task.owner)
                threading.Thread(target=work, name="ipyopair-task", daemon=True).start()

    def _work(self, owner: str) -> None:
        while True:
            with self._lock:
                if not self._queues[owner]:
                    self._threads[owner] -= 1
                    return
                task = self._queues[owner].popleft()
            task.context.run(self._finish, task)

    def _finish(self, task: Task) -> None:
        work, task.work = task.work, None
        try:
            task.value = _run(work or (lambda: None), task.progress)
        except BaseException as error:
            task.error = error if isinstance(error, OpairError) else OpairError(repr(error))
        task.record.settle(task.progress.state, task.value, task.error)
        with self._lock, suppress(OpairError):
            if task.record.id in self.live:  # else the workspace was reset meanwhile
                self._records.put(task.record.id, vars(task.record))
        with suppress(Exception):  # showing a result must not take the worker down
            self.progress_ended.send(task.progress)
            self.task_ended.send(task)
        task.finished.set()

    def wait(self, task: Task, call: Call | None = None) -> object:
        self.join(task, call)
        if task.error:
            raise task.error
        return task.value

    def join(self, task: Task, call: Call | None = None) -> None:
        with self.pausing() as pause:
            while not task.finished.is_set():
                if pause:
                    pause(0.02)
                else:
                    task.finished.wait(0.05)
                if call:
                    call.cancel.check()

    def cancel(self, task: Task) -> None:
        """A queued task never starts; a running one stops at its next `report_progress`."""
        task.progress.cancel.request()
        with self._lock:
            if queued := task in self._queues[task.owner]:
                self._queues[task.owner].remove(task)
        if queued:
            task.context.run(self._finish, task)

    def cancel_all(self) -> None:
        for task in reversed(list(self.live.values())):
            if not task.progress.is_over:
                self.cancel(task)

    def forget_all(self) -> None:
        with self._lock:
            tasks, self.live, self._unread = self.live, {}, {}
        for task in tasks.values():
            task.progress.cancel.request()

    def records(self) -> list[TaskRecord]:
        """The workspace's tasks, oldest first."""
        stored = {key: _revive(value) for key, value in self._records.items()}
        stored |= {key: task.record for key, task in list(self.live.items())}
        return sorted(stored.values(), key=lambda record: record.started)

    def find(self, id_or_name: str) -> TaskRecord:
        """The task with this id, or the latest of this command."""
        name = str(id_or_name).removeprefix("/")
        here = [task.record for task in list(self.live.values())]
        for source in (lambda: here, self.records):
            if found := [record for record in source() if name in (record.id, record.name)]:
                return found[-1]
        raise OpairError(f"There is no task {id_or_name}.\n/tasks lists them.")

    def result(self, id_or_name: str, call: Call | None = None) -> object:
        record = self.find(id_or_name)
        while record.id not in self.live and record.state == State.RUNNING:  # in another kernel
            time.sleep(0.5)
            record = self.find(record.id)
        if record.id in self.live:
            return self.wait(self.live[record.id], call)
        if record.value:
            return record.value[0]
        what = "its value could not be stored" if record.state == State.DONE else record.state
        raise OpairError(
            f"Task {record.id} ran in an earlier kernel ({what}).\n"
            f"/tasks {record.id} shows what is left of it; run /{record.name} again for the value."
        )

    def unread(self) -> list[TaskRecord]:
        """Tasks that have ended, here or with an earlier kernel, and that no model was told of."""
        with self._lock:
            return [r for r in self._load_unread().values() if r.state != State.RUNNING]

    def mark_read(self, task_id: str) -> None:
        with self._lock, suppress(OpairError):
            self._load_unread().pop(task_id, None)
            self._unread_ids.delete(task_id)

    def _load_unread(self) -> dict[str, TaskRecord]:
        if self._unread is None:
            self._unread = {}
            for task_id, _ in self._unread_ids.items():
                with suppress(OpairError):
                    stored = self._records.get(task_id)
                    if stored and (record := _revive(stored)).is_orphan:
                        self._unread[task_id] = record
        return self._unread


def _revive(stored: Json) -> TaskRecord:
    record = TaskRecord(**stored)
    if record.state == State.RUNNING and record.is_orphan:
        record.state = State.INTERRUPTED
    return record


def _run(work: Callable[[], object], bar: Progress) -> object:
    """Run the work with `bar` as the one that `report_progress` drives."""
    bar.state, bar.started = State.RUNNING, time.monotonic()
    token, state = progress.current.set(bar), State.FAILED
    try:
        bar.cancel.check()
        value, state = work(), State.DONE
        return value
    except progress.TaskCancelled:
        state = State.CANCELLED
        raise Cancelled(f"{bar.label} was cancelled.") from None
    except (Cancelled, KeyboardInterrupt):
        state = State.CANCELLED
        raise
    finally:
        progress.current.reset(token)
        bar.end(state)
