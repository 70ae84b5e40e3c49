"""Differences between two texts, line by line, in time that grows with their length."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from ipyopair.core.secrets import PLACEHOLDER, find_secrets, redact

CONTEXT = 3
_LARGEST_SEARCH = 250_000  # old lines times new lines; difflib's time grows at least as fast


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
    before, after = ([line.removesuffix("\n") for line in split_lines(text)] for text in (old, new))
    shown_before, shown_after = (text.split("\n") for text in shown)
    lines: list[Line] = []
    i = j = 0
    for next_i, next_j in [*equal_lines(before, after), (len(before), len(after))]:
        lines += (Line("-", k + 1, j + 1, shown_before[k]) for k in range(i, next_i))
        lines += (Line("+", next_i + 1, k + 1, shown_after[k]) for k in range(j, next_j))
        if next_i < len(before):
            lines.append(Line(" ", next_i + 1, next_j + 1, shown_before[next_i]))
        i, j = next_i + 1, next_j + 1
    if old != new and before == after:  # only the end of the last line differs
        lines[-1:] = [lines[-1]._replace(sign=sign) for sign in "-+"]
    return list(_around_changes(lines, context))


def split_lines(text: str) -> list[str]:
    """The lines with their ends. Unlike `str.splitlines`, only a line feed ends one."""
    *ended, rest = text.split("\n")
    return [line + "\n" for line in ended] + ([rest] if rest else [])


def equal_lines(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The positions of the lines that stay, in order."""
    pairs: list[tuple[int, int]] = []
    i = j = 0
    for next_i, next_j in [*_anchors(old, new), (len(old), len(new))]:
        pairs += ((i + a, j + b) for a, b in _equal_between(old[i:next_i], new[j:next_j]))
        pairs.append((next_i, next_j))
        i, j = next_i + 1, next_j + 1
    return pairs[:-1]


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run, in order on both sides, of lines that occur once on each."""
    in_old, in_new = Counter(old), Counter(new)
    positions = {line: j for j, line in enumerate(new) if in_new[line] == in_old[line] == 1}
    ends: list[tuple[int, int]] = []  # the last pair of the best run of each length
    previous: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in ((i, positions[line]) for i, line in enumerate(old) if line in positions):
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        previous[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    run = ends[-1:]
    while run and (earlier := previous[run[-1]]):
        run.append(earlier)
    return run[::-1]


def _equal_between(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    shortest, head, tail = min(len(old), len(new)), 0, 0
    while head < shortest and old[head] == new[head]:
        head += 1
    while head + tail < shortest and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    yield from ((k, k) for k in range(head))
    middles = old[head : len(old) - tail], new[head : len(new) - tail]
    if 0 < len(middles[0]) * len(middles[1]) <= _LARGEST_SEARCH:
        for i, j, size in SequenceMatcher(None, *middles).get_matching_blocks():
            yield from ((head + i + k, head + j + k) for k in range(size))
    yield from ((len(old) - k, len(new) - k) for k in range(tail, 0, -1))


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
