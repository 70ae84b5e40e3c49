"""The screen of a notebook cell. All that it shows is ordinary output, saved with the notebook."""

import contextvars
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ipyopair.core.events import (
    Event,
    Notice,
    Quiet,
    ReasoningDelta,
    ReplyEnded,
    ReplyStarted,
    StatusRow,
    TextDelta,
    ToolFinished,
    ToolStarted,
    Value,
)
from ipyopair.core.protocols import Approval, Approver, Decision
from ipyopair.core.secrets import redact
from ipyopair.core.shadow import shadow
from ipyopair.ui.bundles import bundle_of
from ipyopair.ui.frontend import allows_input
from ipyopair.ui.outputs import Outputs
from ipyopair.ui.plain import plain_text
from ipyopair.ui.questions import Typed, approval_events, decision_text
from ipyopair.ui.reply import StreamedReply
lazy from ipyopair.ui.buttons import button_approver
lazy from ipyopair.ui.values import rich_bundle, value_events

_TICK = 0.1  # seconds


@dataclass
class _Call:
    started: ToolStarted
    output_id: str
    stop_watching: Callable[[], None]
    shown_as_running: bool = False


class CellScreen:
    """Any thread may emit. While something is under way, a thread shows what has piled up."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._outputs = Outputs(shell)
        self._reply: StreamedReply | None = None
        self._calls: list[_Call] = []  # those that are running, innermost last
        self._rows: dict[str, str] = {}  # the output of each status row
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._ticker: threading.Thread | None = None

    def emit(self, event: Event) -> None:
        with self._lock:
            match event:
                case TextDelta(text):
                    (self._reply or self._start_reply()).add_text(text)
                case ReasoningDelta(text):
                    (self._reply or self._start_reply()).add_thought(text)
                case ReplyStarted(model):
                    self._end_reply(ReplyEnded())
                    self._start_reply(model)
                case ReplyEnded():
                    self._end_reply(event)
                case StatusRow():
                    self._show_row(event)
                case ToolStarted():
                    self._calls.append(_Call(event, self._add(event), self._watch_clearing()))
                    self._start_ticking()
                case ToolFinished(problem=problem) if self._calls:
                    self._end_call(self._calls.pop(), problem)
                case Value(value):
                    self._show_value(value)
                case _:
                    self._add(event)

    def approve(self, approval: Approval) -> Decision:
        for event in approval_events(approval):
            self.emit(event)
        decision = self._approver().approve(approval)
        self.emit(Quiet(decision_text(approval, decision)))
        return decision

    def ask(self, question: str, *, secret: bool = False) -> str:
        self.emit(Notice(question))
        answer = self._approver().ask(question, secret=secret)
        self.emit(Quiet("Answered" if secret else f"Answer: {redact(answer) or '(none)'}"))
        return answer

    def close(self) -> None:
        self._closed.set()
        if self._ticker:
            self._ticker.join()
        with self._lock:
            self._end_reply(ReplyEnded())
            if self._outputs.has_spare:
                self._add(Quiet("A request ended with no reply to keep."))
            self._outputs.flush()

    def _approver(self) -> Approver:
        buttons = button_approver(self._shell) if allows_input(self._shell) else None
        return buttons or Typed(self._shell)

    def _add(self, event: Event) -> str:
        """Show the event below all that came before it, and return its output's id."""
        if self._reply:
            self._reply.flush()
            self._reply.drop_hint()
        bundle = bundle_of(event)
        return self._outputs.show(bundle) if bundle else ""

    def _start_reply(self, model: str = "") -> StreamedReply:
        self._reply = StreamedReply(self._outputs, model)
        self._start_ticking()
        return self._reply

    def _end_reply(self, event: ReplyEnded) -> None:
        if self._reply and event.outcome == "discarded":
            self._reply.discard()
        else:
            self._add(event)
        self._reply = None

    def _watch_clearing(self) -> Callable[[], None]:
        clear = self._shell.display_pub.clear_output

        def clear_output(*arguments: Any, **options: Any) -> None:
            self._outputs.note_clearing()
            clear(*arguments, **options)

        return shadow(self._shell.display_pub, "clear_output", clear_output)

    def _end_call(self, call: _Call, problem: str) -> None:
        """A quick call that went well keeps its line as it is, and so costs one message."""
        call.stop_watching()
        if self._outputs.were_wiped:
            self._outputs.show_wiped(bundle_of(Quiet("That code cleared the output, which had:")))
        if problem:
            words = f"{call.started.name} {call.started.summary}".rstrip()
            self._outputs.show(bundle_of(ToolFinished(words, problem)), call.output_id)
        elif call.shown_as_running:
            self._outputs.show(bundle_of(call.started), call.output_id)

    def _mark_running_calls(self) -> None:
        for call in self._calls:
            if not call.shown_as_running:
                call.shown_as_running = True
                line = Quiet(f"{plain_text(call.started)} …")
                self._outputs.show(bundle_of(line), call.output_id)

    def _show_row(self, row: StatusRow) -> None:
        if row.id not in self._rows:
            self._rows[row.id] = self._add(row)
        elif row.state == "running":
            self._outputs.show_soon(bundle_of(row), self._rows[row.id])
            self._start_ticking()
        else:
            self._outputs.show(bundle_of(row), self._rows[row.id])

    def _show_value(self, value: object) -> None:
        for event in value_events(value):
            if not isinstance(event, Value):
                self._add(event)
                continue
            bundle, metadata = rich_bundle(self._shell, event.value)
            if bundle:  # or else the object has displayed itself
                self._outputs.show(bundle, metadata=metadata)

    def _start_ticking(self) -> None:
        if self._ticker is None:
            # The context tells the kernel which cell the thread's output belongs to.
            run = contextvars.copy_context().run
            ticker = threading.Thread(target=run, args=[self._tick], name="ipyopair-cell")
            ticker.daemon = True
            ticker.start()
            self._ticker = ticker

    def _tick(self) -> None:
        while not self._closed.wait(_TICK):
            with self._lock:
                if self._reply:
                    self._reply.tick()
                self._mark_running_calls()
                self._outputs.flush()
