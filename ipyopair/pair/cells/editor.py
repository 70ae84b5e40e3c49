"""What the three ways to change a cell share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ipyopair.commands.call import Ledger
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


@dataclass(frozen=True)
class Numbering:
    """Finds the cell that a call is to act on.

    After an insertion or a deletion, a later call of the same reply may mean a cell's old number
    or its new one. Such a number is refused.
    """

    ledger: Ledger
    notebook: str = ""  # the open one, or a file's name

    def index_of(self, cells: Sequence[Cell], name: CellName) -> int:
        moved = self.ledger.moved_cells.get(self.notebook)
        is_number = str(name).isdecimal() and all(cell.id != name for cell in cells)
        if moved is not None and is_number and int(name) > moved:
            raise OpairError(
                f"Nothing was done: an earlier call renumbered the cells from {moved + 1} on.\n"
                "Call again with the cell's id, or with the number that it has now."
            )
        return index_of(cells, name)

    def index_after(self, cells: Sequence[Cell], after: CellName) -> int:
        """The index that a cell inserted after this one gets."""
        return 0 if after in (0, "0") else self.index_of(cells, after) + 1

    def moved_from(self, index: int) -> None:
        moved = self.ledger.moved_cells
        moved[self.notebook] = min(index, moved.get(self.notebook, index))
