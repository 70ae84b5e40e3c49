"""What the sidebar shows. Features post to the board; a sidebar, if one is open, draws it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ipyopair.core.events import Level
from ipyopair.core.signal import Signal


@dataclass(frozen=True)
class Status:
    """The head of the sidebar. `window_used` is a share from 0 to 1; `cost` is in USD."""

    agent: str = ""
    mode: str = "driver"
    model: str = ""
    window_used: float = 0.0
    cost: float | None = None
    busy: bool = False


@dataclass(frozen=True)
class Row:
    """One entry of a list: plain text (or Markdown), small print, and a cell that it links to."""

    text: str
    detail: str = ""
    level: Level = "info"
    cell_id: str = ""
    is_markdown: bool = False


@dataclass(frozen=True)
class Section:
    """A titled part of the sidebar.

    `content` is a sequence of rows, a widget, or text with `<b>`, `<i>` and `<c fg= bg=>`.
    """

    title: str
    content: Sequence[Row] | str | object
    collapsed: bool = False


class Board:
    """The sidebar's content. Any thread may post."""

    def __init__(self) -> None:
        self.status = Status()
        self.sections: dict[str, Section] = {}
        self.changed: Signal[[]] = Signal()
        # Work that only feeds the sidebar waits until one is shown.
        self.is_shown = False
        self.shown: Signal[[]] = Signal()

    def set_status(self, status: Status) -> None:
        if status != self.status:
            self.status = status
            self.changed.send()

    def post(self, section_id: str, section: Section) -> None:
        self.sections[section_id] = section
        self.changed.send()

    def remove(self, section_id: str) -> None:
        if self.sections.pop(section_id, None) is not None:
            self.changed.send()

    def mark_shown(self) -> None:
        if not self.is_shown:
            self.is_shown = True
            self.shown.send()
