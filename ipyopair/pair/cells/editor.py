"""What the three ways to change a cell share."""

from collections.abc import Sequence
from typing import Protocol

from ipyopair.core.cells import Cell
from ipyopair.core.errors import OpairError

CellName = str | int

UNCHANGED = "The cell already has that source; nothing changed."


class Editor(Protocol):
    """Each method asks for approval, and returns for the model what really happened."""

    def insert(self, source: str, kind: str, after: CellName) -> str: ...

    def edit(self, cell: CellName, source: str) -> str: ...

    def delete(self, cell: CellName) -> str: ...


def index_of(cells: Sequence[Cell], name: CellName) -> int:
    ids = [cell.id for cell in cells]
    if name != "" and name in ids:
        return ids.index(str(name))
    if str(name).isdecimal() and 1 <= int(name) <= len(cells):
        return int(name) - 1
    raise OpairError(
        f"There is no cell {name!r}; it may have been deleted.\nread_notebook shows the cells."
    )


def index_after(cells: Sequence[Cell], after: CellName) -> int:
    """The index that a cell inserted after this one gets."""
    return 0 if after in (0, "0") else index_of(cells, after) + 1
