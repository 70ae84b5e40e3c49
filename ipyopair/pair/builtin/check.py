"""`/check`, and the checks that follow the kernel. Until something needs them, they do no work."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
lazy from glob import glob

from ipyopair.commands.call import Call
from ipyopair.commands.declare import slash
from ipyopair.core.cells import CellRun, Finding, PartlyDone, Report
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Text
from ipyopair.core.text import plural
from ipyopair.sdk.assistant import Briefing
lazy from ipyopair.pair.navigator.files import check_files
lazy from ipyopair.pair.navigator.monitor import Monitor
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.pair.review.findings import report_text, show_report

_MOST_TOLD = 10


class Checks:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._waiting = deque(pair.cell_log.runs if pair.cell_log else ())

    @cached_property
    def _monitor(self) -> Monitor:
        return Monitor(self._pair)

    @property
    def _is_active(self) -> bool:
        return self._pair.mode == "navigator" or self._pair.board.is_shown

    def _notebooks(self, finished: list[str]) -> list[str]:
        return sorted(glob("*.ipynb") + glob("*/*.ipynb"))

    @slash("check", slash_style="words", argument_hint="[NOTEBOOK...]", complete=_notebooks)
    def check(self, call: Call, *names: str) -> Report:
        """Find notebook mistakes, with no model.

        With no argument it checks the kernel and the open notebook; in a shell, every notebook of
        the project that git does not ignore. Otherwise it checks the saved notebooks and folders
        that you name. `# opair: ignore[ID]` in a cell silences one check there.
        """
        if option := next((name for name in names if name.startswith("--")), None):
            raise OpairError(f"/check has no option {option}.\nUsage: /check [NOTEBOOK...]")
        failures: list[str] = []
        if names or not self._pair.cell_log:
            project = self._pair.project
            report, failures = check_files(project, names or [str(project.root)], call.cancel)
        else:
            report = self._monitor.report(self._take_waiting())
        if report.findings or report.notes or not failures:
            show_report(call.screen, report)
        if report.findings and self._pair.cell_log:
            self._pair.conversation.tell(Text(f"[ipyopair] /check reports:\n{report_text(report)}"))
        if len(failures) > 1:
            causes = " ".join(failure.splitlines()[0] for failure in failures)
            failures = [f"{plural(len(failures), 'notebook')} could not be read.\n{causes}"]
        if failures:
            raise PartlyDone(failures[0], report)
        return report

    def before_run(self, run: CellRun) -> None:
        if self._is_active:
            with suppress(Exception):
                self._monitor.text.refresh()

    def after_run(self, run: CellRun) -> None:
        self._waiting.append(run)
        if not self._is_active:
            return
        findings: Sequence[Finding] = ()
        navigating = self._pair.mode == "navigator"
        with suppress(Exception):  # a check that fails is not the user's problem
            self._catch_up(wait=navigating)
            findings = self._monitor.unsaid(run.count) if navigating else ()
        if navigating:
            self._pair.cell_checked.send(run, findings)

    def sidebar_shown(self) -> None:
        with suppress(Exception):
            self._catch_up(wait=False)

    def context(self, briefing: Briefing) -> list[Text]:
        """The findings that the model has not been told of."""
        with suppress(Exception):
            if any(map(_is_users_code, list(self._waiting))):
                self._monitor.text.refresh()
                self._catch_up(wait=True)
            if "_monitor" in vars(self):
                told = briefing.seen.events.get("findings", frozenset())
                new, briefing.seen.events["findings"] = self._monitor.untold(told)
                lines = [f"- {f.source}, {f.place}: {f.message} {f.fix}" for f in new[-_MOST_TOLD:]]
                return [Text("\n".join(["[ipyopair] The checks found:", *lines]))] if new else []
        return []

    def _catch_up(self, *, wait: bool) -> None:
        if wait:
            self._monitor.text.wait()
        self._monitor.update(self._take_waiting())

    def _take_waiting(self) -> list[CellRun]:
        return [self._waiting.popleft() for _ in range(len(self._waiting))]


def _is_users_code(run: CellRun) -> bool:
    lines = run.source.strip().splitlines()
    return not run.is_ours and not all(line.startswith(("%load_ext", "%config")) for line in lines)


def install(pair: Pair) -> None:
    checks = Checks(pair)
    pair.registry.add_declared(checks)
    if log := pair.cell_log:
        log.before_run.connect(checks.before_run)
        log.after_run.connect(checks.after_run)
        pair.closed.connect(lambda: log.before_run.disconnect(checks.before_run))
        pair.closed.connect(lambda: log.after_run.disconnect(checks.after_run))
        pair.board.shown.connect(checks.sidebar_shown)
        pair.context_sources.append(checks.context)
