"""Whether a merge went wrong, from the keys of its two sides, or of one side and the result."""

from collections.abc import Iterator
from typing import Any

from ipyopair.notebook.checks.keys import Keys

Verdict = tuple[str, str]  # the message, with a gap for the keys, and the fix

MULTIPLIED = (
    "This merge multiplied rows: values of {} repeat on both sides.",
    "Make the key unique on one side (drop duplicates, aggregate, or add a key column), "
    'or say that it is meant with `validate="m:m"`.',
)
UNMATCHED = (
    "This merge matched nothing: the two sides share no value of {}.",
    "Compare the keys' types, case and spaces on both sides.",
)


def of_sides(left: Keys, right: Keys, rows: int | None, how: str) -> Verdict | None:
    small, large = sorted((left, right), key=lambda side: side.size)
    if not small.size:
        return None
    if rows == 0 and how == "inner":
        return UNMATCHED
    if large.is_whole and not small.counts.keys() & large.counts.keys():
        return UNMATCHED
    # Where each key is unique on one side or the other, no join gives more rows than this.
    if rows and rows > small.size + large.size:
        return MULTIPLIED
    if not large.is_whole and rows is not None and rows <= large.size:
        return None  # nothing grew, so a search is not worth its time
    repeated = _repeated(small.repeated())
    counts = large.among(repeated).counts if repeated else {}
    return MULTIPLIED if any(counts.get(key, 0) > 1 for key in repeated) else None


def of_result(joined: Keys, known: Keys) -> Verdict | None:
    both_whole = joined.is_whole and known.is_whole
    if not joined.size or (both_whole and not joined.counts.keys() & known.counts.keys()):
        return UNMATCHED if known.size else None
    # A key that the other side had once occurs as often as on the known side, if that is exact.
    known = known.repeated()
    repeated = _repeated(known) if known.is_whole else {}
    counts = joined.among(repeated).counts if repeated else {}
    return MULTIPLIED if any(counts.get(key, 0) > n for key, n in repeated.items()) else None


def _repeated(side: Keys) -> dict[tuple[Any, ...], int]:
    return {key: count for key, count in side.counts.items() if count > 1}


def possible_keys(result: list[Any], right: list[Any]) -> Iterator[list[Any]]:
    """What a merge on shared columns may have used, fewest first.

    Its result has the left side's columns, and then those of the right side that are not keys.
    """
    for added in range(min(len(right), len(result)) - 1, 0, -1):
        keys = [name for name in right if name not in result[-added:]]
        if [name for name in right if name not in keys] == result[-added:]:
            yield keys


def pairs_every_row(joined: Keys, known: Keys, merged: list[Any]) -> bool:
    """Whether, for a key that repeats, each row of the lost side met each row of the known one.

    That fails where the merge had further keys than these. `merged` is the known side's columns.
    """
    key, times = next(iter(_repeated(known.repeated()).items()))
    others = [name for name in joined.frame.columns if name not in merged]
    rows = Keys(joined.frame, joined.columns + others).among([key])
    counts = (count for row, count in rows.counts.items() if row[: len(key)] == key)
    return rows.is_whole and all(count % times == 0 for count in counts)
