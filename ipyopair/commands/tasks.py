"""Running handlers: at once, or as background tasks."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field, replace
from functools import partial

from ipyopair.commands.call import Call, Ledger
from ipyopair.commands.command import Command, Origin
from ipyopair.commands.progress import Run, TaskCancelled, current_run, running, stop_if_cancelled
from ipyopair.commands.runner import execute
from ipyopair.commands.task_record import TaskLog, TaskRecord
from ipyopair.commands.workers import Workers
from ipyopair.core.errors import Cancelled, OpairError
from ipyopair.core.messages import Json, Text
from ipyopair.core.progress import Progress, State
from ipyopair.core.protocols import Documents
from ipyopair.core.screens import Relay
from ipyopair.core.signal import Signal

# While its block runs, it may give a way to pause that lets the front end be heard.
Pausing = Callable[[], AbstractContextManager[Callable[[float], None] | None]]


@dataclass(eq=False)
class Task:
    """A background command of this process."""

    record: TaskRecord
    owner: str
    run: Run
    work: Callable[[], object]
    is_awaited: bool  # its caller waits, and so shows the result
    context: Context = field(default_factory=copy_context)  # keeps its output with its own cell
    cell: AbstractContextManager[object] = field(default_factory=nullcontext)  # and so does this
    finished: threading.Event = field(default_factory=threading.Event)
    is_cut_off: bool = False  # stopped because its kernel ends, and not by the user
    value: object = None
    error: OpairError | None = None

    @property
    def progress(self) -> Progress:
        return self.run.bar


class Tasks:
    def __init__(
        self, records: Documents, unread: Documents, workers_for: Callable[[str], int]
    ) -> None:
        self.live: dict[str, Task] = {}
        self.log = TaskLog(records, unread)
        self.chat = ""  # the one that a hosted agent is answering in
        self.bar_needed: Signal[[Progress]] = Signal()
        self.progress_ended: Signal[[Progress]] = Signal()  # only where a bar was needed
        self.task_ended: Signal[[Task]] = Signal()  # in the context of the task's own cell
        # The front end's say: whether every caller must wait, how to pause while waiting, and how
        # to send another thread's output to the running cell.
        self.must_wait: Callable[[], bool] = lambda: False
        self.pausing: Pausing = nullcontext
        self.this_cell: Callable[[], AbstractContextManager[object]] = nullcontext
        self._workers = Workers[Task](self._do_in_its_cell, workers_for)
        self._resetting = threading.Lock()

    def perform(self, command: Command, arguments: Json, call: Call) -> object:
        """The handler's value; or, where nobody waits for it, the `Task` (for a model, its id)."""
        if not command.async_enabled:
            return self._perform_here(command, arguments, call)
        task = _new_task(command, arguments, call, call.wait or self.must_wait())
        task.cell, task.record.chat = self.this_cell(), self.chat
        try:
            self._start(task)
            if task.is_awaited:
                return self._wait(task, call)
        except BaseException:  # an interrupt, wherever it lands, leaves no task running
            self.cancel(task)
            raise
        if not call.by_model:
            return task
        return Text(
            f"Started background task {task.record.id}. "
            "Its result will come with a later message; task_result waits for it now."
        )

    def _perform_here(self, command: Command, arguments: Json, call: Call) -> object:
        bar = Progress(_label(command), cancel=call.cancel)
        bar.on_first_report = partial(self.bar_needed.send, bar)
        try:
            return _run(command, arguments, call, Run(bar))
        finally:
            if bar.on_first_report is None:
                self.progress_ended.send(bar)

    def _start(self, task: Task) -> None:
        try:
            with self._resetting:
                self.live[task.record.id] = task
                self.log.add(task.record)
            self.bar_needed.send(task.progress)
        finally:  # only a worker, or a cancel in the queue, ends a task
            self._workers.submit(task.owner, task)

    def _do_in_its_cell(self, task: Task) -> None:
        with task.cell:
            task.context.run(self._do, task)

    def _do(self, task: Task) -> None:
        try:
            task.value = task.work()
        except BaseException as error:
            task.error = error if isinstance(error, OpairError) else OpairError(repr(error))
        task.work = lambda: None  # its arguments may be large
        state = task.progress.state
        if task.is_cut_off and state is not State.DONE:  # its globals may have been cleared
            task.record.state = State.INTERRUPTED
        else:
            task.record.settle(state, task.value, task.error)
        with self._resetting:
            if not task.run.is_discarded:
                self.log.update(task.record)
        with suppress(Exception):  # showing a result must not take the worker down
            self.progress_ended.send(task.progress)
            self.task_ended.send(task)
        task.finished.set()

    def _wait(self, task: Task, call: Call | None = None) -> object:
        self.join(task, call)
        if task.error:
            raise task.error
        return task.value

    def join(self, task: Task, call: Call | None = None) -> None:
        waiter = current_run.get()
        if waiter is task.run:
            raise OpairError(f"Task {task.record.id} cannot wait for its own result.")
        if waiter and waiter.bar.in_background:  # it may hold the very worker that the task needs
            self._workers.do_here(task.owner, task)
        with self.pausing() as pause:
            while not task.finished.wait(0.02):
                if pause:
                    pause(0)
                stop_if_cancelled()
                if call:
                    call.cancel.check()

    def cancel(self, task: Task) -> None:
        """A queued task never starts; a running one stops at its next `report_progress`."""
        task.progress.cancel.request()
        self._workers.do_here(task.owner, task)

    def cancel_all(self) -> None:
        """The kernel ends, or the extension is unloaded."""
        for task in reversed(list(self.live.values())):
            if not task.progress.is_over:
                task.is_cut_off = not task.progress.cancel.requested
                self.cancel(task)

    def forget_all(self) -> None:
        """The workspace is being deleted, and no task may bring a part of it back."""
        with self._resetting:
            tasks, self.live = list(self.live.values()), {}
            self.log.forget_unread()
            for task in tasks:
                task.run.is_discarded = True
        for task in reversed(tasks):
            self.cancel(task)

    @contextmanager
    def unless_reset(self) -> Iterator[None]:
        """For a write to the workspace: it stops a task from before the latest reset."""
        with self._resetting:
            if (run := current_run.get()) and run.is_discarded:
                raise TaskCancelled
            yield

    def records(self) -> list[TaskRecord]:
        """The workspace's tasks, oldest first."""
        known = {record.id: record for record in self.log.all()}
        known |= {key: task.record for key, task in self.live.copy().items()}
        return sorted(known.values(), key=lambda record: record.started)

    def find(self, id_or_name: object, chat: str | None = None) -> TaskRecord:
        """The task with this id, or the latest of this command or function, in any chat or one."""
        name = str(getattr(id_or_name, "__name__", id_or_name)).removeprefix("/")

        def latest(records: Sequence[TaskRecord | None]) -> TaskRecord | None:
            named = (r for r in reversed(records) if r and name in (r.id, r.name, r.slash))
            return next((record for record in named if chat in (None, record.chat)), None)

        here = [task.record for task in self.live.copy().values()]
        if name and (
            record := latest(here) or latest([self.log.get(name)]) or latest(self.records())
        ):
            return record
        raise OpairError(f"There is no task {name}.\n/tasks lists them.")

    def result(self, id_or_name: object) -> object:
        record = self.find(id_or_name)
        if task := self.live.get(record.id):
            return self._wait(task)
        while record.state == State.RUNNING:  # in another kernel
            time.sleep(0.2)
            stop_if_cancelled()
            record = self.find(record.id)
        if record.value:
            return record.value[0]
        what = "its value could not be stored" if record.state == State.DONE else record.state
        raise OpairError(
            f"Task {record.id} ran in an earlier kernel ({what}).\n"
            f"/tasks {record.id} shows what is left of it; run {record.name} again for the value."
        )


def _new_task(command: Command, arguments: Json, call: Call, is_awaited: bool) -> Task:
    record = TaskRecord(os.urandom(4).hex(), command.name, command.slash)
    run = Run(Progress(f"{_label(command)} ({record.id})", in_background=True))
    detached = replace(call, screen=Relay(), cancel=run.bar.cancel, ledger=Ledger())
    return Task(
        record, command.owner, run, partial(_run, command, arguments, detached, run), is_awaited
    )


def _label(command: Command) -> str:
    return command.progress_label or command.title or command.name


def _run(command: Command, arguments: Json, call: Call, run: Run) -> object:
    """Run the handler, and keep its bar's state true."""
    bar, state = run.bar, State.FAILED
    bar.state, bar.started = State.RUNNING, time.monotonic()
    try:
        bar.cancel.check()
        with running(run, with_threads=command.origin is Origin.CUSTOM):
            value = execute(command, arguments, call)
        state = State.DONE
        return value
    except TaskCancelled:
        state = State.CANCELLED
        raise Cancelled(f"{bar.label} was cancelled.") from None
    except Cancelled, KeyboardInterrupt:
        state = State.CANCELLED
        raise
    finally:
        bar.end(state)
