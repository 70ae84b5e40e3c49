"""Answers to the everyday questions about a variable, got without running anyone's code."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from ipyopair.commands.results import WITHHELD
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Text
from ipyopair.core.text import did_you_mean, plural
from ipyopair.kernel import kinds
from ipyopair.kernel.kinds import Kind
from ipyopair.kernel.preview import entries, label, preview, shape_of
from ipyopair.kernel.summaries import public_attributes, summary
from ipyopair.kernel.tables import Incomparable, Table, table_of

_GLANCE_ROWS = 5
_GLANCE_COLUMNS = 20
_GLANCE_CELLS = 1_000_000  # looked at for nulls; beyond that the count comes from a sample
_GLANCE_HEIGHT = 200_000
_COLUMNS = 40  # answered for at once, unless the caller names more
_OVERVIEW_CELLS = 5_000_000  # beyond that, counting values waits until it is asked for
_COLUMN_CELLS = 5000  # even a short column takes as long as this many
_OVERVIEW_TOP = 5
_TEXT_CHARACTERS = 4000


@dataclass(frozen=True)
class _View:
    """The part of a table that a question is about."""

    table: Table
    name: str
    columns: list[int]
    named: bool  # the caller chose the columns
    start: int
    count: int

    def heading(self, column: int) -> str:
        return label(self.key(column))

    def key(self, column: int) -> Any:
        """A column's name, or the variable's where the column has none."""
        key = self.table.names[column]
        return self.name if key is None or (type(key) is str and not key) else key


def glance(name: str, value: Any) -> Text:
    """The summary with a few rows and the null counts, at a cost that no size can raise."""
    lines: list[str] = []
    with suppress(Exception):  # the summary alone is still worth sending
        if (table := _as_table(value)) is None:
            lines += _contents(name, value, 0, 3 * _GLANCE_ROWS, _TEXT_CHARACTERS // 4)
        elif columns := list(range(min(len(table.names), _GLANCE_COLUMNS))):
            view = _View(table, name, columns, False, 0, _GLANCE_ROWS)
            lines += _rows(view)
            lines += _nulls(view, min(_GLANCE_HEIGHT, _GLANCE_CELLS // len(columns)))
            lines += _coverage(view)
    return _with_summary(summary(name, value, columns=100), lines)


def answer(
    name: str, value: Any, question: str, columns: Sequence[str], start: int, count: int
) -> Text:
    head = summary(name, value, columns=500 if question == "overview" else 0)
    if (table := _as_table(value)) is None:
        if question not in ("overview", "rows"):
            raise OpairError(
                f"{name} is no frame, series or array in memory, so it has no {question} here.\n"
                "Ask for the overview, or use run_code."
            )
        return _with_summary(head, list(_contents(name, value, start, count, _TEXT_CHARACTERS)))
    view = _View(table, name, _positions(table, columns), bool(columns), start, count)
    if not view.columns:
        return head
    return _with_summary(head, [*_ANSWERS[question](view), *_coverage(view)])


def _with_summary(head: Text, lines: list[str]) -> Text:
    if not lines:
        return head
    return Text("\n".join([head.text, *lines]), f"{head.without_values or head.text}\n{WITHHELD}")


def _as_table(value: Any) -> Table | None:
    kind = kinds.kind_of(value)
    if kind is Kind.XARRAY and kinds.base_of(value).__name__ == "DataArray":
        variable = kinds.plain(value).variable
        return table_of(variable.values) if variable._in_memory else None
    if kind is Kind.TENSOR:
        with suppress(TypeError, RuntimeError):  # on another device, or of a type NumPy lacks
            return table_of(kinds.plain(value).detach().numpy())
    return table_of(value)


def _positions(table: Table, wanted: Sequence[str]) -> list[int]:
    if not wanted:
        return list(range(min(len(table.names), _COLUMNS)))
    known: dict[str, list[int]] = {}  # pandas lets columns share a name
    for at, name in enumerate(table.names):
        known.setdefault(name if type(name) is str else preview(name), []).append(at)
    for name in wanted:
        if name not in known:
            # The name of a series may be a row's label, and so a value.
            hint = did_you_mean(name, known) if len(known) > 1 else ""
            raise OpairError(f"There is no column {name!r}.{hint}\nThe overview lists the columns.")
    return [at for name in dict.fromkeys(wanted) for at in known[name]]


def _span(start: int, count: int, length: int) -> tuple[int, int]:
    first = min(max(0, length + start if start < 0 else start), length)
    return first, min(first + count, length)


def _contents(name: str, value: Any, start: int, count: int, width: int) -> Iterator[str]:
    """What is inside a value that is no table."""
    kind = kinds.kind_of(value)
    if kind in (Kind.SEQUENCE, Kind.SET, Kind.DICT):
        first, stop = _span(start, count, length := shape_of(value)[0])
        base = kinds.base_of(value)
        pairs = base.items(value) if kind is Kind.DICT else enumerate(kinds.items_of(value))
        for key, item in islice(pairs, first, stop):
            yield f"{preview(key)}: {preview(item, key if type(key) is str else name, width=120)}"
        if stop < length:
            yield f"[… {length - stop:,} more]"
    elif type(value) in (str, bytes) and len(value) > 100:
        yield preview(value, name, width=width)
    elif kind in (Kind.OTHER, Kind.ESTIMATOR) and (held := public_attributes(value)):
        yield f"{{{entries(held, _COLUMNS)}}}"


def _coverage(view: _View) -> Iterator[str]:
    if not view.named and len(view.columns) < len(view.table.names):
        yield f"[Only the first {len(view.columns)} of {len(view.table.names):,} columns.]"


def _rows(view: _View) -> Iterator[str]:
    start, stop = _span(view.start, view.count, view.table.height)
    if start == stop:
        yield "No rows there." if view.table.height else "No rows."
        return
    shown = [[preview(each) for each in view.table.labels(start, stop)]]
    for column in view.columns:
        key, cells = view.key(column), view.table.cells(column, start, stop)
        shown.append([preview(cell, key, depth=1) for cell in cells])
    yield f"Rows {start:,} to {stop - 1:,}:"
    yield " | ".join(["(row)", *map(view.heading, view.columns)])
    yield from map(" | ".join, zip(*shown, strict=True))


def _nulls(view: _View, most: int = 0) -> Iterator[str]:
    height = view.table.height
    found, sampled = [], False
    for column in view.columns:
        nulls, seen = view.table.nulls(column, most or height)
        sampled |= seen < height
        if nulls:
            sample = f" in a sample of {seen:,} rows" if seen < height else ""
            found.append(f"{view.heading(column)} {nulls:,}{sample}")
    others = "; none in the others" if len(found) < len(view.columns) else ""
    yield f"Nulls: {', '.join(found)}{others}" if found else "Nulls: none"
    if sampled:
        yield "[Some columns were only sampled for nulls; inspect_variable counts them all.]"


def _statistics(view: _View) -> Iterator[str]:
    yield "Statistics of the columns that hold numbers or times:"
    for column in view.columns:
        if figures := view.table.statistics(column):
            told = ", ".join(f"{name} {_rounded(figure)}" for name, figure in figures.items())
            yield f"{view.heading(column)}: {told}"


def _rounded(figure: object) -> str:
    return str(float(f"{figure:.10g}")) if type(figure) is float else preview(figure)


def _value_counts(view: _View) -> Iterator[str]:
    yield "Commonest values, with their counts:"
    for column in view.columns:
        try:
            distinct, commonest = view.table.counts(column, view.count)
        except Incomparable, NotImplementedError:
            yield f"{view.heading(column)}: holds objects that only run_code can compare"
            continue
        told = ", ".join(f"{preview(each, view.key(column))} ×{n:,}" for each, n in commonest)
        yield f"{view.heading(column)} ({distinct:,} distinct): {told}"


def _duplicates(view: _View) -> Iterator[str]:
    columns = view.columns if view.named else list(range(len(view.table.names)))
    about = ", ".join(map(view.heading, columns)) if view.named else "all columns"
    try:
        repeats = view.table.duplicates(columns)
    except Incomparable, NotImplementedError:
        yield "Duplicates: a column holds objects that only run_code can compare."
    else:
        yield f"Duplicates: {plural(repeats, 'row')} the same as an earlier one in {about}."


def _overview(view: _View) -> Iterator[str]:
    yield from _rows(view)
    yield from _nulls(view)
    yield from _statistics(view)
    if max(view.table.height, _COLUMN_CELLS) * len(view.table.names) > _OVERVIEW_CELLS:
        yield "[It is large, so value_counts and duplicates have to be asked for.]"
    else:
        yield from _value_counts(replace(view, count=_OVERVIEW_TOP))
        yield from _duplicates(view)


_ANSWERS: dict[str, Callable[[_View], Iterator[str]]] = {
    "overview": _overview,
    "rows": _rows,
    "statistics": _statistics,
    "value_counts": _value_counts,
    "nulls": _nulls,
    "duplicates": _duplicates,
}
