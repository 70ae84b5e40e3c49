"""What a check reports, and how a comment silences it."""

import ast
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from ipyopair.core.cells import Finding, Severity
from ipyopair.core.secrets import redact
from ipyopair.notebook.dataflow.outline import Outline
from ipyopair.notebook.dataflow.steps import Step

_IGNORE = re.compile(r"(?:#|<!--)\s*opair:\s*ignore(?:\s*\[([^\]]*)\])?", re.I)
_ABOUT_WHOLE_CELLS = ("stale", "hidden-state", "order")
_MOST_LISTED = 8


@dataclass(frozen=True, slots=True)
class Problem:
    """A finding that is still tied to its cell. Problems with the same `subject` are one.

    A comment silences it at its own line, or at one of the `related` lines.
    """

    check: str
    severity: Severity
    step: Step
    line: int | None
    message: str
    fix: str
    subject: Hashable
    related: Sequence[tuple[Step, int | None]] = ()

    @property
    def identity(self) -> Hashable:
        return self.check, self.subject

    def is_silenced(self, outline: Outline) -> bool:
        return any(
            _silences(outline.steps.get(step.key, step), self.check, line)
            for step, line in [(self.step, self.line), *self.related]
        )

    def finding(self, outline: Outline, file: str) -> Finding:
        step = outline.steps.get(self.step.key, self.step)
        return Finding(
            self.check,
            self.severity,
            redact(self.message),
            redact(self.fix),
            file if step.number else outline.label(step),
            step.number,
            self.line,
            step.cell_id,
        )


def distinct(problems: Iterable[Problem], outline: Outline) -> list[Problem]:
    """The first problem about each subject, unless a comment silences it."""
    first: dict[Hashable, Problem] = {}
    for problem in problems:
        first.setdefault(problem.identity, problem)
    return [problem for problem in first.values() if not problem.is_silenced(outline)]


def as_findings(problems: Iterable[Problem], outline: Outline, file: str = "") -> list[Finding]:
    """The findings, from top to bottom."""
    ordered = sorted(problems, key=lambda p: (outline.position.get(p.step.key, 0), p.line or 0))
    return [problem.finding(outline, file) for problem in ordered]


def listed(items: Sequence[str]) -> str:
    """`a, b and c`, cut short where there are many."""
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 1], f"{len(items) - _MOST_LISTED + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _silences(step: Step, check: str, line: int | None) -> bool:
    """A comment on a line of its own covers the cell; after code, it covers that statement."""
    if not _IGNORE.search(step.source):
        return False
    for number, text in enumerate(step.source.split("\n"), 1):
        for comment in _IGNORE.finditer(text):
            if comment[1] is not None and check not in re.split(r"[\s,]+", comment[1].lower()):
                continue
            alone = not text[: comment.start()].strip()
            if alone or line is None or check in _ABOUT_WHOLE_CELLS or number in _span(step, line):
                return True
    return False


def _span(step: Step, line: int) -> range:
    """The lines of the innermost statement that holds this one."""
    spans = [
        range(node.lineno, (node.end_lineno or node.lineno) + 1)
        for statement in step.code.statements
        for node in ast.walk(statement.node)
        if isinstance(node, ast.stmt)
    ]
    return min((span for span in spans if line in span), key=len, default=range(line, line + 1))
