"""`hidden-state`: a name in use whose defining code is no longer in the notebook."""

import re
from collections.abc import Iterator

from ipyopair.notebook.checks.problem import Problem
from ipyopair.notebook.dataflow.graph import Graph, Run, Value
from ipyopair.notebook.dataflow.outline import Outline
from ipyopair.notebook.dataflow.steps import Step

_BLANK = re.compile(r"X{3,}|x{3,}|YOUR[A-Z_]+|your_\w+|TODO|FIXME|FILL_?(?:ME_?)?IN")  # to fill in


def check(step: Step, outline: Outline) -> Iterator[Problem]:
    """The names that no cell defines. This needs the notebook's text."""
    if not step.number or step.failed:  # an error is on show already
        return
    for name, line, *_ in outline.missing(step):
        if outline.origin(name) or _BLANK.fullmatch(name):
            continue
        if (step.count or 0) > 1 and not outline.has_unseen_names:
            yield _gone(step, line, name, "code")
        else:
            message = f"`{name}` has no definition above, so a run from the top fails here."
            yield Problem("hidden-state", "medium", step, line, message, _fix(name), name)


def check_run(run: Run, graph: Graph) -> Iterator[Problem]:
    """The values that a run took from code that has since been deleted or overwritten."""
    outline = graph.outline
    for name, line, *_ in outline.missing(run.step):
        if name in graph.modules and not outline.origin(name):
            yield _gone(run.step, line, name, "an import")
    for (name, _), (line, value) in run.uses.items():
        if not (value and graph.current(value.slot) is value and _is_orphan(value, outline)):
            continue
        code = f"code in In[{value.step.count}]"
        if not outline.origin(name):
            yield _gone(run.step, line, name, code)
        else:
            message = f"`{name}` was last changed by {code} that is no longer in the notebook."
            fix = f"Put that code back, or rerun the cells that make `{name}`."
            yield Problem("hidden-state", "high", run.step, line, message, fix, name)


def _is_orphan(value: Value, outline: Outline) -> bool:
    written, name = outline.steps.get(value.step.key), value.slot.name
    if written and written.code is value.step.code:
        return False
    if written and (written.is_guessed or name in written.code.defines or written.code.is_broken):
        return False
    if written and any(each.writes(name) for each in written.code.statements):
        return False
    # Splitting and merging cells only moves code.
    statements = (each for step in outline.steps.values() for each in step.code.statements)
    return all(each.digest != value.statement.digest for each in statements)


def _gone(step: Step, line: int, name: str, code: str) -> Problem:
    message = f"`{name}` came from {code} that is no longer in the notebook; a restart loses it."
    return Problem("hidden-state", "high", step, line, message, _fix(name), name)


def _fix(name: str) -> str:
    return f"Define or import `{name}` above this line, or stop using it."
