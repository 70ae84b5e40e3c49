"""Sub-agents: a role, tools and a conversation of their own, a status row, and a result."""

from dataclasses import replace
from types import TracebackType
from typing import Literal

from ipyopair.agent.conversation import Seen
from ipyopair.agent.privacy import redact_part
from ipyopair.commands.call import Call
from ipyopair.commands.results import WITHHELD
from ipyopair.core.board import Row, Section
from ipyopair.core.errors import Cancelled
from ipyopair.core.events import (
    Event,
    ReasoningDelta,
    ReplyEnded,
    ReplyStarted,
    StatusRow,
    TextDelta,
)
from ipyopair.core.messages import Image, Message, Text
from ipyopair.core.permission import Access
from ipyopair.core.screens import Relay
from ipyopair.sdk.assistant import Persona
lazy from ipyopair.pair.pair import Pair

_SECTION = "sub-agents"
_ROWS_KEPT = 5
_REPLY_EVENTS = (ReplyStarted, TextDelta, ReasoningDelta, ReplyEnded)


class SubAgent:
    """Use it in a `with` block, which opens and closes its status row. It never runs code."""

    def __init__(self, pair: Pair, call: Call, name: str, persona: Persona) -> None:
        self._pair, self._call, self._name = pair, replace(call, files_seen={}), name
        self._persona = replace(
            persona, offers=lambda tool: tool.access is not Access.RUN and persona.offers(tool)
        )
        self.conversation = pair.conversation.aside(name)
        self._session = pair.session
        self._row: Row | None = None

    def __enter__(self) -> SubAgent:
        self.progress("working")
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None:
            self._post("done", "done")
        else:
            stopped = isinstance(error, Cancelled | KeyboardInterrupt)
            self._post("interrupted" if stopped else "failed", "failed")

    @property
    def window(self) -> int:
        call = self._call
        return self._pair.router.route(self._persona.role, call.screen, call.cancel).info.window

    def context(self, message: str) -> list[Text | Image]:
        """What the main agent would be told with this message in a fresh conversation."""
        return self._pair.gather(message, self._call, Seen(), self.window)

    def progress(self, text: str) -> None:
        self._post(text, "running")

    def ask(self, *parts: Text | Image, fresh: bool = False, show: bool = True) -> str:
        """Run one turn, and return its last reply. Replies stream to the screen only if `show`."""
        screen = self._call.screen

        def relay(event: Event) -> None:
            if show or not isinstance(event, _REPLY_EVENTS):
                screen.emit(event)

        if fresh:
            self.conversation = self._pair.conversation.aside(self._name)
        call = replace(self._call, screen=Relay(relay, screen))
        loop = self._pair.loop(self._persona, call, self.conversation)
        loop.context_anew = lambda window_full: list(map(redact_part, parts))  # its whole task
        return loop.run(Message("user", parts)).text

    def report(self, text: str) -> None:
        """Join the result to the main conversation."""
        head = f"[ipyopair] The {self._name} sub-agent reports:"
        hidden = f"{head} {WITHHELD}" if self._pair.settings.share_values else None
        self._session.entitle(self._name)
        self._session.conversation.tell(Text(f"{head}\n\n{text}", hidden))

    def _post(self, text: str, state: Literal["running", "done", "failed"]) -> None:
        self._call.screen.emit(StatusRow(self._name, f"{self._name}: {text}", state))
        board = self._pair.board
        content = board.sections[_SECTION].content if _SECTION in board.sections else []
        others = (
            [row for row in content if row is not self._row] if isinstance(content, list) else []
        )
        self._row = Row(self._name, text, "error" if state == "failed" else "info")
        board.post(_SECTION, Section("Sub-agents", [*others, self._row][-_ROWS_KEPT:]))
