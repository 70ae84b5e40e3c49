"""Which lines or cells of one version stay in the next, in time that grows with their number."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

Match = tuple[int, int]  # a position in the old version, and one in the new

_LARGEST_SEARCH = 250_000  # old items times new items; difflib's time grows at least as fast


def equal_items(old: Sequence[str], new: Sequence[str]) -> list[Match]:
    """The positions of the items that stay, in order."""
    matches: list[Match] = []
    i = j = 0
    for next_i, next_j in [*longest_in_order(_unique(old, new)), (len(old), len(new))]:
        if i < next_i and j < next_j:
            matches += ((i + a, j + b) for a, b in _equal_between(old[i:next_i], new[j:next_j]))
        matches.append((next_i, next_j))
        i, j = next_i + 1, next_j + 1
    return matches[:-1]


def longest_in_order(matches: Iterable[Match]) -> list[Match]:
    """The most matches that have the same order on both sides."""
    ends: list[Match] = []  # the last match of the best run of each length
    previous: dict[Match, Match | None] = {}
    for match in sorted(matches):
        length = bisect_left(ends, match[1], key=lambda end: end[1])
        previous[match] = ends[length - 1] if length else None
        ends[length : length + 1] = [match]
    run = ends[-1:]
    while run and (earlier := previous[run[-1]]):
        run.append(earlier)
    return run[::-1]


def _unique(old: Sequence[str], new: Sequence[str]) -> list[Match]:
    """The items that occur once on each side."""
    in_old, in_new = Counter(old), Counter(new)
    positions = {item: j for j, item in enumerate(new) if in_new[item] == in_old[item] == 1}
    return [(i, positions[item]) for i, item in enumerate(old) if item in positions]


def _equal_between(old: Sequence[str], new: Sequence[str]) -> Iterator[Match]:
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
