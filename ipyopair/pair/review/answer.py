"""Reading a model's review, in whatever form it came: our JSON, its own, a list or prose."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ipyopair.core.cells import Finding, Report, Severity
from ipyopair.core.messages import Json
from ipyopair.pair.review.changes import FileDiff
from ipyopair.pair.review.places import placed
from ipyopair.pair.review.verdict import is_all_clear

Reading = tuple[list[Json], str]  # an entry for each finding, and the summary

_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("high", "critical", "blocker", "severe", "major", "error"), "high"),
    **dict.fromkeys(("medium", "moderate", "warning"), "medium"),
    **dict.fromkeys(("low", "minor", "nit", "info"), "low"),
}
_LIST_KEYS = ("findings", "issues", "problems", "comments", "bugs", "errors", "warnings")
_MESSAGE_KEYS = (
    *("title", "message", "description", "issue", "problem", "comment", "text", "body"),
    *("detail", "details", "reason", "explanation", "summary"),
)
_MOST_TRIES = 200  # of JSON at a bracket; each may read to the end of the answer
_FENCED = re.compile(r"(?:Here[^\n]*:\s*)?```(?:json)?\n(.*)```", re.S | re.I)
# A finding that is no valid JSON, mostly for a bare quote or backslash in its message.
_FAULTY_FINDING = re.compile(
    r'\{(?=[^{}]{0,5000}?"severity")(?:[^{}]|\{[^{}]{0,200}+\}){1,5000}+\}'
)
_FIELD = re.compile(r'"(\w+)"\s*:\s*(?:"(.*?)"(?=\s*(?:,\s*"\w+"\s*:|,?\s*\}$))|(\d+))', re.S)
_GRADE = re.compile(r'(?<!\\)"severity"\s*:')
_BULLET = re.compile(r"(?:[-*+•|]|\d+[.)]) +")
_SEVERITY = "|".join(_SEVERITIES)
_LEADING_SEVERITY = re.compile(
    rf"[-*#|•\d.)\s]*[\[(]?(?:severity:? ?)?({_SEVERITY})(?:\]|\*\*|\)|:| [-–—|·])"
    r"[]*:\s–—|·-]*(\S.*)",
    re.I,
)
_INNER_SEVERITY = re.compile(rf"(?:[\[(|]|\*\*|severity\W+) ?({_SEVERITY})\b(?! \w)", re.I)
_PLACE = re.compile(r"\b(?:cell|line) #?\d|\.\w{1,5}:\d", re.I)


def read_answer(answer: str, diffs: Sequence[FileDiff]) -> Report:
    """An answer that neither lists findings nor plainly says that there are none is a finding."""
    # Some templates open the model's thinking themselves, so that only its end shows.
    answer = re.split(r"(?m)^</think>|</think>$", answer.replace("\r\n", "\n"))[-1].strip()
    entries, summary = _as_asked(answer) or _as_own_json(answer) or _as_prose(answer)
    return Report([placed(_finding(entry), entry, diffs) for entry in entries], summary)


def _as_asked(answer: str) -> Reading | None:
    """Objects with "findings" anywhere in the answer, and those left of one that was cut off."""
    objects = list(_json_objects(answer))
    for one in objects:
        if isinstance(only := one.get("findings"), dict) and "severity" in only:
            one["findings"] = [only]
    reports = [one for one in objects if isinstance(one.get("findings"), list)]
    if not reports and _whole_json(answer) is not None:
        return None
    loose = [one for one in objects if "severity" in one and one not in reports]
    if not (reports or loose):
        return None
    listed = [entry for report in reports for entry in report["findings"]]
    entries, summary = (
        _entries(listed + loose),
        str(reports[-1].get("summary") or "") if reports else "",
    )
    if len(_GRADE.findall(answer)) > len(listed + loose):
        entries.append({"message": f"Part of the review could not be read. In full:\n{answer}"})
    preamble = re.split(r"```|\{", answer, maxsplit=1)[0].strip()
    return entries, summary if preamble.endswith(":") else f"{preamble}\n\n{summary}".strip()


def _json_objects(answer: str) -> Iterator[Json]:
    decoder, position = json.JSONDecoder(strict=False), 0
    for _ in range(_MOST_TRIES):
        if (start := answer.find("{", position)) < 0:
            return
        position = start + 1
        try:
            value, position = decoder.raw_decode(answer, start)
        except ValueError, RecursionError:
            if not (faulty := _FAULTY_FINDING.match(answer, start)) or '"findings"' in faulty[0]:
                continue
            value = {key: text or number for key, text, number in _FIELD.findall(faulty[0])}
            position = faulty.end()
        yield value


def _whole_json(answer: str) -> Any:
    """The answer's value if it is JSON and nothing else: prose may quote JSON from the diff."""
    fenced = _FENCED.fullmatch(answer)
    with suppress(ValueError, RecursionError):
        return json.loads(fenced[1] if fenced else answer, strict=False)
    return None


def _as_own_json(answer: str) -> Reading | None:
    value = _whole_json(answer)
    while isinstance(value, dict) and [type(inner) for inner in value.values()] == [dict]:
        (value,) = value.values()  # as in {"review": {...}}
    if isinstance(value, list):
        return _entries(value), ""
    if not isinstance(value, dict):
        return None
    report = _with_lower_keys(value)
    summary = str(report.get("summary") or "")
    if lists := [report[key] for key in _LIST_KEYS if isinstance(report.get(key), list)]:
        return _entries([entry for listed in lists for entry in listed]), summary
    said = "\n".join(_in_words(key, inner) for key, inner in report.items())
    is_graded = str(report.get("severity")).lower() in _SEVERITIES
    return ([], summary) if is_all_clear(said) and not is_graded else ([report], "")


def _in_words(key: str, value: object) -> str:
    """{"ok": true} says "ok", and {"issues": 0} says "no issues"."""
    if value and isinstance(value, str):
        return value
    return key if value else f"no {key}"


def _with_lower_keys(entry: Json) -> Json:
    return {key.lower(): value for key, value in entry.items()}


def _entries(listed: list[Any]) -> list[Json]:
    return [
        _with_lower_keys(entry) if isinstance(entry, dict) else {"message": entry}
        for entry in listed
        if entry and not (isinstance(entry, str) and is_all_clear(entry))
    ]


def _as_prose(answer: str) -> Reading:
    """Lines with a severity are findings; failing those, list items with a place; else all is."""
    items = re.split(r"\n(?![ \t]+\S)", answer)  # each with its indented lines
    graded = {item: entry for item in items if (entry := _graded(item))}
    faults = {item: entry for item, entry in graded.items() if not is_all_clear(entry["message"])}
    said = (graded[item]["message"] if item in graded else item for item in items)
    if not faults and is_all_clear("\n".join(said)):
        return [], answer
    for item in items:
        bullet = _BULLET.match(item)
        if bullet and item not in graded and _PLACE.search(item) and not is_all_clear(item):
            faults[item] = {"message": item[bullet.end() :]}
    if not faults:
        return [{"message": answer}], ""
    rest = "\n".join(item for item in items if item not in faults)
    return [faults[item] for item in items if item in faults], rest.strip()


def _graded(item: str) -> Json | None:
    first, *more = (line.strip() for line in item.split("\n"))
    if leading := _LEADING_SEVERITY.fullmatch(first):
        return {"severity": leading[1], "message": "\n".join([leading[2].rstrip("| "), *more])}
    if (start := _BULLET.match(first)) and (inner := _INNER_SEVERITY.search(item)):
        return {
            "severity": inner[1],
            "message": "\n".join([first[start.end() :].rstrip("| "), *more]),
        }
    return None


def _finding(entry: Json) -> Finding:
    grade = entry.get("severity") or entry.get("level") or entry.get("priority")
    severity = _SEVERITIES.get(str(grade).strip().lower(), "medium")
    said = [str(entry[key]) for key in _MESSAGE_KEYS if entry.get(key)]
    message = "\n".join(said) or json.dumps(entry, ensure_ascii=False)
    fix = str(entry.get("fix") or entry.get("suggestion") or entry.get("recommendation") or "")
    return Finding("review", severity, message, fix)
