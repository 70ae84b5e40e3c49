"""`order`: the notebook would fail from top to bottom."""

from collections.abc import Iterator
from itertools import islice

from ipyopair.notebook.checks.problem import Problem
from ipyopair.notebook.dataflow.outline import Outline
from ipyopair.notebook.dataflow.steps import Step

_FAILS = "so a run from the top fails here."


def check(step: Step, outline: Outline) -> Iterator[Problem]:
    if step.number:
        yield from _names(step, outline)
        yield from _columns(step, outline)


def _names(step: Step, outline: Outline) -> Iterator[Problem]:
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
        elif origin and origin.code.statements:  # in a cell that was not read, it is just a word
            other = outline.label(origin)
            message = f"`{name}` is used before {other} defines it, {_FAILS}"
            fix = f"Move {other} above this cell."
        else:
            continue
        yield Problem("order", "high", step, line, message, fix, name)


def _columns(step: Step, outline: Outline) -> Iterator[Problem]:
    """A column may come from a file, so it counts only if nothing above so much as names it."""
    reads = (read for statement in step.code.statements for read in statement.usage.reads)
    for name, line, column, certain, _ in reads:
        subject = f"{name}[{column!r}]"
        adder = outline.first_definer(subject) if column and certain else None
        if not (adder and outline.ran_early(adder, step)):
            continue
        above = islice(outline.steps.values(), outline.position[step.key])
        if not any(column in each.source for each in above):
            other = outline.label(adder)
            message = f"`{subject}` is used before {other} adds it, {_FAILS}"
            fix = f"Move {other} above this cell."
            yield Problem("order", "high", step, line, message, fix, subject)
