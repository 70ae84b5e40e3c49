"""Notebook cells, their runs in the kernel, and findings about them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json

Severity = Literal["high", "medium", "low"]


@dataclass(frozen=True, slots=True)
class Cell:
    """A cell of a saved or open notebook. `id` is "" in old files; outputs are nbformat 4's."""

    id: str
    kind: str
    source: str
    outputs: Sequence[Json] = ()
    execution_count: int | None = None


@dataclass(slots=True)
class CellRun:
    """One execution in the kernel. `cell_id` is "" where the front end sends none.

    `outputs` are nbformat 4's, errors included. `is_ours` marks `%%agent`, `%opair` and
    slash-command cells.
    """

    count: int
    cell_id: str
    source: str
    outputs: list[Json] = field(default_factory=list)
    failed: bool = False
    is_ours: bool = False
    started: float = field(default_factory=time.time, compare=False)


@dataclass(frozen=True, slots=True)
class Finding:
    """A problem and its place, from a check (`source` is its id) or a model ("review").

    `cell` and `line` count from 1; in a notebook, `line` is within the cell.
    """

    source: str
    severity: Severity
    message: str
    fix: str = ""
    file: str = ""
    cell: int | None = None
    line: int | None = None
    cell_id: str = ""

    @property
    def place(self) -> str:
        cell = f"cell {self.cell}" if self.cell else ""
        line = f"line {self.line}" if self.line else ""
        return ", ".join(filter(None, (self.file, cell, line)))


@dataclass(frozen=True, slots=True)
class Report:
    """What a review or `/check` found. `notes` say what was skipped or could not be checked."""

    findings: Sequence[Finding] = ()
    summary: str = ""
    notes: Sequence[str] = ()
    model: str = ""


class PartlyDone(OpairError):
    """A failure, with the report on all that could be done."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report
