"""`stale`: a cell uses a value computed from something that has changed since.

"Changed" is judged by the notebook's order: a cell further down may reuse a name freely, unless
all that it does is override a setting.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ipyopair.notebook.checks.problem import Problem, listed
from ipyopair.notebook.dataflow.graph import Graph, Run, Slot, Value


class Cause(NamedTuple):
    """`outdated` was computed before `changed`; they are the same if its own cell was edited."""

    outdated: Value
    changed: Value


class StaleUse(NamedTuple):
    run: Run
    line: int
    value: Value
    cause: Cause


class Stale:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._causes: dict[Value, Cause | None] = {}
        self._version = graph.version

    def check(self, run: Run) -> Iterator[Problem]:
        """The stale values that this run used."""
        return self._problems(self._uses(run))

    def check_all(self, counts: Callable[[StaleUse], bool] = bool) -> Iterator[Problem]:
        """The stale values that any cell used, or left for others to use."""
        last = self._graph.runs
        runs = [last[key] for key in self._graph.outline.steps if key in last]
        found = [use for find in (self._uses, self._leftovers) for run in runs for use in find(run)]
        return self._problems(filter(counts, found))

    def _uses(self, run: Run) -> Iterator[StaleUse]:
        for line, value in run.uses.values():
            cause = value and self._graph.latest(value) is value and self.cause(value)
            if value and cause and not self._began_afresh(cause.changed, run):
                yield StaleUse(run, line, value, cause)

    def _began_afresh(self, changed: Value, user: Run) -> bool:
        """Whether what looks like an edit, such as `k = 2`, began a second experiment.

        That can be so where cells have no ids, or a setting is overridden. New code that has
        built on the new value shows it.
        """
        if not (changed.overrides or changed.step.is_guessed):
            return False
        later = (run for run in self._graph.runs.values() if run.time > changed.time)
        return any(
            run.is_first and run.values and not (run is user and changed.statement.is_setting)
            for run in later
            if any(value and value.time == changed.time for _, value in run.uses.values())
        )

    def _leftovers(self, run: Run) -> Iterator[StaleUse]:
        for value in run.values.values():
            cause = self.cause(value)
            if not cause or cause.outdated is not value or cause.changed is value:
                continue
            if not (cause.changed.overrides or self._began_afresh(cause.changed, run)):
                yield StaleUse(run, value.statement.node.lineno, value, cause)

    def _problems(self, uses: Iterable[StaleUse]) -> Iterator[Problem]:
        by_change = defaultdict(list)
        for use in uses:
            by_change[use.cause.changed.step.key].append(use)
        return map(self._problem, by_change.values())

    def cause(self, value: Value) -> Cause | None:
        if self._version != self._graph.version:
            self._causes, self._version = {}, self._graph.version
        causes, waiting = self._causes, [value]
        while waiting:  # chains are too long for recursion
            last = waiting[-1]
            inputs = [each for each in last.inputs.values() if each]
            if last not in causes and (own := self._own_cause(last)):
                causes[last] = own
            elif last not in causes:
                if unknown := [each for each in inputs if each not in causes]:
                    waiting += unknown
                    continue
                causes[last] = next(filter(None, map(causes.get, inputs)), None)
            waiting.pop()
        return causes[value]

    def _own_cause(self, value: Value) -> Cause | None:
        if self._is_edited(value):
            return Cause(value, value)
        for slot, seen in value.inputs.items():
            now = self._source(slot, seen, value)
            if now and now.since > value.time and not (seen and seen.signature == now.signature):
                return Cause(value, now)
        return None

    def _is_edited(self, value: Value) -> bool:
        written = self._graph.outline.steps.get(value.step.key)
        latest = self._graph.latest(value)
        if not (written and latest and latest.signature == value.signature):
            return False
        if written.code is value.step.code:
            return False
        statements = written.code.statements
        if any(each.digest == value.statement.digest for each in statements):
            return False
        return any(each.writes(value.slot.name) for each in statements)

    def _source(self, slot: Slot, seen: Value | None, user: Value) -> Value | None:
        """What would take the place of `seen` if the user's cell were run from the top."""
        if seen and seen.time == user.time:
            return None
        return self._graph.expected(slot, user.step) or (seen and self._graph.latest(seen))

    def _to_rerun(self, uses: Sequence[StaleUse]) -> list[str]:
        """The cells that bring the values up to date, with any whose results were overwritten."""
        graph, keys = self._graph, {use.run.step.key for use in uses}
        met = {use.value for use in uses}
        waiting = list(met)
        while waiting:
            last = waiting.pop()
            keys.add(last.step.key)
            for slot, seen in (self._new_inputs(last) | last.inputs).items():
                now = self._source(slot, seen, last)
                needed = now or seen
                if not needed or needed in met:
                    continue
                if self.cause(needed) or (now and graph.current(slot) is not now):
                    met.add(needed)
                    waiting.append(needed)
        return [key for key in graph.outline.steps if key in keys]

    def _new_inputs(self, value: Value) -> dict[Slot, Value | None]:
        """What its cell will read at its next run, if it was edited."""
        written = self._graph.outline.steps.get(value.step.key, value.step)
        statements = () if written.code is value.step.code else written.code.statements
        return {Slot(read.name): None for each in statements for read in each.usage.reads}

    def _problem(self, uses: Sequence[StaleUse]) -> Problem:
        outline = self._graph.outline
        run, line, value, (outdated, changed) = uses[0]
        name, origin = f"`{value.slot.name}`", outline.label(changed.step)
        if outdated is changed:
            message = f"{name} rests on the code of {origin} as it was before it was edited."
        else:
            message = (
                f"{name} was computed in {outline.label(value.step)} from an earlier "
                f"`{changed.slot.name}`, which {origin} has set again since."
            )
        cells = [outline.label(outline.steps[key]) for key in self._to_rerun(uses)]
        fix = f"Rerun {listed(cells)}."
        if changed.overrides:
            fix += f" For a run from the top, set `{changed.slot.name}` in one cell only."
        subject = outdated.step.key, changed.step.key, changed.since
        return Problem("stale", "high", run.step, line, message, fix, subject, [(value.step, None)])
