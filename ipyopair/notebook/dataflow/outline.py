"""The cells of a notebook from top to bottom, and which of them define each name."""

import builtins
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import inf

from ipyopair.notebook.dataflow.exports import Exports
from ipyopair.notebook.dataflow.names import Read, Usage
from ipyopair.notebook.dataflow.steps import Step

_GIVEN = frozenset(dir(builtins)).union(
    {"display", "get_ipython", "In", "Out", "exit", "quit"},
    {"xrange", "unicode", "raw_input", "reduce", "long", "basestring", "unichr", "reload", "cmp"},
    {"execfile", "WindowsError", "ls", "pwd", "whos"},
    {"spark", "sqlContext", "dbutils", "displayHTML", "mssparkutils", "snakemake"},
)
_GIVEN_UNLESS_DEFINED = ("file", "sc")  # by Python 2 and by Spark, but everyday names too
_HISTORY = re.compile(r"_+|_i*\d*|_[iod]h|_exit_code|__\w+__")


def is_given(name: str) -> bool:
    """Whether Python, IPython or a well-known platform supplies the name."""
    return name in _GIVEN or (name[0] == "_" and bool(_HISTORY.fullmatch(name)))


class Outline:
    """Cells with a `number` are in their true order. The others are placed by a guess.

    Without `exports`, a star import or a `%run` may bring any name.
    """

    def __init__(self, steps: Iterable[Step] = (), exports: Exports | None = None) -> None:
        self._exports = exports
        self.steps: dict[str, Step] = {}
        self.position: dict[str, int] = {}
        self._definers: defaultdict[str, set[str]] = defaultdict(set)
        self._deleters: defaultdict[str, set[str]] = defaultdict(set)
        self._unseen: set[str] = set()
        for step in steps:
            self.put(step)

    def put(self, step: Step) -> None:
        """Replace the cell with this key, or add it at the end."""
        if old := self.steps.get(step.key):
            for name in old.code.defines | old.code.deletes:
                self._definers[name].discard(step.key)
                self._deleters[name].discard(step.key)
            self._unseen.discard(step.key)
        self.steps[step.key] = step
        self.position.setdefault(step.key, len(self.position))
        for name in step.code.defines:
            self._definers[name].add(step.key)
        for name in step.code.deletes:
            self._deleters[name].add(step.key)
        if step.code.sources:
            self._unseen.add(step.key)

    @property
    def has_unseen_names(self) -> bool:
        """Whether some cell brings in names that it does not spell out, as `import *` does."""
        return bool(self._unseen)

    def label(self, step: Step) -> str:
        """How a person finds the cell: by its place, and by the count shown beside it."""
        now = self.steps.get(step.key, step)
        count = f"In[{now.count}]" if now.count else ""
        if now.number and count:
            return f"cell {now.number} ({count})"
        return count or f"cell {now.number}"

    def definers(self, name: str) -> list[Step]:
        return self._in_order(self._definers.get(name, ()))

    def first_definer(self, name: str) -> Step | None:
        key = min(self._definers.get(name, ()), key=self.position.__getitem__, default=None)
        return self.steps[key] if key else None

    def ran_early(self, other: Step, step: Step) -> bool:
        """Whether the other cell stands below this one, but ran before it."""
        is_below = (other.number or 0) > (step.number or inf)
        return is_below and (other.count or inf) < (step.count or 0)

    def origin(self, name: str) -> Step | None:
        """The first cell that defines the name without needing it, as `df = df.dropna()` does."""
        return next((step for step in self.definers(name) if _originates(step, name)), None)

    def deleter(self, name: str, step: Step) -> Step | None:
        """The cell above that deletes the name, if none defines it again before this one."""
        if not self._deleters.get(name):
            return None
        last = self._last_above(self._deleters[name] | self._definers[name], step)
        return last if last and name in last.code.deletes else None

    def missing(self, step: Step) -> Iterator[Read]:
        """The first use of each name that this cell would not find in a run from the top."""
        known = set(step.code.defines).difference(
            *(statement.usage.binds for statement in step.code.statements)
        )
        functions: dict[str, Usage] = {}
        for usage in (statement.usage for statement in step.code.statements):
            functions |= usage.functions
            called = self._called(usage, functions, step)
            for read in [*usage.reads, *(each for each in called if each.name not in usage.binds)]:
                if read.certain and read.name not in known and not is_given(read.name):
                    known.add(read.name)
                    if not self._is_defined(read.name, step) and (
                        self._came_from_below(read.name, step)
                        or not self._may_exist(read.name, step)
                    ):
                        yield read
            known |= usage.binds

    def _may_exist(self, name: str, step: Step) -> bool:
        """Whether the name could be there though no cell spells out its definition."""
        return name in _GIVEN_UNLESS_DEFINED or any(
            not self._exports or self._exports.may_bring(source, name)
            for key in self._unseen
            if key == step.key or self._any_above([key], step)
            for source in self.steps[key].code.sources
        )

    def _came_from_below(self, name: str, step: Step) -> bool:
        """Whether a cell further down ran first and assigned the name, not just imported it."""
        origin = self.origin(name)
        if not (origin and self.ran_early(origin, step)):
            return False
        return not any(name in each.usage.imports for each in origin.code.statements)

    def _is_defined(self, name: str, step: Step) -> bool:
        return self._any_above(self._definers.get(name, ()), step) and not self.deleter(name, step)

    def _called(self, usage: Usage, functions: dict[str, Usage], step: Step) -> Iterator[Read]:
        """What the user's functions read when the statement calls them, at the calls' lines."""
        waiting = [(call.name, call.line) for call in usage.calls if call.certain]
        seen: set[str] = set()
        while waiting:
            name, line = waiting.pop()
            if name not in seen and (body := functions.get(name) or self._function(name, step)):
                yield from (read._replace(line=line) for read in body.reads)
                waiting += [(call.name, line) for call in body.calls if call.certain]
            seen.add(name)

    def _function(self, name: str, step: Step) -> Usage | None:
        definer = self._last_above(self._definers.get(name, ()), step)
        for statement in reversed(definer.code.statements if definer else ()):
            if name in statement.usage.binds:
                return statement.usage.functions.get(name)
        return None

    def _any_above(self, keys: Iterable[str], step: Step) -> bool:
        """Whether one of these cells is above the step, or could be for all that is known."""
        here = self.position[step.key]
        return any(
            self.position[key] < here or not (self.steps[key].number and step.number)
            for key in keys
            if key != step.key
        )

    def _last_above(self, keys: Iterable[str], step: Step) -> Step | None:
        here = self.position[step.key]
        above = [key for key in keys if self.position[key] < here]
        return self.steps[max(above, key=self.position.__getitem__)] if above else None

    def _in_order(self, keys: Iterable[str]) -> list[Step]:
        return [self.steps[key] for key in sorted(keys, key=self.position.__getitem__)]


def _originates(step: Step, name: str) -> bool:
    first = next((each.usage for each in step.code.statements if name in each.usage.binds), None)
    return not (first and any(read.name == name and read.certain for read in first.reads))
