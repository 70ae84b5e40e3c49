"""`hidden-state`: a name in use whose defining code is no longer in the notebook."""

from collections.abc import Callable, Iterator

from ipyopair.notebook.checks.problem import Problem
from ipyopair.notebook.dataflow.outline import Outline
from ipyopair.notebook.dataflow.steps import Step


def check(
    step: Step, outline: Outline, lingers: Callable[[str], bool] | None = None
) -> Iterator[Problem]:
    """With a kernel, `lingers` says whether a name is there and came from a cell that it ran."""
    if lingers is None and step.error.get("ename") == "NameError":
        return  # the error is on show already
    for name, line, *_ in outline.missing(step):
        if outline.origin(name) or (lingers and not lingers(name)):
            continue
        if lingers or (step.count and not step.failed):
            message = f"`{name}` came from code that is no longer in the notebook"
        else:
            message = f"`{name}` is used, but no cell defines it"
        yield Problem(
            "hidden-state",
            "high",
            step,
            line,
            f"{message}, so this cell fails after a restart.",
            f"Define or import `{name}` above this line, or stop using it.",
            name,
        )
