"""Differences between two texts, line by line, in time that grows with their length."""

from collections.abc import Iterator
from typing import NamedTuple

from ipyopair.core.align import equal_items
from ipyopair.core.secrets import PLACEHOLDER, find_secrets, redact

CONTEXT = 3


class Line(NamedTuple):
    """A line of a diff. `old` and `new` count from 1; on the side that lacks it, the next line."""

    sign: str
    old: int
    new: int
    text: str


Hunk = list[Line]


def unified_diff(old: str, new: str, name: str = "") -> str:
    """The diff for a person to approve.

    Only secrets that the old text holds are hidden: whoever wrote the new text could otherwise
    hide any of it by making it look like one.
    """
    shown = new
    for secret in {old[start:end] for start, end, _ in find_secrets(old)}:
        shown = shown.replace(secret, PLACEHOLDER + "\n" * secret.count("\n"))
    found = hunks(old, new, (redact(old), shown))
    if not found:
        return ""
    lines = [f"--- {name}", f"+++ {name}"] if name else []
    for hunk in found:
        lines += [hunk_header(hunk), *(line.sign + line.text for line in hunk)]
    if old and new and old.endswith("\n") != new.endswith("\n"):
        verb = "gains" if new.endswith("\n") else "loses"
        lines.append(f"\\ The last line {verb} its line end")
    return "\n".join(lines) + "\n"


def hunk_header(hunk: Hunk) -> str:
    old_count = sum(line.sign != "+" for line in hunk)
    new_count = sum(line.sign != "-" for line in hunk)
    old, new = hunk[0].old - (not old_count), hunk[0].new - (not new_count)
    return f"@@ -{old},{old_count} +{new},{new_count} @@"


def hunks(old: str, new: str, shown: tuple[str, str], context: int = CONTEXT) -> list[Hunk]:
    """The changes from old to new, in the words of `shown`: the same lines, with parts hidden."""
    before, after = split_lines(old), split_lines(new)
    shown_before, shown_after = (text.split("\n") for text in shown)
    lines: list[Line] = []
    i = j = 0
    for next_i, next_j in [*equal_items(before, after), (len(before), len(after))]:
        lines += (Line("-", k + 1, j + 1, shown_before[k]) for k in range(i, next_i))
        lines += (Line("+", next_i + 1, k + 1, shown_after[k]) for k in range(j, next_j))
        if next_i < len(before):
            lines.append(Line(" ", next_i + 1, next_j + 1, shown_before[next_i]))
        i, j = next_i + 1, next_j + 1
    if old != new and before == after:  # only the end of the last line differs
        lines[-1:] = [lines[-1]._replace(sign=sign) for sign in "-+"]
    return list(_around_changes(lines, context))


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, only a line feed ends a line."""
    return text.removesuffix("\n").split("\n") if text else []


def _around_changes(lines: list[Line], context: int) -> Iterator[Hunk]:
    start = end = 0
    for index in (index for index, line in enumerate(lines) if line.sign != " "):
        if index - context > end:
            if end:
                yield lines[start:end]
            start = index - context
        end = index + context + 1
    if end:
        yield lines[start:end]
