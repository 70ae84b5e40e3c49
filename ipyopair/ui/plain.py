"""Events as plain text: for terminals, and for the `text/plain` form of each output."""

import re
from collections.abc import Sequence

from ipyopair.core.events import (
    Code,
    Event,
    Listing,
    Markdown,
    Notice,
    Quiet,
    ReplyEnded,
    StatusRow,
    Table,
    TextDelta,
    ToolFinished,
    ToolStarted,
    Value,
)
from ipyopair.ui.characters import harmless, width
lazy from ipyopair.ui.values import bounded_repr, value_events

PARTIAL = "(partial reply)"
STATE_MARKS = {"running": "→", "done": "✓", "failed": "✗"}
LEVEL_LABELS = {"info": "", "warning": "Warning: ", "error": "Error: "}
_WIDEST_COLUMN = 48  # a longer cell pushes its own row out, and not the whole table
_NUMBER = re.compile(r"[-+$]?[\d,]*\.?\d+(?:e[-+]?\d+)?%?")


def plain_text(event: Event) -> str:
    """A finished event as text that is safe to print; "" for one that shows nothing."""
    return harmless(_text(event))


def _text(event: Event) -> str:
    match event:
        case TextDelta(text) | Markdown(text) | Quiet(text):
            return text
        case Notice(text, level):
            return LEVEL_LABELS[level] + text
        case Code(text, _, title):
            return _titled(title, [text.removesuffix("\n")])
        case Listing(title, lines):
            return _titled(title, ["- " + line.replace("\n", "\n  ") for line in lines])
        case Table(title=title):
            return _titled(title, _aligned(event))
        case StatusRow(_, text, state):
            return f"{STATE_MARKS[state]} {text}"
        case ToolStarted(name, summary):
            return f"→ {name} {summary}".rstrip()
        case ToolFinished(name, problem) if problem:
            return f"✗ {name}: {problem}"
        case ReplyEnded("partial"):
            return PARTIAL
        case Value(value):
            return _value_text(value)
    return ""


def _value_text(value: object) -> str:
    parts = value_events(value)
    return "\n".join(bounded_repr(p.value) if isinstance(p, Value) else _text(p) for p in parts)


def _titled(title: str, lines: Sequence[str]) -> str:
    return "\n".join([title, *lines] if title else lines)


def table_cells(table: Table) -> list[list[str]]:
    """The column names and then each row, as one-line texts; all of one length."""
    rows = [table.columns, *table.rows]
    count = max(map(len, rows))
    return [[*map(_cell_text, row), *[""] * (count - len(row))] for row in rows]


def _cell_text(cell: object) -> str:
    return "" if cell is None else " ".join(harmless(str(cell)).split())


def is_numeric(column: Sequence[str]) -> bool:
    """Whether all that stands under the column's name is numbers, which align to the right."""
    filled = [cell for cell in column[1:] if cell]
    return bool(filled) and all(len(cell) < 40 and _NUMBER.fullmatch(cell) for cell in filled)


def _aligned(table: Table) -> list[str]:
    columns = [_padded(column) for column in zip(*table_cells(table), strict=True)]
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    return lines if any(table.columns) else lines[2:]


def _padded(column: Sequence[str]) -> list[str]:
    room = min(max(map(width, column)), _WIDEST_COLUMN)
    cells = [column[0], "-" * room, *column[1:]]
    if is_numeric(column):
        return [" " * (room - width(cell)) + cell for cell in cells]
    return [cell + " " * (room - width(cell)) for cell in cells]
