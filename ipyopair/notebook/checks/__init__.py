"""Checks for notebook mistakes. They need no model and run none of the notebook's code."""

from collections.abc import Sequence
from pathlib import Path

from ipyopair.core.cells import Cell, Finding
from ipyopair.notebook.checks import saved
from ipyopair.notebook.checks.problem import as_findings, distinct, listed
from ipyopair.notebook.dataflow.exports import Exports
from ipyopair.notebook.dataflow.outline import Outline
from ipyopair.notebook.dataflow.steps import Step


def check_cells(cells: Sequence[Cell], file: str = "", folder: Path | None = None) -> list[Finding]:
    """The findings in a saved Python notebook, from top to bottom.

    Given its `folder`, the files that it runs, or imports all names from, are read too.
    """
    outline = outline_of(cells, Exports(folder, installed=True) if folder else None)
    problems = distinct([*saved.in_code(outline), *saved.in_counts(outline)], outline)
    return as_findings(problems, outline, file)


def outline_of(cells: Sequence[Cell], exports: Exports | None = None) -> Outline:
    steps = (
        Step(str(n), c.source, n, c.execution_count, c.outputs, c.id, is_code=c.kind == "code")
        for n, c in enumerate(cells, 1)
    )
    return Outline(steps, exports)


def unread_note(outline: Outline) -> list[str]:
    """A note on the cells whose code could not be read, if there are any."""
    cells = [outline.label(step) for step in outline.steps.values() if step.code.is_broken]
    return (
        [f"Only the secret check ran on {listed(cells)}: not valid Python, or too long."]
        if cells
        else []
    )
