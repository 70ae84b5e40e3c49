"""The checks on a running kernel. Each run costs about as much as reading that one cell."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ipyopair.core.cells import CellRun, Finding
from ipyopair.notebook.checks import hidden_state, join, order, saved, secret
from ipyopair.notebook.checks.leakage import Leakage
from ipyopair.notebook.checks.no_effect import NoEffect
from ipyopair.notebook.checks.problem import Problem, as_findings, distinct
from ipyopair.notebook.checks.stale import Stale
from ipyopair.notebook.dataflow.exports import Exports
from ipyopair.notebook.dataflow.graph import Graph, Run
from ipyopair.notebook.dataflow.outline import Outline
from ipyopair.notebook.dataflow.placement import NotebookText, Placement

# What these find can come and go through changes to other cells.
_ABOUT_STATE = ("stale", "hidden-state", "order")


class LiveChecks:
    """`given` holds the names that the kernel had before any cell, as from a startup file."""

    def __init__(self, namespace: Mapping[str, Any], given: Iterable[str] = ()) -> None:
        self._namespace, self._given = namespace, frozenset(given)
        self._exports = Exports(Path())
        self._placement = Placement(self._exports)
        self._graph = Graph(self.outline)
        self._stale, self._leakage, self._no_effect = Stale(self._graph), Leakage(), NoEffect()
        self._standing: dict[str, list[Problem]] = {}  # by the cell whose run showed them

    @property
    def outline(self) -> Outline:
        return self._placement.outline

    def update(self, runs: Iterable[CellRun], text: NotebookText | None) -> None:
        """Take in new runs, and the notebook's text."""
        self._exports.forget()
        self._placement.set_text(text)
        latest: dict[str, tuple[Run, list[Problem]]] = {}
        for cell_run in runs:
            step = self._placement.add(cell_run)
            self._follow_outline()
            run, found = self._graph.record(step), list[Problem]()
            with suppress(RecursionError):
                found += [
                    *secret.check(step),
                    *self._no_effect.check(step, would_warn=_old_pandas()),
                ]
                found += self._leakage.check(step, self.outline)
            step.outputs = [step.error] if step.error else ()  # the others may be large
            latest[step.key] = run, found
        self._follow_outline()
        for key, (run, found) in latest.items():
            with suppress(Exception):  # frames can hold anything, keys that do not hash included
                found += join.check(run, self._graph, self._namespace)
            self._standing[key] = found
        self._review(latest)

    def standing(self) -> list[Problem]:
        """What the runs so far have shown, and nothing has mended."""
        return distinct((each for found in self._standing.values() for each in found), self.outline)

    def shown_by(self, count: int) -> list[Problem]:
        """What the run with this count has shown."""
        keys = (key for key in self._standing if self._graph.runs[key].step.count == count)
        return distinct((each for key in keys for each in self._standing[key]), self.outline)

    def everything(self) -> list[Finding]:
        """The findings in the whole notebook, also in cells that have not run."""
        runs = [run for run in self._graph.runs.values() if self._is_as_written(run)]
        problems = [
            *(each for run in runs for each in hidden_state.check_run(run, self._graph)),
            *self._not_given(saved.in_code(self.outline)),
            *self._stale.check_all(),
            *(each for each in self.standing() if each.check in ("join", "secret", "no-effect")),
        ]
        return as_findings(distinct(problems, self.outline), self.outline)

    def _follow_outline(self) -> None:
        if self._graph.outline is not self.outline:
            self._graph.arrange(self.outline)

    def _review(self, just_run: Mapping[str, object]) -> None:
        for key, found in list(self._standing.items()):
            run = self._graph.runs[key]
            kept = [each for each in found if each.check not in _ABOUT_STATE]
            if key in just_run or len(kept) < len(found):
                kept += self._about_state(run)
            self._standing[key] = [each for each in kept if self._is_as_written(each)]
            if not self._standing[key]:
                del self._standing[key]

    def _about_state(self, run: Run) -> list[Problem]:
        if not self._is_as_written(run):
            return []
        return [
            *self._stale.check(run),
            *hidden_state.check_run(run, self._graph),
            *self._not_given(hidden_state.check(run.step, self.outline)),
            *self._not_given(order.check(run.step, self.outline)),
        ]

    def _not_given(self, problems: Iterable[Problem]) -> list[Problem]:
        return [each for each in problems if each.subject not in self._given]

    def _is_as_written(self, about: Run | Problem) -> bool:
        written = self.outline.steps.get(about.step.key)
        return written is not None and written.source == about.step.source


def _old_pandas() -> bool:
    """Whether a change to a single column may still reach its frame."""
    return str(getattr(sys.modules.get("pandas"), "__version__", "0.")).startswith(
        ("0.", "1.", "2.")
    )
