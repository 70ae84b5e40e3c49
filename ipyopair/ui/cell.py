"""The screen of a notebook cell."""

from typing import Any

from ipyopair.core.events import Event, Notice, Quiet, ReplyEnded, TextDelta
from ipyopair.core.protocols import Approval, Decision
from ipyopair.core.text import fenced
from ipyopair.ui.plain import plain_text
from ipyopair.ui.questions import Typed, approval_events, decision_text


class CellScreen:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._reply = ""

    def emit(self, event: Event) -> None:
        if isinstance(event, TextDelta):
            self._reply += event.text
            return
        if isinstance(event, ReplyEnded):
            if event.outcome != "discarded":
                self._show(plain_text(TextDelta(self._reply)))
            self._reply = ""
        self._show(plain_text(event))

    def approve(self, approval: Approval) -> Decision:
        for event in approval_events(approval):
            self.emit(event)
        decision = Typed(self._shell).approve(approval)
        self.emit(Quiet(decision_text(approval, decision)))
        return decision

    def ask(self, question: str, *, secret: bool = False) -> str:
        self.emit(Notice(question))
        return Typed(self._shell).ask(question, secret=secret)

    def close(self) -> None:
        self.emit(ReplyEnded())

    def _show(self, text: str) -> None:
        if text:
            self._shell.display_pub.publish({"text/markdown": fenced(text), "text/plain": text})
