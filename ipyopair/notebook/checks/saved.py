"""The checks on a saved notebook, where execution counts tell in which order the cells ran."""

from collections.abc import Iterator
from dataclasses import replace

from ipyopair.notebook.checks import hidden_state, order, secret
from ipyopair.notebook.checks.leakage import Leakage
from ipyopair.notebook.checks.no_effect import NoEffect
from ipyopair.notebook.checks.problem import Problem
from ipyopair.notebook.checks.stale import Stale, StaleUse
from ipyopair.notebook.dataflow.graph import Graph
from ipyopair.notebook.dataflow.outline import Outline
from ipyopair.notebook.dataflow.steps import Step


def in_code(outline: Outline) -> Iterator[Problem]:
    """What the cells' text and outputs show, whatever the order in which they ran."""
    leakage, no_effect = Leakage(), NoEffect()
    has_outputs = any(step.outputs for step in outline.steps.values())
    for step in outline.steps.values():
        yield from order.check(step, outline)
        yield from hidden_state.check(step, outline)
        yield from leakage.check(step, outline)
        yield from no_effect.check(step, has_outputs=has_outputs)
        yield from secret.check(step)


def in_counts(outline: Outline) -> Iterator[Problem]:
    """The stale values that a replay of the cells, in the order of their counts, leaves."""
    ran = sorted((step for step in outline.steps.values() if step.count), key=_count)
    if len(set(map(_count, ran))) < len(ran):
        return  # the counts come from several kernels, so they tell no order
    graph = Graph(outline)
    graph.modules = {name for step in ran for name in _imports(step)}
    for step in ran:
        graph.record(step)

    def counts(use: StaleUse) -> bool:
        """A file does not say whether a rerun changed anything, and most change nothing."""
        changed = use.cause.changed.step
        was_used_since = _count(use.run.step) > _count(changed)
        was_last_edit = changed is ran[-1] and not _imports(changed)
        return graph.place(use.value) <= graph.place(use.run) and (was_used_since or was_last_edit)

    for problem in Stale(graph).check_all(counts):
        yield replace(problem, severity="medium")


def _count(step: Step) -> int:
    return step.count or 0


def _imports(step: Step) -> set[str]:
    return {name for statement in step.code.statements for name in statement.usage.imports}
