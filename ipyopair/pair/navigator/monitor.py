"""The checks of a live kernel: kept up to date, listed in the sidebar, and said once."""

import threading
from collections.abc import Hashable, Iterable

from ipyopair.core.board import Row, Section
from ipyopair.core.cells import CellRun, Finding, Report
from ipyopair.core.errors import OpairError
from ipyopair.core.text import plural
from ipyopair.notebook.checks import unread_note
from ipyopair.notebook.checks.live import LiveChecks
from ipyopair.notebook.checks.problem import Problem, as_findings
from ipyopair.pair.navigator.text import TextSource
lazy from ipyopair.pair.pair import Pair

_SECTION = "findings"
_MOST_ROWS = 50


class Monitor:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self.text = TextSource(pair)
        self._checks = LiveChecks(pair.namespace, pair.shell.user_ns_hidden)
        self._lock = threading.RLock()  # the side panel's turns have a thread of their own
        self._rows: list[Row] = []
        self._said: set[Hashable] = set()

    def update(self, runs: Iterable[CellRun]) -> None:
        with self._lock:
            self._checks.update(runs, self.text.latest)
            if self._pair.board.is_shown:
                self._post()

    def unsaid(self, count: int) -> list[Finding]:
        """What the run with this count showed for the first time."""
        with self._lock:
            # What was mended may be said again if it comes back.
            self._said &= {problem.identity for problem in self._checks.standing()}
            new = [each for each in self._checks.shown_by(count) if each.identity not in self._said]
            self._said.update(problem.identity for problem in new)
            return self._findings(new)

    def untold(self, told: frozenset[Hashable]) -> tuple[list[Finding], frozenset[Hashable]]:
        """The standing findings that are not among those told, and all that are told after that."""
        with self._lock:
            new = [problem for problem in self._checks.standing() if problem.identity not in told]
            return self._findings(new), told.union(problem.identity for problem in new)

    def report(self, runs: Iterable[CellRun]) -> Report:
        """Everything that can be found in the kernel and the open notebook."""
        notes = []
        try:
            text = self.text.read(outputs=True)
        except OpairError as error:
            text, notes = None, [str(error).splitlines()[0]]
        with self._lock:
            self._checks.update(runs, text)
            findings, steps = self._checks.everything(), self._checks.outline.steps.values()
            notes += unread_note(self._checks.outline)
        if text is None:
            notes.append(
                "Could not run the order check, and hidden-state sees no deleted cells: the "
                "notebook's text is not at hand. Name the saved file, as in /check analysis.ipynb."
            )
        elif unsaved := sum(not step.number for step in steps):
            notes.append(
                f"The saved notebook lacks {plural(unsaved, 'cell')} that ran. Save it and check "
                "again, so that order and hidden-state see it as it is."
            )
        return Report(findings, notes=notes)

    def _findings(self, problems: Iterable[Problem]) -> list[Finding]:
        return as_findings(problems, self._checks.outline)

    def _post(self) -> None:
        rows = [
            Row(f"{f.message} {f.fix}", f"{f.source} · {f.place}", "warning", f.cell_id, True)
            for f in self._findings(self._checks.standing()[-_MOST_ROWS:])
        ]
        if rows != self._rows:
            self._rows = rows
            if rows:
                self._pair.board.post(_SECTION, Section("Findings", rows))
            else:
                self._pair.board.remove(_SECTION)
