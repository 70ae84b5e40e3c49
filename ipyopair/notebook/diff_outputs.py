"""One line for each output that changed in a way that matters.

What differs on every run does not: execution counts, redrawn pictures, addresses and timings.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from ipyopair.core.messages import Json, Text
from ipyopair.core.secrets import redact
from ipyopair.core.text import one_line, plural
from ipyopair.notebook.outputs import error_line, output_kind, output_text
from ipyopair.notebook.read import joined

_LINES_QUOTED = 3
_QUOTE_LENGTH = 120
_NOISE = re.compile(
    r"(?<= at )0x[0-9a-fA-F]+"
    r"|ipykernel_\d+[/\\]\d+\.py(?::\d+)?|<ipython-input-[\w-]+>(?::\d+)?"
    r"|^(?:CPU times|Wall time): .*|^.* per loop \(mean.*"  # %time and %timeit
    r"|\[[\d:]+<[^\[\]]*?(?:it/s|s/it)|\b\d+s \d+[mµu]?s/step"  # tqdm and Keras
    r"|^\[?\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[.,]\d+(?=\]?[: -]+[A-Z])"  # a log's time stamps
)


def output_changes(old: Sequence[Json], new: Sequence[Json]) -> list[Text]:
    if old == new or not (old or new):
        return []
    if not new:
        return [Text("outputs cleared")]
    before, after = _by_kind(old), _by_kind(new)
    changes = list(_errors(before.pop("error", []), after.pop("error", [])))
    pictures = len(before.pop("picture", [])), len(after.pop("picture", []))
    for kind in dict.fromkeys([*after, *before]):
        for was, now in zip_longest(_texts(before[kind], kind), _texts(after[kind], kind)):
            if was != now and (change := _text_change(kind, was, now)):
                changes.append(change)
    if pictures[0] != pictures[1]:
        changes.append(Text(f"{plural(pictures[1], 'picture')}, before {pictures[0]}"))
    return changes


def _by_kind(outputs: Sequence[Json]) -> dict[str, list[Json]]:
    kinds = defaultdict(list)
    for output in outputs:
        kinds[output_kind(output)].append(output)
    return kinds


def _texts(outputs: list[Json], kind: str) -> list[str]:
    """A stream counts as one output, however the kernel happened to cut it up."""
    texts = list(map(output_text, outputs))
    return ["".join(texts)] if texts and kind != "result" else texts


def _errors(old: list[Json], new: list[Json]) -> Iterator[Text]:
    before, after = ({_steady(error_line(error)): error for error in side} for side in (old, new))
    for label, here, there in (("new error", after, before), ("error gone", before, after)):
        for error in (error for said, error in here.items() if said not in there):
            full = one_line(redact(error_line(error)), 2 * _QUOTE_LENGTH)
            yield Text(f"{label}: {full}", f"{label}: {joined(error.get('ename'))}")


def _text_change(kind: str, old: str | None, new: str | None) -> Text | None:
    before, after = (redact(text or "").splitlines() for text in (old, new))
    gone, came = _differing(before, after)
    if not (gone or came):
        is_shuffled = before != after and sorted(before) == sorted(after)
        return Text(f"{kind} has its lines in another order") if is_shuffled else None
    if new is None:
        return Text(f"{kind} is gone")
    pairs = zip_longest(gone[:_LINES_QUOTED], came[:_LINES_QUOTED], fillvalue="")
    quotes = "; ".join(_quote(was, now) for was, now in pairs)
    count = max(len(gone), len(came))
    more = f"; and {plural(count - _LINES_QUOTED, 'more line')}" if count > _LINES_QUOTED else ""
    label = f"new {kind}" if old is None else f"{kind} changed"
    return Text(f"{label}: {quotes}{more}", label)


def _differing(before: list[str], after: list[str]) -> tuple[list[str], list[str]]:
    """The lines that went and those that came, noise aside. It is sought only where needed."""
    gone, came = _surplus(before, after, str), _surplus(after, before, str)
    return _surplus(gone, came, _steady), _surplus(came, gone, _steady)


def _surplus(lines: list[str], others: list[str], key: Callable[[str], str]) -> list[str]:
    unmatched, surplus = Counter(map(key, others)), []
    for line in lines:
        if unmatched[name := key(line)]:
            unmatched[name] -= 1
        elif name.strip():
            surplus.append(line)
    return surplus


def _steady(line: str) -> str:
    return " ".join(_NOISE.sub("", line).split())


def _quote(old: str, new: str) -> str:
    """Both forms of a line, from shortly before the first place where they differ."""
    differences = (i for i, (a, b) in enumerate(zip_longest(old, new)) if a != b)
    start = next(differences, 0) - _QUOTE_LENGTH // 2
    lead, start = ("…", start) if start > 0 else ("", 0)
    was, now = (lead + one_line(line[start:], _QUOTE_LENGTH) for line in (old, new))
    return f"{was} → {now}" if old and new else now if new else f"no longer {was}"
