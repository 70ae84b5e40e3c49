"""Checking the place that a model gives for a finding against the change."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ipyopair.core.cells import Finding
from ipyopair.core.messages import Json
from ipyopair.pair.review.changes import FileDiff

_PLACE_KEYS = ("file", "path", "filename", "location", "place")


def placed(finding: Finding, entry: Json, diffs: Sequence[FileDiff]) -> Finding:
    """The finding with as much of its place as exists in the change."""
    named = next((str(entry[key]) for key in _PLACE_KEYS if entry.get(key)), "")
    words = named or finding.message
    if (diff := _file_named(words, diffs, guess=not named)) is None:
        return replace(finding, message=f"{finding.message} ({named})") if named else finding
    finding = replace(finding, file=diff.name)
    cell = _number(entry.get("cell"), words, r"\bcell #?")
    line = _number(entry.get("line"), words, r"(?:\bline |\.\w{1,5}:)")
    if not diff.cells:
        last = max((row.line for row in diff.rows), default=0)
        return replace(finding, line=line if 0 < line <= last else None)
    if not 0 < cell <= len(diff.after.cells):
        return finding
    there = diff.after.cells[cell - 1]
    exists = 0 < line <= len(there.source.splitlines())
    return replace(finding, cell=cell, cell_id=there.id, line=line if exists else None)


def _file_named(words: str, diffs: Sequence[FileDiff], *, guess: bool) -> FileDiff | None:
    """The file whose path, or else whose name, the words hold. With `guess`, or the only one."""
    files = sorted((diff for diff in diffs if diff.patch), key=lambda diff: -len(diff.name))
    for spell in (lambda name: name, lambda name: name.rpartition("/")[2]):
        for diff in files:
            path = rf"(?<![\w/-])(?:[ab.]/|/\S*/)?{re.escape(spell(diff.name))}(?!\w)"
            if re.search(path, words):
                return diff
    if ending_so := [diff for diff in files if diff.name.endswith(f"/{words}")]:
        return ending_so[0]
    return files[0] if guess and len(files) == 1 else None


def _number(given: object, words: str, lead: str) -> int:
    """The number that was given, else the one after `lead` in the words, else 0."""
    if given is None:
        found = re.search(lead + r"(\d{1,9})", words, re.I)
    else:
        found = re.match(r"[A-Za-z #]*(\d{1,9})", str(given))
    return int(found[1]) if found else 0
