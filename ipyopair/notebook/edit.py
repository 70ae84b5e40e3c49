"""Changing one cell of a saved notebook, and no other byte of the file. Indexes count from 0."""

import codecs
import json
import os
import re
from typing import Any, NamedTuple

from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.core.text import plural
from ipyopair.notebook.read import parse_notebook

KINDS = ("code", "markdown", "raw")

_SPACE = re.compile(r"[ \t\r\n]*")
_BETWEEN = re.compile(r"[ \t\r\n,:]*")


class _Span(NamedTuple):
    start: int
    end: int


def insert_cell(data: bytes, index: int, source: str, kind: str) -> bytes:
    """The file with a new cell at `index`, which may be the number of cells."""
    if kind not in KINDS:
        raise OpairError(f"There is no cell kind {kind!r}. Use one of {', '.join(KINDS)}.")
    file = _File(data)
    cell = _new_cell(source, kind, file.has_ids)
    gap, separator = file.line_start(2), "," + file.line_start(2)
    if index != len(file.cells):
        start = file.cell(index).start
        return file.replace(_Span(start, start), file.dump(cell, 2) + separator)
    if file.cells:
        end = file.cells[-1].end
        return file.replace(_Span(end, end), separator + file.dump(cell, 2))
    return file.replace(file.array, f"[{gap}{file.dump(cell, 2)}{file.line_start(1)}]")


def edit_cell(data: bytes, index: int, source: str) -> bytes:
    """The file with this source in the cell. The cell keeps its id, metadata and outputs."""
    file = _File(data)
    cell = file.cell(index)
    if (old := file.members(cell).get("source")) is None:
        return file.replace(cell, file.dump(file.value(cell) | {"source": _lines(source)}, 2))
    is_string = file.text[old.start] == '"'
    return file.replace(old, file.dump(source if is_string else _lines(source), 3))


def delete_cell(data: bytes, index: int) -> bytes:
    file = _File(data)
    cell = file.cell(index)
    if index > 0:
        return file.replace(_Span(file.cells[index - 1].end, cell.end), "")
    if len(file.cells) > 1:
        return file.replace(_Span(cell.start, file.cells[1].start), "")
    return file.replace(file.array, "[]")


def _lines(source: str) -> list[str]:
    return source.splitlines(keepends=True)


def _new_cell(source: str, kind: str, with_id: bool) -> Json:
    cell: Json = {"cell_type": kind, "metadata": {}, "source": _lines(source)}
    if with_id:
        cell["id"] = os.urandom(4).hex()
    if kind == "code":
        cell |= {"execution_count": None, "outputs": []}
    return dict(sorted(cell.items()))


class _File:
    """A notebook's text, with the position of each cell and the layout that it was saved in."""

    def __init__(self, data: bytes) -> None:
        parse_notebook(data, "The notebook")
        self._bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        try:
            self.text = data.decode("utf-8-sig")
            top = self.members(_Span(self._skip(_SPACE, 0), len(self.text)))
        except ValueError:
            raise OpairError("The notebook is not UTF-8, so it is not rewritten.") from None
        if "cells" not in top:
            raise OpairError("The notebook is in an old format.\nOpen and save it in Jupyter.")
        self.array = top["cells"]
        self.cells = self._children(self.array)
        minor = self.value(top["nbformat_minor"]) if "nbformat_minor" in top else 0
        self.has_ids = isinstance(minor, int) and minor >= 5
        layout = re.match(r"\s*\{[ \t]*(\r\n|\n|\r)([ \t]*)", self.text)
        self._line_end, self._indent = layout.groups() if layout else ("", "")

    def cell(self, index: int) -> _Span:
        if not 0 <= index < len(self.cells):
            count = plural(len(self.cells), "cell")
            raise OpairError(f"There is no cell {index + 1}: the notebook has {count}.")
        return self.cells[index]

    def value(self, span: _Span) -> Any:
        return json.loads(self.text[span.start : span.end])

    def members(self, span: _Span) -> dict[str, _Span]:
        children = self._children(span)
        return dict(zip(map(self.value, children[::2]), children[1::2], strict=True))

    def line_start(self, depth: int) -> str:
        return self._line_end + self._indent * depth

    def dump(self, value: object, depth: int) -> str:
        indent = self._indent if self._line_end else None
        text = json.dumps(value, indent=indent, ensure_ascii=False)
        return text.replace("\n", self.line_start(depth))

    def replace(self, span: _Span, text: str) -> bytes:
        # A lone surrogate comes out as \udXXX, which is how JSON spells it too.
        edited = self.text[: span.start] + text + self.text[span.end :]
        return self._bom + edited.encode("utf-8", "backslashreplace")

    def _children(self, span: _Span) -> list[_Span]:
        """The items of an array, or the keys and values of an object in turn."""
        decode, children, end = json.JSONDecoder().raw_decode, [], span.start + 1
        while self.text[start := self._skip(_BETWEEN, end)] not in "]}":
            end = decode(self.text, start)[1]
            children.append(_Span(start, end))
        return children

    def _skip(self, pattern: re.Pattern[str], position: int) -> int:
        return match.end() if (match := pattern.match(self.text, position)) else position
