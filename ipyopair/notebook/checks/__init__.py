"""Checks for notebook mistakes. They need no model and run none of the notebook's code."""

from collections.abc import Sequence

from ipyopair.core.cells import Cell, Finding
from ipyopair.notebook.checks import hidden_state, order, secret
from ipyopair.notebook.checks.no_effect import NoEffect
from ipyopair.notebook.checks.problem import Problem, distinct
from ipyopair.notebook.dataflow.outline import Outline
from ipyopair.notebook.dataflow.steps import Step


def check_cells(cells: Sequence[Cell], file: str = "") -> list[Finding]:
    """The findings in a saved Python notebook, from top to bottom."""
    outline = Outline(
        Step(str(n), c.source, n, c.execution_count, c.outputs, c.id, c.kind == "code")
        for n, c in enumerate(cells, 1)
    )
    problems: list[Problem] = []
    no_effect = NoEffect()
    for step in outline.steps.values():
        problems += order.check(step, outline)
        problems += hidden_state.check(step, outline)
        problems += no_effect.check(step)
        problems += secret.check(step)
    return [problem.finding(outline, file) for problem in distinct(problems, outline)]
