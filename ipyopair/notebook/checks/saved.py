"""The checks on a saved notebook, where execution counts tell in which order the cells ran."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ipyopair.notebook.checks import hidden_state, order, secret
from ipyopair.notebook.checks.leakage import Leakage
from ipyopair.notebook.checks.no_effect import NoEffect
from ipyopair.notebook.checks.problem import Problem
from ipyopair.notebook.checks.stale import Stale, StaleUse
from ipyopair.notebook.dataflow.graph import Graph, Value
from ipyopair.notebook.dataflow.outline import Outline
from ipyopair.notebook.dataflow.steps import Step


def in_code(outline: Outline) -> Iterator[Problem]:
    """What the cells' text and outputs show, whatever the order in which they ran."""
    leakage, no_effect = Leakage(), NoEffect()
    has_outputs = any(step.outputs for step in outline.steps.values())
    # A notebook like that is in another language without saying so, or has blanks to fill in.
    broken = [step.code.is_broken for step in outline.steps.values() if step.is_code]
    names_are_known = sum(broken) < max(3, len(broken) / 4)
    for step in outline.steps.values():
        if names_are_known:
            yield from order.check(step, outline)
            yield from hidden_state.check(step, outline)
        yield from secret.check(step)
        with suppress(RecursionError):
            yield from leakage.check(step, outline)
            yield from no_effect.check(step, would_warn=has_outputs)


def in_counts(outline: Outline) -> Iterator[Problem]:
    """The stale values that a replay of the cells, in the order of their counts, leaves."""
    ran = sorted((step for step in outline.steps.values() if step.count), key=_count)
    if len(set(map(_count, ran))) < len(ran):
        return  # the counts come from several kernels, so they tell no order
    graph = Graph(outline)
    graph.modules = {name for step in ran for name in _imports(step)}
    for step in ran:
        graph.record(step)

    for problem in Stale(graph).check_all(lambda use: _is_likely(use, ran)):
        yield replace(problem, severity="medium")


def _is_likely(use: StaleUse, ran: list[Step]) -> bool:
    """A file does not say whether a rerun changed anything, and most reruns change nothing."""
    changed, user = use.cause.changed, use.run.step
    if not _in_order([changed.step, use.value.step, user]):
        return False
    is_random = changed.statement.usage.is_random and not changed.step.sets_seed
    is_tunable = _has_number(changed)
    is_setting = is_tunable and _is_setting(changed)
    ends_orderly = changed.step in ran[-2:] and _in_order(ran[: ran.index(changed.step)])
    if _count(user) > _count(changed.step):
        # Going straight to a use is how one tries out an edit. No sign is enough alone.
        went_straight = _count(user) == _count(changed.step) + 1
        return is_random or sum([is_setting, ends_orderly, went_straight]) >= 2
    # The user's cell ran before the change too, so only its output is behind.
    own = [each for each in changed.step.code.statements if not each.usage.imports]
    is_only_rerun = _count(changed.step) <= len(ran) + 1 and len(own) == 1
    is_edit = ends_orderly and is_tunable and (is_setting or is_only_rerun)
    return changed.step is ran[-1] and (is_random or is_edit)


def _in_order(steps: list[Step]) -> bool:
    numbers = [step.number or 0 for step in steps]
    return numbers == sorted(numbers)


def _is_setting(value: Value) -> bool:
    """Whether it is like `limit = 10`, in a cell that has little other reason to be rerun."""
    is_small = len(value.step.code.statements) <= 3 and not _imports(value.step)
    return value.statement.is_setting and is_small


def _has_number(value: Value) -> bool:
    """Numbers are edited to change a result; strings, like keys and paths, mostly are not."""
    nodes = ast.walk(value.statement.node)
    return any(isinstance(n, ast.Constant) and isinstance(n.value, int | float) for n in nodes)


def _count(step: Step) -> int:
    return step.count or 0


def _imports(step: Step) -> set[str]:
    return {name for statement in step.code.statements for name in statement.usage.imports}
