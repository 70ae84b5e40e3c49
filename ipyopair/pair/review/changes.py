"""From patches to a diff that people and models can read: notebooks as cells, secrets hidden."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from ipyopair.commands.results import WITHHELD
from ipyopair.core import limits
from ipyopair.core.cells import Cell
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Text, join_texts
from ipyopair.core.secrets import redact
from ipyopair.core.text import plural
from ipyopair.notebook.diff import CellChange, diff_cells
from ipyopair.notebook.outputs import bundle, learn_from, without_base64
from ipyopair.notebook.read import NotANotebook, Notebook, parse_notebook
from ipyopair.project.content import is_data, redact_excerpt
from ipyopair.project.patch import FilePatch
from ipyopair.project.repository import Sides, Unavailable
from ipyopair.project.textdiff import Hunk, hunk_header, hunks

_CELL_CONTEXT = 20  # lines on each side of a change, which is the whole of most cells
_NEIGHBOUR_LINES = 15
_LONGEST_HEADER = 100_000  # bytes
_UNMERGED = "* Unmerged path "


class Row(NamedTuple):
    """A line of the diff. `line` is its number after the change; `safe` its form with no values."""

    text: str
    line: int = 0
    safe: str | None = None


@dataclass
class FileDiff:
    """One file's change. Text between files, such as a commit message, has no `patch`.

    `skipped` says why the change cannot be shown, and `damage` why the file is no notebook.
    """

    patch: FilePatch | None
    rows: list[Row] = field(default_factory=list)
    before: Notebook = field(default_factory=lambda: Notebook([]))
    after: Notebook = field(default_factory=lambda: Notebook([]))
    cells: list[CellChange] = field(default_factory=list)
    skipped: str = ""
    damage: str = ""

    @property
    def name(self) -> str:
        return self.patch.name if self.patch else ""

    @property
    def is_reviewable(self) -> bool:
        """Whether it holds a change for a model to judge."""
        if self.patch is None or self.damage:
            return False
        has_sections = any(row.text.startswith("@@ ") for row in self.rows)
        return has_sections or self.patch.status != "modified"

    @property
    def size(self) -> int:
        if self.patch and not (self.patch.is_whole or self.patch.is_notebook):
            return self.patch.size
        return sum(len(row.text.encode("utf-8", "replace")) + 1 for row in self.rows)


def describe(
    items: Iterable[FilePatch | str], sides: Callable[[FilePatch], Sides]
) -> list[FileDiff]:
    """The diff of each item. All of them together must stay within the limit."""
    diffs = [
        _between(item) if isinstance(item, str) else _file(item, sides)
        for item in items
        if not isinstance(item, str) or item.strip()
    ]
    sizes = sorted(((diff.size, diff.name or "messages") for diff in diffs), reverse=True)
    if (total := sum(size for size, _ in sizes)) > limits.DIFF_BYTES:
        largest = ", ".join(f"{name} ({size / 1e6:.1f} MB)" for size, name in sizes[:3])
        raise OpairError(
            f"The diff is {total / 1e6:.1f} MB; the limit is {limits.DIFF_BYTES / 1e6:.0f} MB.\n"
            f"The largest files: {largest}.\nName fewer paths or commits."
        )
    return diffs


def diff_text(diffs: Sequence[FileDiff]) -> Text:
    return rows_text(row for diff in diffs for row in diff.rows)


def rows_text(rows: Iterable[Row]) -> Text:
    return join_texts(Text(row.text, row.safe) for row in rows)


def _between(text: str) -> FileDiff:
    lines = redact(text).strip("\n").split("\n")
    unmerged = [line.removeprefix(_UNMERGED) for line in lines if line.startswith(_UNMERGED)]
    skipped = f"Left out until its conflict is resolved: {', '.join(unmerged)}" if unmerged else ""
    return FileDiff(None, list(map(Row, lines)), skipped=skipped)


def _holds_data(patch: FilePatch) -> bool:
    return not patch.is_notebook and (is_data(patch.name) or is_data(patch.old_name))


def _file(patch: FilePatch, sides: Callable[[FilePatch], Sides]) -> FileDiff:
    diff = FileDiff(patch)
    if not patch.is_notebook:
        _add_lines(diff, patch, _table_header(patch, sides))
    elif patch.old_id or patch.size or patch.is_binary or not patch.is_whole:  # else only renamed
        try:
            _add_cells(diff, patch, sides(patch))
        except Unavailable as error:
            diff.skipped = str(error)
    remark = diff.skipped or diff.damage.partition("\n")[0]
    diff.rows[:0] = [Row(_title(patch)), *([Row(f"# {remark}")] if remark else [])]
    return diff


def _title(patch: FilePatch) -> str:
    word = "from" if patch.status != "modified" else "against"
    origin = f" {word} {patch.old_name}" if patch.old_name != patch.name else ""
    mode = f", mode {patch.old_mode} to {patch.mode}" if patch.old_mode else ""
    binary = ", binary" if patch.is_binary and not patch.is_notebook else ""
    return redact(f"diff {patch.name} ({patch.status}{origin}{mode}{binary})").replace("\n", "\\n")


def _table_header(patch: FilePatch, sides: Callable[[FilePatch], Sides]) -> str:
    if patch.name.lower().endswith((".csv", ".tsv")) and any(h[0].new > 1 for h in patch.hunks):
        with suppress(Unavailable, OpairError):
            start = (sides(patch)[1] or b"")[:_LONGEST_HEADER]
            return start.decode("utf-8-sig", "replace").partition("\n")[0]
    return ""


def _add_lines(diff: FileDiff, patch: FilePatch, header: str) -> None:
    if not patch.is_whole:
        diff.skipped = f"The change to {patch.name} is too large to be shown."
    elif patch.is_binary and not is_data(patch.name) and patch.status != "deleted":
        diff.skipped = f"Git takes {patch.name} for binary. Save it as UTF-8, or add --text."
    for hunk in patch.hunks:
        texts = (line.text.removesuffix("\r").removeprefix("\ufeff") for line in hunk)
        shown = redact_excerpt(without_base64("\n".join(texts)), header).split("\n")
        hidden = [line._replace(text=text) for line, text in zip(hunk, shown, strict=True)]
        diff.rows += [Row(hunk_header(hunk)), *_rows(hidden)]
    if diff.rows and _holds_data(patch):
        first, *rest = diff.rows
        diff.rows = [first._replace(safe=f"# a data file {WITHHELD}")]
        diff.rows += (row._replace(safe="") for row in rest)


def _rows(hunk: Hunk) -> Iterator[Row]:
    """Git ends lines only at line feeds, but a lone carriage return ends one for Python too."""
    for sign, _, number, text in hunk:
        yield from (Row(sign + piece, 0 if sign == "-" else number) for piece in text.split("\r"))


def _add_cells(diff: FileDiff, patch: FilePatch, sides: Sides) -> None:
    old, new = sides
    try:
        diff.after = diff.after if new is None else parse_notebook(new, patch.name)
    except NotANotebook as error:
        diff.damage = str(error)
        return
    try:
        diff.before = diff.before if old is None else parse_notebook(old, patch.old_name)
    except NotANotebook:
        diff.rows.append(Row("# the earlier version is no readable notebook"))
    learn_from(diff.before.cells)
    learn_from(diff.after.cells)
    diff.cells = diff_cells(diff.before.cells, diff.after.cells)
    _drop_pictures([*diff.before.cells, *diff.after.cells])
    neighbours = _neighbours(diff.cells)
    for index, change in enumerate(diff.cells):
        if change.matters or index in neighbours:
            diff.rows += _cell_rows(change)
    if not diff.rows and patch.status == "modified":
        diff.rows.append(Row("# only execution counts, metadata, timings or redrawn pictures"))


def _drop_pictures(cells: Iterable[Cell]) -> None:
    """The cells are kept for the checks; with their plots, many notebooks would fill memory."""
    for data in (bundle(output) for cell in cells for output in cell.outputs):
        data.update({media: "" for media in data if media.startswith("image/")})


def _neighbours(changes: Sequence[CellChange]) -> set[int]:
    """The code cells next to each piece of code that changed."""
    code = [i for i, change in enumerate(changes) if _cell_of(change).kind == "code"]
    changed = [k for k, i in enumerate(code) if changes[i].source_changed or changes[i].moved]
    return {code[near] for k in changed for near in (k - 1, k + 1) if 0 <= near < len(code)}


def _cell_of(change: CellChange) -> Cell:
    cell = change.new or change.old
    assert cell
    return cell


def _cell_rows(change: CellChange) -> Iterator[Row]:
    yield Row(f"@@ {_cell_title(change)} @@")
    old, new = (cell.source if cell else "" for cell in (change.old, change.new))
    shown = redact(without_base64(old)), redact(without_base64(new))
    if old != new:
        for index, hunk in enumerate(hunks(old, new, shown, _CELL_CONTEXT)):
            yield from [Row(" …")] if index or hunk[0].new > 1 else []
            yield from _rows(hunk)
    elif new:
        lines = shown[1].split("\n")
        yield from (Row(f" {text}", n) for n, text in enumerate(lines[:_NEIGHBOUR_LINES], 1))
        if len(lines) > _NEIGHBOUR_LINES:
            yield Row(f" … {plural(len(lines) - _NEIGHBOUR_LINES, 'more unchanged line')}")
    for output in change.outputs:
        yield Row(f"! {output.text}", 0, output.without_values and f"! {output.without_values}")


def _cell_title(change: CellChange) -> str:
    old, new = change.old, change.new
    if new is None:
        return f"deleted cell, which was number {change.old_number} ({_cell_of(change).kind})"
    facts = [new.kind]
    if old is None:
        facts.append("added")
    else:
        facts += [f"was {old.kind}"] if old.kind != new.kind else []
        facts += [f"moved from number {change.old_number}"] if change.moved else []
        facts.append("source unchanged" if old.source == new.source else "edited")
    return f"cell {change.new_number} ({', '.join(facts)})"
