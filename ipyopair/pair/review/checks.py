"""What the checks find in a change: only what it touches or causes."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ipyopair.core.cells import Finding
from ipyopair.core.secrets import find_secrets
from ipyopair.notebook.checks import check_cells
from ipyopair.notebook.diff import CellChange
from ipyopair.notebook.read import Notebook
from ipyopair.pair.review.changes import FileDiff
from ipyopair.project.textdiff import Hunk

_SILENCED = re.compile(r"opair:\s*ignore\[[^]]*\bsecret\b")


def check_change(diff: FileDiff) -> list[Finding]:
    if diff.skipped:  # a review that could not look must not pass for a clean one
        return [Finding("unreviewed", "low", diff.skipped, file=diff.name)]
    if diff.damage:
        problem, _, fix = diff.damage.partition("\n")
        return [Finding("notebook", "high", problem, fix, diff.name)]
    if any(change.matters for change in diff.cells):
        return _in_notebook(diff)
    hunks = diff.patch.hunks if diff.patch and not diff.cells else []
    return [found for hunk in hunks for found in _added_secrets(hunk, diff.name)]


def _in_notebook(diff: FileDiff) -> list[Finding]:
    if not (found := _check(diff.after, diff.name)):
        return []
    new_numbers = {change.old_number: change.new_number for change in diff.cells}
    earlier = {
        _identity(replace(finding, cell=new_numbers.get(finding.cell or 0)))
        for finding in _check(diff.before, diff.name)
    }
    changes = {change.new_number: change for change in diff.cells}
    return [
        finding
        for finding in found
        if _identity(finding) not in earlier or _is_touched(finding, changes.get(finding.cell or 0))
    ]


def _check(notebook: Notebook, name: str) -> list[Finding]:
    # No folder: the files on disk may be of another version than the one under review.
    found = check_cells(notebook.cells, name)
    return [one for one in found if notebook.language == "python" or one.source == "secret"]


def _identity(finding: Finding) -> tuple[str, int | None, str]:
    """What stays the same when cells are renumbered."""
    return finding.source, finding.cell, re.sub(r"\b\d+\b", "", finding.message)


def _is_touched(finding: Finding, change: CellChange | None) -> bool:
    if not (change and change.old and change.new):
        return False
    if not finding.line:
        return change.matters
    line = change.new.source.split("\n")[finding.line - 1 : finding.line]
    return not set(line) <= set(change.old.source.split("\n"))


def _added_secrets(hunk: Hunk, name: str) -> Iterator[Finding]:
    lines = [line for line in hunk if line.sign != "-"]
    text = "\n".join(line.text for line in lines)
    index = position = 0
    for start, _, kind in find_secrets(text, repeats=False):
        index, position = index + text.count("\n", position, start), start
        if lines[index].sign == "+" and not _SILENCED.search(lines[index].text):
            fix = "Read it from the environment, and replace it if it was ever shared."
            message = f"This line holds a credential ({kind})."
            yield Finding("secret", "high", message, fix, name, line=lines[index].new)
