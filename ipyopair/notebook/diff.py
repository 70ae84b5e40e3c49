"""Which cell of one notebook became which cell of another, and what changed in each."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ipyopair.core.align import equal_items, longest_in_order
from ipyopair.core.cells import Cell
from ipyopair.core.messages import Text
from ipyopair.notebook.diff_outputs import output_changes

_SIMILAR = 0.4  # the share of words that two cells need in common to count as one, edited
_NEARBY = 25  # how many places apart such cells are looked for

Pairs = dict[int, int]  # from the new index to the old one


@dataclass(frozen=True, slots=True)
class CellChange:
    """One cell, before and after. Numbers count from 1, and are 0 on the side that lacks it."""

    old: Cell | None
    new: Cell | None
    old_number: int = 0
    new_number: int = 0
    moved: bool = False
    outputs: Sequence[Text] = ()

    @property
    def source_changed(self) -> bool:
        if self.old is None or self.new is None:
            return True
        return self.old.source != self.new.source or self.old.kind != self.new.kind

    @property
    def matters(self) -> bool:
        return self.source_changed or self.moved or bool(self.outputs)


def diff_cells(old: Sequence[Cell], new: Sequence[Cell]) -> list[CellChange]:
    """Every cell in its new order, changed or not, with the deleted ones where they stood."""
    pairs = _by_id(old, new)
    pairs |= _by_source(old, new, pairs)
    pairs |= _by_similarity(old, new, pairs)
    in_order, kept = _in_order(pairs), set(pairs.values())
    deleted = deque(i for i in range(len(old)) if i not in kept)
    landmarks = deque([*in_order.values(), len(old)])
    changes = []
    for j, cell in enumerate(new):
        while deleted and deleted[0] < landmarks[0]:
            changes.append(_deleted(old, deleted.popleft()))
        if j in in_order:
            landmarks.popleft()
        if (i := pairs.get(j)) is None:
            outputs = output_changes((), cell.outputs)
            changes.append(CellChange(None, cell, 0, j + 1, outputs=outputs))
        else:
            outputs = output_changes(old[i].outputs, cell.outputs)
            changes.append(CellChange(old[i], cell, i + 1, j + 1, j not in in_order, outputs))
    return changes + [_deleted(old, i) for i in deleted]


def _deleted(old: Sequence[Cell], index: int) -> CellChange:
    return CellChange(old[index], None, index + 1)


def _by_id(old: Sequence[Cell], new: Sequence[Cell]) -> Pairs:
    before, after = _indexes_by_id(old), _indexes_by_id(new)
    return {j: before[cell_id] for cell_id, j in after.items() if cell_id in before}


def _indexes_by_id(cells: Sequence[Cell]) -> dict[str, int]:
    if all(cell.id == str(index) for index, cell in enumerate(cells)):
        return {}  # nbstripout numbers the cells afresh, so these ids tell only the position
    uses = Counter(cell.id for cell in cells)
    return {cell.id: index for index, cell in enumerate(cells) if cell.id and uses[cell.id] == 1}


def _unpaired(
    old: Sequence[Cell], new: Sequence[Cell], pairs: Pairs
) -> tuple[list[int], list[int]]:
    kept = set(pairs.values())
    olds = [i for i in range(len(old)) if i not in kept]
    return olds, [j for j in range(len(new)) if j not in pairs]


def _by_source(old: Sequence[Cell], new: Sequence[Cell], pairs: Pairs) -> Pairs:
    """Cells with the same source: first the runs that kept their order, then those that moved."""
    olds, news = _unpaired(old, new, pairs)
    staying = equal_items([old[i].source for i in olds], [new[j].source for j in news])
    found = {news[b]: olds[a] for a, b in staying}
    olds, news = _unpaired(old, new, pairs | found)
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for i in olds:
        waiting[old[i].source].append(i)
    for j in news:
        if new[j].source.strip() and (same := waiting[new[j].source]):
            found[j] = same.popleft()
    return found


def _by_similarity(old: Sequence[Cell], new: Sequence[Cell], pairs: Pairs) -> Pairs:
    found: Pairs = {}
    for olds, news in _gaps(len(old), len(new), pairs):
        if len(olds) == len(news) == 1 and old[olds[0]].kind == new[news[0]].kind:
            found[news[0]] = olds[0]
            continue
        old_words, new_words = [_words(old[i]) for i in olds], [_words(new[j]) for j in news]
        candidates = [
            (-likeness, abs(a - b), olds[a], news[b])
            for b, words in enumerate(new_words)
            for a in range(max(0, b - _NEARBY), min(len(olds), b + _NEARBY))
            if (likeness := _likeness(old_words[a], words)) >= _SIMILAR
        ]
        taken = set()
        for _, _, i, j in sorted(candidates):
            if i not in taken and j not in found:
                found[j] = i
                taken.add(i)
    return found


def _words(cell: Cell) -> set[str]:
    return set(re.findall(r"\w+|[^\w\s]", cell.source))


def _likeness(first: set[str], second: set[str]) -> float:
    return len(first & second) / (len(first | second) or 1)


def _gaps(old_count: int, new_count: int, pairs: Pairs) -> Iterator[tuple[list[int], list[int]]]:
    """The unpaired cells of both sides, between each two pairs that kept their order."""
    kept, last_i, last_j = set(pairs.values()), -1, -1
    for j, i in [*_in_order(pairs).items(), (new_count, old_count)]:
        olds = [k for k in range(last_i + 1, i) if k not in kept]
        news = [k for k in range(last_j + 1, j) if k not in pairs]
        if olds and news:
            yield olds, news
        last_i, last_j = i, j


def _in_order(pairs: Pairs) -> Pairs:
    """The pairs that did not move, in order."""
    return {j: i for i, j in longest_in_order((i, j) for j, i in pairs.items())}
