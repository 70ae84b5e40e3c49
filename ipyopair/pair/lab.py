"""The JupyterLab plugin's part in the pair: the live notebook, and the side panel once shown."""

import threading
from contextlib import ExitStack

from ipyopair.commands.call import Call
from ipyopair.core.cancel import Cancel
from ipyopair.core.events import Notice
from ipyopair.core.version import __version__
from ipyopair.ui.comms import can_listen, receiving
from ipyopair.ui.lab_link import Link, Page
from ipyopair.ui.lab_notebook import LabNotebook
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.pair.panel import Panel

_WAS_AWAY = "This page was away during the pair's turn. Its output is lost, its questions declined."


class Plugin:
    def __init__(self, pair: Pair, link: Link) -> None:
        self._pair, self._link = pair, link
        self._notebook = LabNotebook(link)
        self._panel_lock = threading.Lock()
        self._has_panel = False
        self._warned: set[str] = set()  # the sessions of pages that a warning was about
        self._turn = ExitStack()
        self._left_in_turn: Page | None = None

    def connect(self) -> None:
        pair = self._pair
        self._link.changed.connect(self._pages_changed)
        pair.turn_started.connect(self._turn_started)
        pair.turn_ended.connect(lambda call: self._turn_over())
        if pair.cell_log:  # even if an interrupt kept the turn from saying that it has ended
            pair.cell_log.after_run.connect(lambda run: self._turn_over())
        self._link.await_hello()
        self._pages_changed()

    def _pages_changed(self) -> None:
        self._offer_notebook()
        self._explain_missing_output()
        if self._has_panel or not self._link.watchers():
            return
        if self._pair.running:
            threading.Thread(target=self._start_panel, daemon=True).start()
        else:  # the sidebar looks at variables, so not while a cell may be changing them
            self._pair.shell.kernel.io_loop.add_callback(self._start_panel)

    def _offer_notebook(self) -> None:
        reachable = can_listen(self._pair.shell) and self._link.page()
        self._pair.live_notebook = self._notebook if reachable else None

    def _explain_missing_output(self) -> None:
        """A cell's output reaches only the page that ran it, so its successor is told."""
        asker = self._link.asker()
        if self._pair.running and asker and not asker.is_open and asker.session not in self._warned:
            self._warned.add(asker.session)
            self._left_in_turn = asker
        left = self._left_in_turn
        for page in self._link.pages.values():
            if left and page.usable and page.path == left.path:
                self._left_in_turn = None
                if page.session != left.session:  # or else it was only asleep
                    self._link.tell(page.session, "warn", text=_WAS_AWAY)

    def _start_panel(self) -> None:
        with self._panel_lock:
            if not self._has_panel and Link.of(self._pair.shell) is self._link:
                self._has_panel = True
                Panel(self._pair, self._link)

    def _turn_started(self, call: Call) -> None:
        if threading.current_thread() is not threading.main_thread():
            return  # a command from the panel
        self._link.cancel = call.cancel
        self._link.await_hello()
        self._offer_notebook()
        self._warn_of_mismatch(call)
        if self._link.watchers():
            self._start_panel()
        if self._link.pages:
            self._turn.enter_context(receiving(self._pair.shell))

    def _turn_over(self) -> None:
        if threading.current_thread() is threading.main_thread() and not self._pair.running:
            self._turn.close()
            self._link.cancel = Cancel()

    def _warn_of_mismatch(self, call: Call) -> None:
        page = self._link.asker()
        if page and page.version != __version__ and page.session not in self._warned:
            self._warned.add(page.session)
            text = (
                f"The JupyterLab plugin is version {page.version} and the kernel's ipyopair is "
                f"{__version__}, so the side panel and live cells are off. Install the same "
                "version for both, restart the kernel and reload the page."
            )
            call.screen.emit(Notice(text, "warning"))
