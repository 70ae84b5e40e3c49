"""Changing cells in a notebook file that is not the open one."""

from ipyopair.commands.call import Call
from ipyopair.notebook import edit
from ipyopair.notebook.read import parse_notebook
from ipyopair.pair.cells.editor import UNCHANGED, CellName, Numbering
from ipyopair.pair.files import Files
from ipyopair.pair.writing import cell_change


class SavedEditor:
    def __init__(self, files: Files, call: Call, path: str) -> None:
        self._files, self._call = files, call
        self._at = files.authorise_read(call, path)
        self._data = files.before_edit(call, self._at)
        self._cells = parse_notebook(self._data, self._at.name).cells
        self._numbers = Numbering(call.ledger, self._at.name)

    def insert(self, source: str, kind: str, after: CellName) -> str:
        index = len(self._cells) if after == "" else self._numbers.index_after(self._cells, after)
        data = edit.insert_cell(self._data, index, source, kind)
        done = self._write(data, "", source, f"Insert cell {index + 1} into")
        self._numbers.moved_from(index)
        return done

    def edit(self, cell: CellName, source: str) -> str:
        index = self._numbers.index_of(self._cells, cell)
        if source == self._cells[index].source:
            return UNCHANGED
        data = edit.edit_cell(self._data, index, source)
        return self._write(data, self._cells[index].source, source, f"Edit cell {index + 1} of")

    def delete(self, cell: CellName) -> str:
        index = self._numbers.index_of(self._cells, cell)
        data = edit.delete_cell(self._data, index)
        done = self._write(data, self._cells[index].source, "", f"Delete cell {index + 1} of")
        self._numbers.moved_from(index)
        return done

    def _write(self, data: bytes, old: str, new: str, verb: str) -> str:
        effect = cell_change(f"{verb} {self._at.name}", old, new, self._at)
        self._files.write(self._call, self._at, data, self._data, effect)
        return f"Done: {effect.title}. The file is saved; nothing ran."
