"""A page of a file, as a model sees it."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import IO

from ipyopair.commands.results import WITHHELD
from ipyopair.core.cells import Cell
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Text, join_texts
from ipyopair.core.text import plural
from ipyopair.notebook.outputs import cells_text, learn_from
from ipyopair.notebook.read import check_size, is_notebook, parse_notebook
from ipyopair.project import disk
from ipyopair.project.content import is_binary, is_data, redact_excerpt
from ipyopair.project.root import Location

# A line that is cut is read this much further, so that a secret across the cut is still known.
_OVERSHOOT = 8000


def file_page(at: Location, limit: int, start: int = 1, count: int | None = None) -> Text:
    if start < 1 or (count is not None and count < 1):
        raise OpairError("start and count must be 1 or more.")
    size = disk.size_of(at)
    with disk.opened(at) as file:
        return page_of(file, at.name, size, limit, start, count)


def page_of(
    file: IO[bytes], name: str, size: int, limit: int, start: int = 1, count: int | None = None
) -> Text:
    """About `limit` characters from line or cell `start` on. Only that much of a text is read."""
    if is_notebook(name):
        check_size(size, name)
        return _cells_page(file.read(), name, limit, start, count)
    about = f"{name} ({plural(size, 'byte')})"
    if is_binary(file.read(8000)):
        return Text(f"{about} is binary, or text that is not UTF-8. It cannot be shown.")
    file.seek(0)
    text = io.TextIOWrapper(file, "utf-8-sig", "replace")
    header = text.readline(limit) if start > 1 and is_data(name) else ""
    text.seek(0)
    page = _lines_page(text, limit, start, count, header) or _nothing_there(name, size, start)
    return Text(page, f"{about} is a data file. {WITHHELD}" if is_data(name) else None)


def _nothing_there(name: str, size: int, start: int) -> str:
    return f"[{name} has no line {start}]" if size and start > 1 else f"[{name} is empty]"


def _lines_page(text: IO[str], limit: int, start: int, count: int | None, header: str) -> str:
    lines = islice(_bounded_lines(text, limit + _OVERSHOOT), start - 1, None)
    taken: list[str] = []
    room, has_more = limit, False
    for line in lines:
        if taken and (len(line) > room or len(taken) == count):
            has_more = True
            break
        taken.append(line)
        if (room := room - len(line)) < 0:  # finding the end of this line may take long
            has_more = True
            break
    page = redact_excerpt("".join(taken), header)
    if room < 0:
        page = f"{page[:limit]} [… the rest of this line is left out]\n"
    if not taken or (start == 1 and not has_more):
        return page
    return page.removesuffix("\n") + "\n" + _position("Lines", start, len(taken), has_more)


def _bounded_lines(text: IO[str], longest: int) -> Iterator[str]:
    """The lines, each cut at `longest`. The rest of one is only skipped when the next is wanted."""
    while line := text.readline(longest):
        yield line
        while line and not line.endswith("\n"):
            line = text.readline(1_000_000)


def _cells_page(data: bytes, name: str, limit: int, start: int, count: int | None) -> Text:
    learn_from(cells := parse_notebook(data, name).cells)
    taken: list[Cell] = []
    for cell in cells[start - 1 :][:count]:
        if (limit := limit - len(cells_text([cell], len(cells)).text) - 2) < 0 and taken:
            break
        taken.append(cell)
    parts = [Text(f"{name} has {plural(len(cells), 'cell')}."), cells_text(taken, start)]
    if start + len(taken) <= len(cells):
        parts.append(Text(_position("Cells", start, len(taken), has_more=True)))
    return join_texts(parts, "\n\n")


def _position(unit: str, start: int, taken: int, has_more: bool) -> str:
    rest = f"read_file with start={start + taken} goes on" if has_more else "that is the end"
    return f"[{unit} {start} to {start + taken - 1}; {rest}]"
