"""Matching the kernel's runs with the notebook's cells, with or without ids or the text."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import inf

from ipyopair.core.cells import Cell, CellRun
from ipyopair.notebook.dataflow.exports import Exports
from ipyopair.notebook.dataflow.outline import Outline, is_given
from ipyopair.notebook.dataflow.steps import Code, Step, analyse

_EDITED_WITHIN = 6  # runs; later, code that sets the same names is more often a new cell


@dataclass(frozen=True)
class NotebookText:
    """A notebook's cells as they were at `time`; runs that started later may not be in it."""

    cells: Sequence[Cell]
    time: float


class Placement:
    """Keeps the outline: the text where that is newer than a cell's run, else what ran."""

    def __init__(self, exports: Exports) -> None:
        self._exports = exports
        self.outline = Outline((), exports)
        self.text: NotebookText | None = None
        self._ran: dict[str, tuple[Step, float]] = {}  # each cell's last run, and its time
        self._sources: set[str] = set()  # of the text
        self._by_likeness: dict[Hashable, str] = {}

    def set_text(self, text: NotebookText | None) -> None:
        if text != self.text:
            self.text = text
            self._sources = {cell.source.strip() for cell in text.cells} if text else set()
            self._rebuild()

    def add(self, run: CellRun) -> Step:
        key = run.cell_id or self._guess_key(run)
        known = self.outline.steps.get(key)
        number, cell_id = (known.number, known.cell_id) if known else (None, run.cell_id)
        step = Step(key, run.source, number, run.count, run.outputs, cell_id, failed=run.failed)
        self._ran[key] = step, run.started
        is_behind = self.text and self.text.time > run.started
        is_as_written = known and _same(known, step)
        if (is_behind and not is_as_written) or (
            not number and run.source.strip() in self._sources
        ):
            self._rebuild()
        else:
            self.outline.put(step)
        return step

    def _guess_key(self, run: CellRun) -> str:
        """A run is an earlier cell again if it has its text, or looks like an edit of it."""
        source, code = run.source.strip(), analyse(run.source)
        shape = _shape(code)
        key = self._by_likeness.get(source)
        if not key and shape and (key := self._by_likeness.get(shape)):
            earlier = self._ran[key][0]
            both_stand = self._sources >= {source, earlier.source.strip()}
            is_recent = run.count - (earlier.count or 0) <= _EDITED_WITHIN
            key = key if (is_recent or code.only_sets) and not both_stand else None
        key = self._by_likeness[source] = self._by_likeness[shape] = key or f"#{len(self._ran)}"
        return key

    def _rebuild(self) -> None:
        steps = self._written() if self.text else []
        placed = {step.key for step in steps}
        saved_at = self.text.time if self.text else -inf
        for step, time in self._ran.values():
            if step.key not in placed and time >= saved_at:
                step.number = None
                steps.append(step)
        self.outline = Outline(steps, self._exports)

    def _written(self) -> list[Step]:
        assert self.text
        ids = {cell.id for cell in self.text.cells}
        unclaimed = defaultdict(list)
        for key, (step, _) in reversed(self._ran.items()):
            if key not in ids:
                unclaimed[step.source.strip()].append(key)
        steps = []
        for number, cell in enumerate(self.text.cells, 1):
            key = cell.id or f"cell {number}"
            if key not in self._ran and (alike := unclaimed.get(cell.source.strip())):
                key = alike.pop()
            step = Step(key, cell.source, number, None, cell.outputs, cell.id, cell.kind == "code")
            if key in self._ran:
                ran, time = self._ran[key]
                step.count = ran.count
                if time >= self.text.time or _same(ran, step):
                    step, ran.number, ran.cell_id = ran, number, cell.id
            steps.append(step)
        return steps


def _same(one: Step, other: Step) -> bool:
    return one.is_code == other.is_code and one.source.strip() == other.source.strip()


def _shape(code: Code) -> Hashable:
    """The names that a cell sets and those that it needs; None if it builds on its own names."""
    binds: set[str] = set()
    needs: set[str] = set()
    for usage in (statement.usage for statement in code.statements):
        needs |= {read.name for read in usage.reads if not is_given(read.name)} - binds
        binds |= usage.binds
    return (frozenset(binds), frozenset(needs)) if binds and not binds & needs else None
