"""Which notebook a cell tool means, and how that one can be reached."""

from collections.abc import Sequence

from ipyopair.commands.call import Call, Input
from ipyopair.core.cells import Cell
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Image, Text
from ipyopair.core.text import plural
from ipyopair.notebook.outputs import cells_text, learn_from, output_images
from ipyopair.notebook.read import parse_notebook, read_notebook
from ipyopair.pair.cells.editor import CellName, Editor, Numbering, index_of
from ipyopair.pair.cells.live import LiveEditor
from ipyopair.pair.cells.offered import OfferingEditor
from ipyopair.pair.cells.saved import SavedEditor
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.pair.running import run_approved

_CELLS_A_PAGE = 60
_PICTURES_OF_A_CELL = 3


class Notebooks:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._read_sources: dict[str, str] = {}

    def editor(self, call: Call, path: str) -> Editor:
        pair = self._pair
        if not self._is_open(path):
            return SavedEditor(pair.files, call, path)
        if pair.live_notebook is None:
            return OfferingEditor(pair.shell, call)
        note_seen = self._read_sources.__setitem__
        return LiveEditor(pair.live_notebook, call, self._running_cell, self._seen, note_seen)

    def read(self, call: Call, path: str, name: CellName, start: int) -> list[Text | Image]:
        if is_open := self._is_open(path):
            cells, about = self._open_cells()
            live = self._pair.live_notebook
        else:
            at, data = self._pair.files.read_bytes(call, path)
            cells, about, live = parse_notebook(data, at.name).cells, at.name, None
        learn_from(cells)
        room = self._pair.conversation.room - 500
        first = max(start, 1) - 1 if name == "" else index_of(cells, name)
        parts: list[Text | Image] = [Text(f"{about} has {plural(len(cells), 'cell')}.")]
        for index in range(first, min(len(cells), first + (_CELLS_A_PAGE if name == "" else 1))):
            cell = live.cell(cells[index].id) if live else cells[index]
            shown = cells_text([cell], index + 1, *(() if name == "" else (room // 2,)))
            if (room := room - len(shown.text)) < 0 and index > first:
                break
            parts.append(shown)
            if is_open:
                self._read_sources[cell.id] = cell.source
                call.ledger.inputs.add(Input("cell", cell.id))
            if name != "":
                return [*parts, *output_images(cell.outputs)[-_PICTURES_OF_A_CELL:]]
        rest = first + len(parts)
        return [*parts, Text(f"[start={rest} goes on]")] if rest <= len(cells) else parts

    def run(self, call: Call, name: CellName) -> object:
        cells, _ = self._open_cells()
        cell = cells[index := Numbering(call.ledger).index_of(cells, name)]
        if cell.kind != "code" or cell.source.lstrip().startswith(("%%agent", "%opair", "/")):
            raise OpairError(f"Cell {index + 1} holds no code to run.")
        ran = run_approved(self._pair, call, cell.source, f"Run cell {index + 1}", cell.id)
        if live := self._pair.live_notebook:
            live.show_outputs(cell.id, ran.outputs)
        return ran.parts

    def _is_open(self, path: str) -> bool:
        pair = self._pair
        if not path and pair.shell is None:
            raise OpairError("No notebook is open here.\nGive the path of one.")
        return not path or pair.project.locate(path).path == pair.open_notebook

    def _open_cells(self) -> tuple[Sequence[Cell], str]:
        """The open notebook's cells, from the best source at hand, and what that source is."""
        pair = self._pair
        if pair.live_notebook:
            return pair.live_notebook.cells(), "The open notebook"
        if (path := pair.open_notebook) and path.is_file():
            return read_notebook(path).cells, "The open notebook, as it was last saved,"
        runs = [run for run in pair.cell_log.runs if not run.is_ours] if pair.cell_log else []
        latest = {run.cell_id or f"in-{run.count}": run for run in runs}
        cells = [Cell(name, "code", run.source, run.outputs) for name, run in latest.items()]
        return cells, "This front end does not show its notebook. The kernel's history"

    @property
    def _running_cell(self) -> str:
        log = self._pair.cell_log
        return log.current.cell_id if log and log.current else ""

    def _seen(self, cell_id: str) -> set[str]:
        """The cell's source as it was last read, and as it last ran, which the context showed."""
        runs = reversed(self._pair.cell_log.runs) if self._pair.cell_log else ()
        last_run = next((run.source for run in runs if run.cell_id == cell_id), None)
        return {source for source in (self._read_sources.get(cell_id), last_run) if source}
