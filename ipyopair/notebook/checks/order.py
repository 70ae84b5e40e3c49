"""`order`: the notebook would fail from top to bottom."""

from collections.abc import Iterator

from ipyopair.notebook.checks.problem import Problem
from ipyopair.notebook.dataflow.outline import Outline
from ipyopair.notebook.dataflow.steps import Step

_FAILS = "so a run from the top fails here."


def check(step: Step, outline: Outline) -> Iterator[Problem]:
    if not step.number:
        return
    for name, line, *_ in outline.missing(step):
        if deleter := outline.deleter(name, step):
            if step.failed:  # the error is on show already
                continue
            other = outline.label(deleter)
            message = f"`{name}` is used after {other} deletes it, {_FAILS}"
            fix = f"Move this cell above {other}, or remove the `del`."
        elif (origin := outline.origin(name)) and origin.key == step.key:
            message = f"`{name}` is used above the line that defines it, {_FAILS}"
            fix = "Move the definition above this line."
        elif origin:
            other = outline.label(origin)
            message = f"`{name}` is used before {other} defines it, {_FAILS}"
            fix = f"Move {other} above this cell."
        else:
            continue
        yield Problem("order", "high", step, line, message, fix, name)
