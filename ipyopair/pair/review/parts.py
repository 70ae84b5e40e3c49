"""A diff with line numbers, cut into parts that fit a model's window. No line is left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ipyopair.core.text import estimate_tokens
from ipyopair.pair.review.changes import FileDiff, Row

_GUTTER = 5


@dataclass
class Part:
    diffs: list[FileDiff] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    tokens: int = 0

    def add(self, diff: FileDiff, rows: Sequence[Row]) -> None:
        if not self.diffs or self.diffs[-1] is not diff:
            self.diffs.append(diff)
        self.rows += rows
        self.tokens += _tokens(rows)


def split(diffs: Sequence[FileDiff], budget: int, share_values: bool) -> list[Part]:
    """Cuts fall between files where they can, else between hunks or cells, else between lines."""
    parts = [Part()]
    for diff in diffs:
        rows = [piece for row in diff.rows for piece in _numbered(row, budget, share_values)]
        for headings, run in _runs(rows, budget):
            if parts[-1].rows and parts[-1].tokens + _tokens(run) > budget:
                parts.append(Part())
                parts[-1].add(diff, [Row(f"{row.text[:300]} (continued)") for row in headings])
            parts[-1].add(diff, run)
    return parts


def _tokens(rows: Sequence[Row]) -> int:
    return sum(estimate_tokens(row.text) for row in rows)


def _numbered(row: Row, budget: int, share_values: bool) -> Iterator[Row]:
    """The row as the model gets it: behind its number, and in pieces if it is very long."""
    if not share_values and row.safe is not None:
        if not row.safe:
            return
        row = Row(row.safe, row.line)
    if row.text.startswith(("diff ", "@@ ")):
        yield row
        return
    gutter = f"{row.line or '':>{_GUTTER - 1}} "
    yield Row(gutter + row.text[:budget], row.line, row.safe and gutter + row.safe)
    for start in range(budget, len(row.text), budget):
        yield Row(f"{gutter}↪{row.text[start : start + budget]}", row.line, row.safe and "")


def _runs(rows: list[Row], budget: int) -> Iterator[tuple[list[Row], list[Row]]]:
    """Rows that stay together, each run with the headings to repeat if a part starts with it."""
    if _tokens(rows) <= budget:
        yield [], rows
        return
    starts = [index for index, row in enumerate(rows) if row.text.startswith("@@ ")][1:]
    for start, end in zip([0, *starts], [*starts, len(rows)], strict=True):
        title = rows[:1] if start else []
        if _tokens(rows[start:end]) <= budget:
            yield title, rows[start:end]
            continue
        headings = list(title)
        for row in rows[start:end]:
            yield list(headings), [row]
            if row.text.startswith(("diff ", "@@ ")):
                headings.append(row)
