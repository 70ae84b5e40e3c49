"""One spell of navigator mode: its two threads, and the comments that they lead to."""

import threading
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from ipyopair.core.board import Row, Section
from ipyopair.core.cells import CellRun, Finding
from ipyopair.core.events import Event, Markdown, Notice
from ipyopair.pair.navigator.commentator import Commentator, Ran
from ipyopair.pair.navigator.saves import Saves, is_watched
from ipyopair.project.content import is_data
from ipyopair.project.watch import watch_files
from ipyopair.ui.buttons import button_approver
from ipyopair.ui.screens import open_screen
lazy from ipyopair.pair.pair import Pair

_SECTION = "navigator"
_ROWS_KEPT = 20
_MOST_UNDER_A_CELL = 5


class Navigator:
    """`comments` is shared with later spells, the newest last."""

    def __init__(self, pair: Pair, comments: list[Row]) -> None:
        self._pair, self._comments = pair, comments
        self._unshown: deque[Row] = deque(maxlen=_MOST_UNDER_A_CELL)
        self.project = pair.project
        self._saves = Saves(self.project)
        self._commentator = Commentator(pair, self._saves, self._say)
        self._stop, self._watching = threading.Event(), threading.Event()
        self._watcher = threading.Thread(None, self._watch, "ipyopair-watch", daemon=True)
        pair.files.written.connect(self._own_write)
        self._watcher.start()
        self._watching.wait(3)  # so that the very next save is seen; a huge project carries on

    def stop(self) -> None:
        self._pair.files.written.disconnect(self._own_write)
        self._stop.set()
        self._commentator.stop()
        self._watcher.join(5)

    def cell_ran(self, run: CellRun, findings: Sequence[Finding]) -> None:
        """Show the cell's findings, and any comments that had no sidebar to go to."""
        if not run.is_ours and run.source.strip():
            self._commentator.notice(Ran(run, findings))
        events = [_finding(finding) for finding in findings[:_MOST_UNDER_A_CELL]]
        if more := len(findings) - len(events):
            events.append(Notice(f"/check lists {more} more.", "warning"))
        comments = [self._unshown.popleft() for _ in range(len(self._unshown))]
        if comments and not self._has_sidebar():
            events += map(_comment, comments)
        if events:
            with open_screen(self._pair.shell) as screen:
                for event in events:
                    screen.emit(event)

    def _has_sidebar(self) -> bool:
        """`%opair` offers one to any client, but a plain one cannot draw it."""
        return self._pair.board.is_shown and button_approver(self._pair.shell) is not None

    def _say(self, row: Row) -> None:
        self._comments.append(row)
        self._pair.board.post(_SECTION, Section("Navigator", self._comments[::-1][:_ROWS_KEPT]))
        self._unshown.append(row)

    def _own_write(self, path: Path) -> None:
        self._saves.remember([path])

    def _watch(self) -> None:
        try:
            changes = watch_files(self.project, is_watched, self._stop)
            self._saves.remember(next(changes, ()), self._stop)
            self._watching.set()
            for paths in changes:
                # While a cell runs, a data file that changes is its work and not the user's.
                is_running = bool(self._pair.cell_log and self._pair.cell_log.current)
                for path in sorted(paths):
                    if not (is_running and is_data(path.name)):
                        self._commentator.notice(path)
        except Exception as error:  # as when the system has no watches left
            self._say(Row(f"Saved files are not being watched: {error}", level="error"))
        finally:
            self._watching.set()


def _finding(finding: Finding) -> Event:
    head = f"**{finding.source}** · `{finding.place}`"
    return Markdown(f"> {head}: {finding.message}  \n> Fix: {finding.fix}")


def _comment(row: Row) -> Event:
    if row.level == "error":
        return Notice(f"Navigator: {row.text}", "warning")
    return Markdown(f"**Navigator**, on `{row.detail}`:\n\n{row.text}")
