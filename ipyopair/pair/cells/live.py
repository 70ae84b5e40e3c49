"""Changing cells in the browser, through the JupyterLab plugin."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from ipyopair.commands.call import Call, Change
from ipyopair.core.cells import Cell
from ipyopair.core.errors import OpairError
from ipyopair.core.protocols import LiveNotebook
from ipyopair.pair.cells.editor import UNCHANGED, CellName, Numbering
from ipyopair.pair.writing import cell_change

WRITTEN = "The notebook now holds it:"  # starts the result of a call that put code into a cell


@dataclass
class LiveEditor:
    notebook: LiveNotebook
    call: Call
    running_cell: str
    # The sources of a cell that the model has seen; empty if it has seen none.
    seen_sources: Callable[[str], set[str]]
    note_seen: Callable[[str, str], None]

    def insert(self, source: str, kind: str, after: CellName) -> str:
        above, where, cells = None, "below the message", self.notebook.cells()
        index = next((n for n, cell in enumerate(cells, 1) if cell.id == self.running_cell), 0)
        if after != "":
            index = self._numbers.index_after(cells, after)
            above, where = (cells[index - 1].id, f"after cell {index}") if index else ("", "on top")
        self._authorise(f"Insert a {kind} cell {where}", kind, "", source)
        cell_id = self.notebook.insert(source, kind, above)
        self._numbers.moved_from(index)
        self._record(f"Inserted a {kind} cell {where}", Cell(cell_id, kind, ""), None, source)
        return f"{WRITTEN} inserted the cell with id {cell_id}. It has not run."

    def edit(self, cell: CellName, source: str) -> str:
        number, old, _ = self._find(cell)
        if source == old.source:
            return UNCHANGED
        self._authorise(f"Edit cell {number}", old.kind, old.source, source)
        copy = self.notebook.keep(old.id)
        self.notebook.edit(old.id, source, old.source)
        self._record(f"Edited cell {number}", old, old.source, source, copy)
        return f"{WRITTEN} edited cell {number} (id {old.id}). It has not run since."

    def delete(self, cell: CellName) -> str:
        number, old, above = self._find(cell)
        self.call.authorise(cell_change(f"Delete cell {number}", old.source, ""))
        copy = self.notebook.keep(old.id)
        self.notebook.delete(old.id, old.source)
        self._numbers.moved_from(number - 1)
        self._record(f"Deleted cell {number}", old, old.source, None, copy, above)
        return f"Deleted cell {number}. The cells below it have moved up by one."

    @property
    def _numbers(self) -> Numbering:
        return Numbering(self.call.ledger)

    def _authorise(self, title: str, kind: str, old: str, new: str) -> None:
        effect = cell_change(title, old, new)
        # The page shows it at once, and the address of an image can carry data away.
        if kind == "markdown" and re.search(r"!\[|<[A-Za-z]|\\style|`mermaid|~mermaid", new):
            warning = f"Its images or HTML may load things from the network. {effect.warning}"
            effect = replace(effect, scope="", warning=warning.strip())
        self.call.authorise(effect)

    def _find(self, name: CellName) -> tuple[int, Cell, str]:
        """The cell's number, the cell, and the id of the one above it."""
        index = self._numbers.index_of(cells := self.notebook.cells(), name)
        cell, seen = cells[index], self.seen_sources(cells[index].id)
        if cell.id == self.running_cell:
            raise OpairError("That cell holds the user's message.\nUse insert_cell instead.")
        if seen and cell.source not in seen:
            raise OpairError(
                f"The user has changed cell {index + 1} since you saw it, so it was left alone.\n"
                "Read it again with read_notebook."
            )
        return index + 1, cell, cells[index - 1].id if index else ""

    def _record(
        self,
        done: str,
        cell: Cell,
        before: str | None,
        after: str | None,
        copy: str = "",
        above: str = "",
    ) -> None:
        if after is not None:
            self.note_seen(cell.id, after)
        undo = _CellUndo(self.notebook, cell, before, after, copy, above)
        self.call.ledger.changes.append(Change(done, undo))


@dataclass
class _CellUndo:
    """`before` and `after` are the cell's source, or None where there was no such cell."""

    notebook: LiveNotebook
    cell: Cell
    before: str | None
    after: str | None
    copy: str
    above: str

    @property
    def target(self) -> str:
        return f"cell {self.cell.id}"

    def conflict(self) -> str:
        now = {cell.id: cell.source for cell in self.notebook.cells()}.get(self.cell.id)
        return "" if now in (self.after, self.before) else "you have changed that cell since"

    def restore(self) -> list[str]:
        sources = {cell.id: cell.source for cell in self.notebook.cells()}
        if sources.get(self.cell.id) == self.before:
            return []
        if self.before is None:
            self.notebook.delete(self.cell.id, self.after or "")
            return []
        if self.after is not None:
            self.notebook.edit(self.cell.id, self.before, self.after)
        above = self.above if self.above in ("", *sources) else None
        if self.notebook.put_back(self.copy, above):
            return []
        if self.after is None:
            self.notebook.insert(self.before, self.cell.kind, above, self.cell.id)
        lost = "outputs" if self.after is not None else "outputs, metadata and attachments"
        return [f"A cell's earlier {lost}, as the page was reloaded"]
