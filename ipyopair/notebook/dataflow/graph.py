"""Which statement made each value, and from which other values, as cells run.

A value's signature hashes its code with its inputs' signatures, so that running the same code on
the same inputs again changes nothing. A column, key or attribute that is set by itself has a
value of its own, so that changing one column leaves the users of the others alone.
"""

import ast
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ipyopair.notebook.dataflow.names import Read, Usage
from ipyopair.notebook.dataflow.outline import Outline
from ipyopair.notebook.dataflow.steps import Statement, Step

_MOST_PARTS = 40  # of one name; a change to any further part counts as one to the whole


class Slot(NamedTuple):
    """A variable, or one part of it."""

    name: str
    part: str = ""


@dataclass(eq=False, slots=True)
class Value:
    """What a statement left in a slot. `since` is when its cell first gave this signature.

    It `overrides` where a cell does nothing but give another cell's setting a new value.
    """

    slot: Slot
    step: Step
    statement: Statement
    time: int
    signature: int
    inputs: dict[Slot, Value | None]
    since: int
    overrides: bool = False


@dataclass(eq=False, slots=True)
class Run:
    """One run of a cell: what it took from other runs, at which line, and what it left."""

    step: Step
    time: int
    is_first: bool
    uses: dict[Slot, tuple[int, Value | None]] = field(default_factory=dict)
    values: dict[Slot, Value] = field(default_factory=dict)


class Graph:
    """`version` moves on whenever a run may have outdated values that other cells made."""

    def __init__(self, outline: Outline) -> None:
        self.runs: dict[str, Run] = {}  # the last one of each cell
        self.version = 0
        self.modules: set[str] = set()
        self._time = 0
        self._current: dict[str, dict[str, Value]] = {}
        self._aliases: dict[str, set[str]] = {}
        self._results: defaultdict[Slot, dict[str, Value]] = defaultdict(dict)
        self._parts: defaultdict[str, set[str]] = defaultdict(set)
        self._sorted: dict[Slot, list[Value]] = {}
        self.arrange(outline)

    def arrange(self, outline: Outline) -> None:
        """Take on a new order of the cells."""
        self.outline = outline
        self.version += 1
        self._sorted.clear()

    def record(self, step: Step) -> Run:
        self._time += 1
        earlier = self.runs.get(step.key)
        run = Run(step, self._time, is_first=earlier is None)
        for statement in step.completed:
            self._execute(statement, run)
        self.runs[step.key] = run
        self._keep_results(run, earlier.values if earlier else {})
        return run

    def current(self, slot: Slot) -> Value | None:
        return self._current.get(slot.name, {}).get(slot.part)

    def expected(self, slot: Slot, step: Step) -> Value | None:
        """What the cell would find in a run from the top: the last result of the nearest above.

        A setting that was overridden is meant for the cells above too.
        """
        if (found := self.current(slot)) and found.overrides:
            return found
        found = self._nearest(slot, step)
        if found and slot.part and (whole := self._nearest(Slot(slot.name), step)):
            return found if self.place(found) >= self.place(whole) else None
        return found

    def latest(self, value: Value) -> Value | None:
        """What the value's cell last left in the same slot."""
        return self._results[value.slot].get(value.step.key)

    def parts(self, name: str) -> set[str]:
        return self._parts.get(name, set())

    def place(self, value: Value | Run) -> int:
        """The position of its cell, or -1 if that was deleted."""
        return self.outline.position.get(value.step.key, -1)

    def _nearest(self, slot: Slot, step: Step) -> Value | None:
        if (results := self._sorted.get(slot)) is None:
            kept = (value for value in self._results[slot].values() if self.place(value) >= 0)
            results = self._sorted[slot] = sorted(kept, key=self.place)
        index = bisect_left(results, self.outline.position.get(step.key, 0), key=self.place)
        return results[index - 1] if index else None

    def _keep_results(self, run: Run, before: dict[Slot, Value]) -> None:
        for slot in before.keys() - run.values.keys():
            if run.step.failed:  # what it did not get to still stands
                run.values[slot] = before[slot]
            else:
                del self._results[slot][run.step.key]
                self._sorted.pop(slot, None)
        for slot, value in run.values.items():
            if slot in before and before[slot].signature == value.signature:
                value.since = before[slot].since
            self._results[slot][run.step.key] = value
            if slot in self._sorted and (place := self.place(run)) >= 0:
                index = bisect_left(self._sorted[slot], place, key=self.place)
                self._sorted[slot][index : index + (slot in before)] = [value]
        is_new_end = not before and self.place(run) == len(self.outline.position) - 1
        overrides = any(value.overrides for value in run.values.values())
        if (overrides or not is_new_end) and _signatures(before) != _signatures(run.values):
            self.version += 1

    def _execute(self, statement: Statement, run: Run) -> None:
        usage = statement.usage
        reads, binds, changes, is_random = self._with_calls(usage)
        inputs: dict[Slot, Value | None] = {}
        for read in reads:
            for slot in self._slots(read):
                inputs[slot] = found = self._input(slot, run)
                if not (found and found.time == run.time):
                    run.uses.setdefault(slot, (read.line, found))
        known = frozenset(value.signature for value in inputs.values() if value)
        draw = run.time if is_random and not run.step.sets_seed else 0
        signature = hash((statement.digest, known, draw)) if binds or changes else 0

        self.modules = (self.modules - binds) | usage.imports if binds else self.modules
        overrides = self._overrides(statement, run.step)
        for name in binds:
            self._aliases.pop(name, set()).discard(name)
            self._current.pop(name, None)
        changed = {
            self._slot_to_change(alias, part)
            for name, part in changes
            for alias in self._aliases.get(name, (name,))
            if name not in binds
        }
        for slot in sorted({*map(Slot, binds - usage.deletes), *changed}):
            if slot.name not in self.modules:
                value = Value(slot, run.step, statement, run.time, signature, inputs, run.time)
                value.overrides = overrides
                self._write(value, run)
        for name in usage.deletes:
            self._current.pop(name, None)
        match statement.node:
            case ast.Assign([ast.Name(alias)], ast.Name(name)):
                self._aliases[alias] = self._aliases.setdefault(name, {name})
                self._aliases[alias].add(alias)

    def _overrides(self, statement: Statement, step: Step) -> bool:
        if not step.code.only_sets:
            return False
        olds = [self.current(Slot(name)) for name in statement.usage.binds]
        return all(
            old and old.statement.is_setting and (old.overrides or old.step.key != step.key)
            for old in olds
        )

    def _slot_to_change(self, name: str, part: str) -> Slot:
        parts = self._parts[name]
        if part and len(parts) < _MOST_PARTS:
            parts.add(part)
        return Slot(name, part if part in parts else "")

    def _write(self, value: Value, run: Run) -> None:
        name, part = value.slot
        if not part:
            self._current[name] = {}
            for other in self.parts(name):
                run.values.pop(Slot(name, other), None)
        self._current.setdefault(name, {})[part] = run.values[value.slot] = value

    def _slots(self, read: Read) -> Iterator[Slot]:
        if read.name in self.modules:
            return
        yield Slot(read.name)
        parts = self._current.get(read.name, {})
        if read.part and (read.part in parts or not read.is_attribute):
            yield Slot(read.name, read.part)
        else:
            yield from (Slot(read.name, part) for part in parts if part)

    def _input(self, slot: Slot, run: Run) -> Value | None:
        """The value that is read. What this cell or a later one left counts as what was above.

        Otherwise every second run of `df = df.dropna()` would look like a change.
        """
        found = self.current(slot)
        if not found or found.time == run.time or self.place(found) < self.place(run):
            return found
        defined_below = not slot.part and found.step.key != run.step.key
        return self.expected(slot, run.step) or (found if defined_below else None)

    def _with_calls(self, usage: Usage) -> tuple[list[Read], set[str], set[tuple[str, str]], bool]:
        """What a statement reads, binds and changes, through the user's functions too."""
        reads, binds, changes = list(usage.reads), set(usage.binds), set(usage.changes)
        is_random, calls, seen = usage.is_random, list(usage.calls), set[str]()
        for read in reads:  # grows as functions are found
            if read.name not in seen and (body := self._function(read.name)):
                seen.add(read.name)
                reads += (inner._replace(line=read.line) for inner in body.reads)
                if any(call.name == read.name for call in calls):
                    calls += body.calls
                    binds |= body.binds
                    changes |= {each for each in body.changes if each[0] not in body.parameters}
                    is_random |= body.is_random
        for call in calls:
            if body := self._function(call.name):
                given = dict(enumerate(body.parameters))
                for key, variable in call.arguments.items():
                    parameter = given.get(key) if isinstance(key, int) else key
                    changes |= {(variable, at) for name, at in body.changes if name == parameter}
        return reads, binds, changes, is_random

    def _function(self, name: str) -> Usage | None:
        value = self.current(Slot(name))
        return value.statement.usage.functions.get(name) if value else None


def _signatures(values: dict[Slot, Value]) -> dict[Slot, int]:
    return {slot: value.signature for slot, value in values.items()}
