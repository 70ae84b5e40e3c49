"""What a turn's answer rests on, and whether that still holds.

A turn *used* the variables and files that its message named and its tools read. It *saw* the
variables that its answer mentions, or that functions it used read, or, if it used nothing, all of
them. What it used must be hashable and unchanged. What it only saw must be unchanged where it can
be hashed and still exists.

A turn *leans* on what stands above it if it used nothing, or if its message points there. Then the
latest outputs and the answer before it must be unchanged too.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from ipyopair.commands.call import Ledger
from ipyopair.core.messages import Message
from ipyopair.kernel.fingerprint import fingerprint
from ipyopair.kernel.kinds import Kind, kind_of, user_variables
from ipyopair.kernel.parts import parts_of, size_of
from ipyopair.kernel.reach import reach_of, words_of
from ipyopair.pair.context.files import CONVENTIONS
from ipyopair.pair.replay.noise import timings
from ipyopair.pair.replay.present import Present, digest, file_digest, output_digest
lazy from ipyopair.pair.pair import Pair

# Past these, hashing what was only seen would hold the cell up for seconds.
_SEEN_BYTES = 1_000_000_000
_SEEN_OBJECTS = 500_000
_POINTS_BACK = r"(?i)\b(?:this|that|these|those|above|same|again|previous|earlier|your)\b"
_DEFINITION = r"(?m)\b(?:def|class) (\w+)|(?:^|[\"`;]) *+([\w, ]{1,200}+)=(?!=)"
# What these tools read cannot be named, so they are called again and their results compared.
_LOOKUPS = ("list_files", "search_files", "git_status", "git_log", "git_diff", "git_show")
_MAY_HOLD_TIMINGS = (Kind.ATOM, Kind.SEQUENCE, Kind.DICT)


@dataclass(frozen=True)
class Inputs:
    """The stored form. Variables, files, sources and outputs are there as digests."""

    used: dict[str, str | None]
    seen: dict[str, str]
    files: dict[str, str | None]
    cells: dict[str, list[str]]  # by id: the sources before and after the turn
    above: dict[str, str]  # outputs by source
    error: str
    leans: bool
    lists_variables: bool  # so that a new one is a change
    limits: list[str]  # on what the model could do
    known_names: list[str]  # of the variables and attached files that there were
    known_sources: list[str]  # of all cells that had run
    lookups: list[list[str]] = field(default_factory=list)  # each a tool, arguments and result

    def hold(self, now: Present) -> bool:
        """The cheap comparisons come first."""
        variables = self.used | self.seen
        new_names = {*now.variables, *now.mentioned} - set(self.known_names)
        return (
            set(self.limits) <= set(now.limits)
            and (now.error in ("", self.error) or not (self.error or self.leans))
            and all(name in now.namespace for name in self.used)
            and new_names.isdisjoint(now.mentioned)
            and not (new_names and self.lists_variables)
            and self._cells_hold(now)
            and all(file_digest(path) == was for path, was in self.files.items())
            and all(now.result_of(tool, arguments) == was for tool, arguments, was in self.lookups)
            and all(now.hash_of(n) == was for n, was in variables.items() if n in now.namespace)
        )

    def fit_the_notebook(self, now: Present, *, by_id: bool) -> bool:
        """Whether a kernel that meets the record for the first time has run the same notebook.

        Much may be missing, such as scratch work. But nothing else may stand in its place.
        """
        names = now.variables.keys()
        if self.leans and self.seen.keys() - names and names - set(self.known_names):
            return False
        if by_id and "above" not in now.message:  # an edited cell is recognised by its id
            return True
        has_new_cell = any(digest(run.source) not in self.known_sources for run in now.above)
        return not (has_new_cell and (self.leans or self.above.keys() - now.by_source.keys()))

    def _cells_hold(self, now: Present) -> bool:
        sources = now.sources(live=True) if self.cells else {}
        if any(
            digest(sources[cell]) not in self.cells[cell] for cell in self.cells.keys() & sources
        ):
            return False
        compared = self.above.keys() & now.by_source if self.leans else ()
        return all(output_digest(now.by_source[cell]) == self.above[cell] for cell in compared)


class TurnInputs:
    """Hashes each variable before the turn can change it, and each file as the turn left it."""

    def __init__(self, pair: Pair, message: str, ledger: Ledger) -> None:
        self._pair, self._message, self._ledger = pair, message, ledger
        self._start = Present(pair, message)
        self._values = dict(pair.namespace)
        self._used: dict[str, str | None] = {}
        ledger.before_change.connect(self._hash_used)

    def summary(self, messages: Sequence[Message]) -> Inputs | None:
        """What to store with the finished turn, or None if it cannot be replayed."""
        if self._names("opaque"):
            return None
        self._hash_used()
        start, end = self._start, Present(self._pair, self._message)
        files = {path: file_digest(path) for path in self._names("file")}
        calls = {(call.name, call.arguments) for message in messages for call in message.calls}
        lookups = [[*call, end.result_of(*call)] for call in sorted(calls) if call[0] in _LOOKUPS]
        if None in (*self._used.values(), *files.values()) or not all(each[2] for each in lookups):
            return None
        used_nothing = not self._used and {*map(os.path.basename, files)} <= {CONVENTIONS}
        answers = " ".join(message.text for message in messages if message.role == "assistant")
        reached = reach_of("\n".join(self._used), end.namespace).used
        seen = self._hash_seen(end, None if used_nothing else reached.union(words_of(answers)))
        if seen is None:
            return None
        return Inputs(
            used=self._used,
            seen=seen,
            files=files,
            cells=self._cells(end),
            above={digest(run.source): output_digest(run) for run in start.above},
            error=start.error,
            leans=used_nothing or re.search(_POINTS_BACK, self._message) is not None,
            lists_variables=used_nothing and any(tool == "list_variables" for tool, _ in calls),
            limits=start.limits,
            known_names=sorted({*end.variables, *end.mentioned, *_assigned(answers, messages)}),
            known_sources=list(start.by_source),
            lookups=lookups,
        )

    def _names(self, kind: str) -> list[str]:
        return sorted(name for found, name in self._ledger.inputs if found == kind)

    def _is_from_before(self, name: str) -> bool:
        now = self._pair.namespace
        return name in self._values and name in now and self._values[name] is now[name]

    def _hash_used(self) -> None:
        for name in self._names("variable"):
            if name not in self._used and self._is_from_before(name):
                self._used[name] = fingerprint(self._values[name])

    def _hash_seen(self, end: Present, among: set[str] | None) -> dict[str, str] | None:
        timed = timings(run.source for run in end.runs)
        names = end.variables.keys() if among is None else end.variables.keys() & among
        imported = user_variables(self._pair.shell).keys() - end.variables.keys()
        values = {
            name: value
            for name in sorted(names | imported.intersection(words_of(self._message)))
            for value in [end.namespace[name]]
            if self._is_from_before(name)
            and name not in self._used
            and not (name in timed and kind_of(value) in _MAY_HOLD_TIMINGS)
        }
        parts = parts_of(list(values.values()), never=end.namespace)
        sizes = [size_of(part) for part in islice(parts, _SEEN_OBJECTS)]
        if len(sizes) == _SEEN_OBJECTS or sum(sizes) > _SEEN_BYTES:
            return None
        return {name: found for name in values if (found := end.hash_of(name))}

    def _cells(self, end: Present) -> dict[str, list[str]]:
        """The cells above, those that made what it used, and those that were read.

        The turn itself may have edited them.
        """
        runs = self._start.runs if self._used else ()
        makers = {name: run for run in runs for name in _defined(run.source) if name in self._used}
        counted = [*makers.values(), *self._start.above]
        cells = {run.cell_id: [digest(run.source)] for run in counted if run.cell_id}
        read = self._names("cell")
        for cell_id, source in end.sources(live=bool(read) or self._ledger.acted).items():
            if cell_id in cells or cell_id in read:
                cells.setdefault(cell_id, []).append(digest(source))
        return cells


def _assigned(answers: str, messages: Sequence[Message]) -> list[str]:
    """The names that the model's code gives values to; the user may run that code later."""
    code = [call.arguments.replace("\\n", "\n") for message in messages for call in message.calls]
    return _defined("\n".join([answers, *code]))


def _defined(code: str) -> list[str]:
    return [name for pair in re.findall(_DEFINITION, code) for name in words_of(" ".join(pair))]
