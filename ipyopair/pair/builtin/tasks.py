"""Background commands in a notebook: their bars, their sidebar section, /tasks and /cancel."""

import time
from functools import cached_property

from ipyopair.commands.call import Call
from ipyopair.commands.declare import slash
from ipyopair.commands.task_record import TaskRecord
from ipyopair.commands.tasks import Task
from ipyopair.core.board import Row, Section
from ipyopair.core.errors import Cancelled, OpairError, UserCodeError
from ipyopair.core.events import Code, Event, Level, Notice, Quiet, Table, Value
from ipyopair.core.progress import Progress, State
from ipyopair.core.text import head_and_tail, one_line
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.ui.frontend import allows_input, displays_in_this_cell
lazy from ipyopair.ui.progress import Bars
lazy from ipyopair.ui.screens import open_screen

_TASKS_LISTED = 50
_TASKS_IN_SIDEBAR = 8
_STORED_CHARACTERS_SHOWN = 20_000


class BackgroundCommands:
    def __init__(self, pair: Pair) -> None:
        self._pair, self._tasks = pair, pair.tasks

    def show_in_kernel(self) -> None:
        self._tasks.must_wait = lambda: not allows_input(self._pair.shell)
        self._tasks.this_cell = lambda: displays_in_this_cell(self._pair.shell)
        self._tasks.pausing = lambda: self._bars.pausing()
        self._tasks.bar_needed.connect(lambda progress: self._bars.show(progress))
        self._tasks.progress_ended.connect(lambda progress: self._bars.end(progress))
        self._tasks.task_ended.connect(self._show_outcome)
        self._pair.board.shown.connect(self._post_section)

    @cached_property
    def _bars(self) -> Bars:
        bars = Bars(self._pair.shell, self._cancel_bar)
        bars.ticked.connect(self._post_section)
        self._pair.closed.connect(bars.close)
        return bars

    def _cancel_bar(self, progress: Progress) -> None:
        for task in list(self._tasks.live.values()):
            if task.progress is progress:
                self._tasks.cancel(task)

    def _show_outcome(self, task: Task) -> None:
        self._post_section()
        if not task.is_awaited and not isinstance(task.error, Cancelled):
            with open_screen(self._pair.shell) as screen:
                screen.emit(_outcome(task))

    def _post_section(self) -> None:
        board = self._pair.board
        if board.is_shown and (tasks := list(self._tasks.live.values())):
            tasks.sort(key=lambda task: not task.progress.is_over)
            rows = [_row(task) for task in reversed(tasks[-_TASKS_IN_SIDEBAR:])]
            board.post("tasks", Section("Tasks", rows))

    def _ids(self, finished: list[str]) -> list[str]:
        return [] if finished else list(reversed(self._tasks.live))

    @slash("tasks", complete=_ids, when_busy="run")
    def tasks(self, call: Call, id: str = "") -> None:
        """List the background commands, or show one's result, also after a restart.

        Args:
            id: A task's id, or a command's name for its latest task.
        """
        if id:
            self._show_one(self._tasks.find(id), call)
        elif records := self._tasks.records():
            rows = [self._summary(record) for record in reversed(records[-_TASKS_LISTED:])]
            call.screen.emit(Table(["Id", "Command", "Started", "State", "Result"], rows))
            if len(records) > len(rows):
                call.screen.emit(Quiet(f"These are the latest {len(rows)} of {len(records):,}."))
        else:
            call.screen.emit(Notice("No background command has run in this project."))

    def _summary(self, record: TaskRecord) -> list[str]:
        live = self._tasks.live.get(record.id)
        started = time.strftime("%Y-%m-%d %H:%M", time.localtime(record.started))
        state = live.progress.standing() if live else record.state
        if live and record.state == State.RUNNING and not state.startswith(("running", "queued")):
            state = f"running: {state}"
        last_line = record.text.rstrip().rpartition("\n")[2]
        result = last_line if record.state == State.FAILED else record.text
        return [record.id, record.name, started, state, one_line(result, 60)]

    def _show_one(self, record: TaskRecord, call: Call) -> None:
        call.screen.emit(Notice(f"Task {record.id} ({record.name}): {self._summary(record)[3]}"))
        if (live := self._tasks.live.get(record.id)) and live.finished.is_set():
            call.screen.emit(_outcome(live))
        elif record.value:
            call.screen.emit(Value(record.value[0]))
        elif record.text:
            call.screen.emit(Code(head_and_tail(record.text, _STORED_CHARACTERS_SHOWN)))

    @slash("cancel", complete=_ids, when_busy="run")
    def cancel(self, call: Call, id: str) -> None:
        """Stop a background command at its next report_progress.

        Args:
            id: A task's id, or a command's name for its latest running task.
        """
        running = (t.record for t in self._tasks.live.copy().values() if not t.progress.is_over)
        named = [record for record in running if id in (record.name, record.slash)]
        record = named[-1] if named else self._tasks.find(id)
        if record.state != State.RUNNING:
            call.screen.emit(Notice(f"Task {record.id} has already ended: {record.state}."))
        elif record.id not in self._tasks.live:
            raise OpairError(f"Task {record.id} runs in another kernel.\nCancel it there.")
        else:
            self._tasks.cancel(self._tasks.live[record.id])
            call.screen.emit(Notice(f"Stopping task {record.id} ({record.name})."))


def _row(task: Task) -> Row:
    progress = task.progress
    level: Level = "error" if progress.state is State.FAILED else "info"
    return Row(progress.label, progress.detail(), level)


def _outcome(task: Task) -> Event:
    if isinstance(task.error, UserCodeError):
        return Code(task.error.traceback, title=f"{task.record.name} failed")
    return Notice(str(task.error), "error") if task.error else Value(task.value)


def install(pair: Pair) -> None:
    commands = BackgroundCommands(pair)
    pair.registry.add_declared(commands)
    if pair.shell:
        commands.show_in_kernel()
