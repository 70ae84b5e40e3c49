"""Reading a model's review, in whatever form it came, and checking the places that it names."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ipyopair.core.cells import Finding, Report, Severity
from ipyopair.core.messages import Json
from ipyopair.pair.review.changes import FileDiff

_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("high", "critical", "blocker", "severe", "major", "error"), "high"),
    **dict.fromkeys(("medium", "moderate", "warning"), "medium"),
    **dict.fromkeys(("low", "minor", "nit", "info"), "low"),
}
_MESSAGE_KEYS = ("title", "message", "description", "issue", "problem", "comment", "text")
_MOST_TRIES = 200  # of JSON at a bracket; each may read to the end of the answer
_LISTED = re.compile(
    rf"[-*#\d.)\s]*(?:\[|\*\*|\()?(?:severity:? ?)?({'|'.join(_SEVERITIES)})"
    r"(?:\]|\*\*|\)|:| [-–—|·])[]*:\s–—|·-]*(\S.*)",
    re.I,
)
_ALL_CLEAR = re.compile(
    r"\b(?:no|not (?:find|see) any) (?:\w+ )?(?:issue|problem|finding|bug|concern)s?\b"
    r"|\b(?:looks?|is|are|all) (?:good|fine|correct|ok|clean)\b|\bnothing (?:to \w+|wrong)\b"
    r"|\blgtm\b|^\W*(?:ok|okay|fine|clean)\W*$",
    re.I,
)
_DOUBT = re.compile(
    r"\b(?:but|however|except|although|though|otherwise|apart|besides|other than|should|must"
    r"|bug|wrong|incorrect|leak\w*|fails?|breaks?|not|nothing)\b",
    re.I,
)


def read_answer(answer: str, diffs: Sequence[FileDiff]) -> Report:
    """An answer that neither lists findings nor plainly says that there are none is a finding."""
    entries, summary = _as_json(answer)
    if entries is None:
        entries, summary = _as_prose(answer.strip())
    return Report([_placed(_finding(entry), entry, diffs) for entry in entries], summary)


def _as_json(answer: str) -> tuple[list[Json] | None, str]:
    loose: list[Json] = []  # findings outside a complete report, as in an answer that was cut off
    reports = []
    for value in _json_values(answer):
        if isinstance(value, dict) and isinstance(value.get("findings"), list):
            reports.append(value)
        elif isinstance(value, dict) and "severity" in value:
            loose.append(value)
    if not reports:
        return loose or None, ""
    listed = [entry for report in reports for entry in report["findings"] if entry]
    entries = [entry if isinstance(entry, dict) else {"message": entry} for entry in listed]
    return entries + loose, str(reports[-1].get("summary") or "")


def _json_values(answer: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(strict=False), 0
    for _ in range(_MOST_TRIES):
        if (start := answer.find("{", position)) < 0:
            return
        position = start + 1
        with suppress(ValueError, RecursionError):
            value, position = decoder.raw_decode(answer, start)
            yield value


def _as_prose(answer: str) -> tuple[list[Json], str]:
    entries: list[Json] = []
    rest: list[str] = []
    for line in answer.split("\n"):
        if listed := _LISTED.fullmatch(line):
            entries.append({"severity": listed[1], "message": listed[2]})
        elif entries and line.startswith((" ", "\t")):
            entries[-1]["message"] += "\n" + line.strip()
        else:
            rest.append(line)
    if entries or answer == "[]":
        return entries, "\n".join(rest).strip("\n []")
    if _ALL_CLEAR.search(answer) and not _DOUBT.search(_ALL_CLEAR.sub("", answer)):
        return [], answer
    return [{"message": answer}], ""


def _finding(entry: Json) -> Finding:
    severity = _SEVERITIES.get(str(entry.get("severity")).strip().lower(), "medium")
    said = [str(entry[key]) for key in _MESSAGE_KEYS if entry.get(key)]
    message = "\n".join(said) or json.dumps(entry, ensure_ascii=False)
    return Finding(
        "review", severity, message, str(entry.get("fix") or entry.get("suggestion") or "")
    )


def _placed(finding: Finding, entry: Json, diffs: Sequence[FileDiff]) -> Finding:
    """The finding with as much of its place as exists in the change."""
    named = str(entry.get("file") or entry.get("path") or "")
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
            if re.search(rf"(?<![\w-]){re.escape(spell(diff.name))}(?!\w)", words):
                return diff
    return files[0] if guess and len(files) == 1 else None


def _number(given: object, words: str, lead: str) -> int:
    """The number that was given, else the one after `lead` in the words, else 0."""
    if given is None:
        found = re.search(lead + r"(\d{1,9})", words, re.I)
    else:
        found = re.match(r"[A-Za-z #]*(\d{1,9})", str(given))
    return int(found[1]) if found else 0
