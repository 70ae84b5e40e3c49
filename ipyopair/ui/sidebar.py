"""The sidebar: the board, drawn in ipywidgets."""

import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import ipywidgets as widgets

from ipyopair.core.board import Board, Row, Section
from ipyopair.core.signal import Signal
from ipyopair.core.text import one_line
from ipyopair.ui.characters import harmless
from ipyopair.ui.sidebar_html import markup_html, row_html, status_html

_INTERVAL = 0.1  # seconds between two drawings, at least
_ROWS = 50  # in one section


def _styled(widget: Any, *classes: str) -> Any:
    for name in classes:
        widget.add_class(name)
    return widget


def _dispose(*owned: Any) -> None:
    """Close widgets of ours, and the layout and style that ipywidgets made for each."""
    for widget in owned:
        for part in (widget.layout, getattr(widget, "style", None), widget):
            if part is not None:
                part.close()


class _CellChosen(Signal[[str]]):
    """Says when someone starts to listen: until then, a link to a cell would lead nowhere."""

    def __init__(self, on_connect: Callable[[], None]) -> None:
        super().__init__()
        self._on_connect = on_connect

    @property
    def is_heard(self) -> bool:
        return bool(self._listeners)

    def connect(self, listener: Callable[[str], object]) -> None:
        super().connect(listener)
        self._on_connect()


class _Entry:
    """Some HTML and, where it concerns a cell, a button that leads there."""

    def __init__(self, chosen: Signal[[str]]) -> None:
        self._chosen = chosen
        self._cell_id = ""
        self._html = widgets.HTML()
        self._link: Any = None
        self.widget = _styled(widgets.VBox([self._html]), "opair-entry")

    def show(self, html: str, cell_id: str) -> None:
        self._html.value, self._cell_id = html, cell_id
        if cell_id and self._link is None:
            self._link = _styled(widgets.Button(description="Go to cell"), "opair-link")
            self._link.on_click(lambda _: self._chosen.send(self._cell_id))
        self.widget.children = (self._html, self._link) if cell_id else (self._html,)

    def close(self) -> None:
        _dispose(self.widget, self._html, *filter(None, [self._link]))


class _SectionView:
    """One section. Its widgets are used again from one drawing to the next."""

    def __init__(self, chosen: _CellChosen) -> None:
        self._chosen = chosen
        self._entries: list[_Entry] = []
        self._collapsed: bool | None = None
        self._body = widgets.VBox()
        self.widget = widgets.Accordion([self._body])

    def show(self, section: Section) -> None:
        self.widget.titles = (one_line(harmless(section.title)),)
        if section.collapsed != self._collapsed:  # otherwise the user's own choice stands
            self._collapsed = section.collapsed
            self.widget.selected_index = None if section.collapsed else 0
        content: Any = section.content
        is_widget = isinstance(content, widgets.Widget)
        parts = [] if is_widget else self._parts(content)
        self._entries += [_Entry(self._chosen) for _ in parts[len(self._entries) :]]
        self._entries, spare = self._entries[: len(parts)], self._entries[len(parts) :]
        for entry, (html, cell_id) in zip(self._entries, parts, strict=True):
            entry.show(html, cell_id)
        posted = [content] if is_widget and content.comm else []  # its maker may have closed it
        self._body.children = posted or [entry.widget for entry in self._entries]
        for entry in spare:
            entry.close()

    def _parts(self, content: object) -> list[tuple[str, str]]:
        """The HTML of each entry, and the cell that it leads to."""
        if isinstance(content, str) or not isinstance(content, Sequence):
            return [(markup_html(str(content)), "")]
        rows = [row if isinstance(row, Row) else Row(str(row)) for row in content[:_ROWS]]
        if len(content) > _ROWS:
            rows.append(Row("", f"and {len(content) - _ROWS:,} more"))
        return [(row_html(row), row.cell_id if self._chosen.is_heard else "") for row in rows]

    def close(self) -> None:
        _dispose(self.widget, self._body)
        for entry in self._entries:
            entry.close()


class Sidebar:
    """Follows a board, from any thread and at most ten times a second."""

    _open: ClassVar[dict[Board, Sidebar]] = {}
    _opening = threading.RLock()

    def __init__(self, board: Board) -> None:
        self._board = board
        self._lock = threading.RLock()
        self._timer: threading.Timer | None = None
        self._next_drawing = 0.0
        self._closed = False
        self._views: dict[str, _SectionView] = {}
        self.cell_chosen = _CellChosen(self._draw)
        css = Path(__file__).with_suffix(".css").read_text("utf-8")
        self._style = _styled(widgets.HTML(f"<style>{css}</style>"), "opair-style")
        self._head = _styled(widgets.HTML(), "opair-head")
        self.widget = _styled(widgets.VBox(), "opair-sidebar", "mathjax_ignore", "tex2jax_ignore")
        board.changed.connect(self._changed)
        board.mark_shown()
        self._draw()

    @classmethod
    def of(cls, board: Board) -> Sidebar:
        """The board's one sidebar."""
        with cls._opening:
            if board not in cls._open:
                cls._open[board] = cls(board)
            return cls._open[board]

    def close(self) -> None:
        """Close every widget but those that were posted, which belong to their makers."""
        self._board.changed.disconnect(self._changed)
        with self._opening:
            if self._open.get(self._board) is self:
                del self._open[self._board]
        with self._lock:
            self._closed = True
            if self._timer:
                self._timer.cancel()
            _dispose(self.widget, self._head, self._style)
            while self._views:
                self._views.popitem()[1].close()

    def _changed(self) -> None:
        with self._lock:
            if self._timer or self._closed:
                return
            if (wait := self._next_drawing - time.monotonic()) <= 0:
                self._draw()
            else:
                self._timer = threading.Timer(wait, self._draw_late)
                self._timer.daemon = True
                self._timer.start()

    def _draw_late(self) -> None:
        with self._lock:
            self._timer = None
            self._draw()

    def _draw(self) -> None:
        with self._lock:
            if self._closed:
                return
            self._head.value = status_html(self._board.status)
            old, self._views = self._views, {}
            for name, section in self._board.sections.copy().items():
                view = old.pop(name) if name in old else _SectionView(self.cell_chosen)
                self._views[name] = view
                view.show(section)
            sections = [view.widget for view in self._views.values()]
            self.widget.children = (self._style, self._head, *sections)
            for view in old.values():
                view.close()
            self._next_drawing = time.monotonic() + _INTERVAL
