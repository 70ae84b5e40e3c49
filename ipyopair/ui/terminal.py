"""The screen of terminal IPython and of the shell commands."""

import os
import re
import threading
from contextlib import redirect_stdout
from typing import TextIO

from ipyopair.core.events import (
    Code,
    Event,
    Listing,
    Notice,
    Quiet,
    ReasoningDelta,
    ReplyEnded,
    ReplyStarted,
    StatusRow,
    Table,
    TextDelta,
    ToolFinished,
    ToolStarted,
)
from ipyopair.core.protocols import Approval, Decision
from ipyopair.ui.characters import harmless, width
from ipyopair.ui.plain import plain_text
from ipyopair.ui.questions import Typed, approval_events, decision_text, fits_prompt

_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = "1", "2", "31", "32", "33", "36"
_LEVELS = {"info": "", "warning": _YELLOW, "error": _RED}
_DIFF = {"+": _GREEN, "-": _RED, "@": _CYAN}
_ERASE_LINE = "\r\x1b[2K"
# The start of a colour code or of a CRLF, whose end is in the next chunk.
_UNFINISHED = re.compile(r"(?:\r|\x1b(?:\[[0-?]{0,30})?)\Z")


class TerminalScreen:
    """Prints events as they come. Colour, and lines that are replaced, need a real terminal."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._live = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._colour = self._live and not os.environ.get("NO_COLOR")
        self._lock = threading.RLock()
        self._mid_line = False
        self._passing = False  # the last line is a hint or status that the next output replaces
        self._has_text = False
        self._held = ""
        self._rows: dict[str, str] = {}

    def emit(self, event: Event) -> None:
        with self._lock:
            match event:
                case TextDelta(text):
                    self._stream_text(text)
                case ReplyStarted(model):
                    self._pass(f"Waiting for {model}…")
                case ReasoningDelta():
                    self._pass("Thinking…")
                case ReplyEnded():
                    self._end_reply(event)
                case StatusRow():
                    self._show_row(event)
                case _:
                    self._line(self._styled(event))

    def approve(self, approval: Approval) -> Decision:
        for event in approval_events(approval):
            self.emit(event)
        with redirect_stdout(self._stream):  # or the prompt could end up in piped JSON
            decision = Typed().approve(approval)
        self.emit(Quiet(decision_text(approval, decision)))
        return decision

    def ask(self, question: str, *, secret: bool = False) -> str:
        if not fits_prompt(question):
            self.emit(Notice(question))
        self.close()
        with redirect_stdout(self._stream):
            return Typed().ask(question, secret=secret)

    def close(self) -> None:
        with self._lock:
            self._write("\n" if self._mid_line else "")

    def _stream_text(self, text: str) -> None:
        text = self._held + text
        unfinished = _UNFINISHED.search(text)
        self._held = unfinished[0] if unfinished else ""
        self._has_text = True
        self._write(harmless(text.removesuffix(self._held)))

    def _end_reply(self, event: ReplyEnded) -> None:
        self._write(harmless(self._held))
        self.close()
        if event.outcome == "discarded" and self._has_text:  # a terminal cannot take it back
            self._line(self._paint("(the text above was discarded)", _DIM))
        self._line(self._styled(event))
        self._held, self._has_text = "", False

    def _show_row(self, row: StatusRow) -> None:
        if row.state != "running" or row.id not in self._rows:
            self._line(self._styled(row))
        elif row.text != self._rows[row.id]:
            self._pass(plain_text(row))
        self._rows[row.id] = row.text

    def _styled(self, event: Event) -> str:
        text = plain_text(event)
        match event:
            case Notice(level=level):
                return self._paint(text, _LEVELS[level])
            case ToolFinished() | StatusRow(state="failed"):
                return self._paint(text, _RED)
            case Quiet() | ToolStarted() | StatusRow() | ReplyEnded():
                return self._paint(text, _DIM)
            case Code() | Listing() | Table():
                lines = text.split("\n")
                if isinstance(event, Code) and event.language == "diff":
                    lines = [self._paint(line, _DIFF.get(line[:1], "")) for line in lines]
                return "\n".join([self._paint(lines[0], _BOLD if event.title else ""), *lines[1:]])
        return text

    def _paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._colour and style and text else text

    def _pass(self, text: str) -> None:
        """Show a line until the next output, where lines can be erased."""
        if self._live and not self._mid_line:
            line = " ".join(harmless(text).split())[:78]
            while width(line) > 78:  # a line that wraps cannot be erased
                line = line[:-1]
            self._write(self._paint(line, _DIM))
            self._mid_line, self._passing = False, True

    def _line(self, text: str) -> None:
        if text:
            self._write(("\n" if self._mid_line else "") + text + "\n")

    def _write(self, text: str) -> None:
        encoding = getattr(self._stream, "encoding", None) or "utf-8"
        printable = text.encode(encoding, "replace").decode(encoding)
        self._stream.write(_ERASE_LINE + printable if self._passing else printable)
        self._stream.flush()
        self._passing = False
        if text:
            self._mid_line = not text.endswith("\n")
