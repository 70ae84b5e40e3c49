"""What `/debug` adds to a turn: requests, tool calls and their timings."""

from time import perf_counter

from ipyopair.core.events import (
    Event,
    Quiet,
    ReplyEnded,
    ReplyStarted,
    TextDelta,
    ToolFinished,
    ToolStarted,
)
from ipyopair.core.protocols import Screen
from ipyopair.core.screens import Relay
from ipyopair.core.secrets import redact


class DebugScreen(Relay):
    """Passes every event on, and adds a line of small print about each request and tool call."""

    def __init__(self, screen: Screen) -> None:
        super().__init__(approver=screen)
        self._screen = screen
        self._started = perf_counter()
        self._first_text = ""

    def emit(self, event: Event) -> None:
        if isinstance(event, ReplyStarted | ToolStarted):
            self._started, self._first_text = perf_counter(), ""
        if isinstance(event, ReplyStarted):
            self._note(f"request to {event.model}: {event.detail}")
        self._screen.emit(event)
        if isinstance(event, TextDelta) and not self._first_text:
            self._first_text = f", first text after {self._elapsed()}"
        elif isinstance(event, ReplyEnded):
            self._note(f"reply {event.outcome} after {self._elapsed()}{self._first_text}")
        elif isinstance(event, ToolFinished):
            self._note(f"tool {event.name}: {event.problem or 'ok'} after {self._elapsed()}")

    def _elapsed(self) -> str:
        return f"{(perf_counter() - self._started) * 1000:,.0f} ms"

    def _note(self, text: str) -> None:
        self._screen.emit(Quiet(f"debug: {redact(text)}"))
