"""The comm between the kernel and the browser pages that run the JupyterLab plugin.

All pages share one comm with a fixed id. Each is known by the session of its messages, which is
also the session of the cells that it runs. `labextension/src/link.ts` is the other end.
"""

import itertools
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, ClassVar, NamedTuple

import comm

from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.core.signal import Signal
from ipyopair.core.version import __version__
from ipyopair.ui.comms import Request, can_listen, listening, receiving

NAME = "ipyopair"  # of the comm and of its target
HELLO_SECONDS = 5.0
REPLY_SECONDS = 15.0


class Page(NamedTuple):
    """One open notebook, as it last described itself. `path` starts at the server's `root`."""

    session: str
    version: str
    root: str
    path: str
    watching: bool  # the side panel is open on this notebook
    widgets: bool  # it can show ipywidgets
    is_open: bool = True

    @property
    def usable(self) -> bool:
        return self.is_open and self.version == __version__


class Link:
    _active: ClassVar[Link | None] = None

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.pages: dict[str, Page] = {}  # replaced, never changed, so any thread may read it
        self.cancel = Cancel()  # the running turn's, so that /quit ends a question
        # These two are sent on the thread that reads messages, which listeners must not hold up.
        self.changed: Signal[[]] = Signal()
        self.asked: Signal[[str, Json]] = Signal()  # a page's session, and its message
        self._greeted: set[str] = set()  # sessions with no hello left to wait for
        self._replies: dict[int, Json | None] = {}
        self._numbers = itertools.count(1)
        self._news = threading.Condition()
        self._resources = ExitStack()
        self._comm: Any = comm.create_comm(target_name=NAME, comm_id=NAME, primary=False)

    @classmethod
    def of(cls, shell: Any) -> Link | None:
        """The shell's link, while the extension is loaded in a kernel."""
        return cls._active if cls._active and cls._active.shell is shell else None

    def open(self) -> None:
        Link._active = self
        comm.get_comm_manager().register_comm(self._comm)
        self._comm.on_msg(self._hear)
        if can_listen(self.shell):
            self._listen()
        elif ioloop := sys.modules.get("tornado.ioloop"):
            # A config file loads us before the kernel has begun to read messages.
            ioloop.IOLoop.current().add_callback(self._listen)
        if Request(self.shell).from_jupyterlab:
            self._announce()

    def _listen(self) -> None:
        if Link._active is self and can_listen(self.shell):
            self._resources.enter_context(listening(self.shell, self._hear))

    def close(self) -> None:
        Link._active = None
        if self.pages:
            self.tell("", "unloaded")
        self._resources.close()
        comm.get_comm_manager().comms.pop(NAME, None)
        self._comm.close(deleting=True)

    def _announce(self) -> None:
        self.tell("", "loaded", version=__version__)

    def tell(self, session: str, kind: str, **fields: object) -> None:
        """Send a message to the page with this session, or to all if it is ""."""
        self._comm.send({"type": kind, "to": session, **fields})

    def ask(self, page: Page, kind: str, **fields: object) -> Any:
        """Send a message and wait for the page's result."""
        number = next(self._numbers)
        self._replies[number] = None
        try:
            self.tell(page.session, kind, request=number, **fields)
            self._wait(
                lambda: bool(self._replies[number]) or not self.pages[page.session].is_open,
                REPLY_SECONDS,
            )
        finally:
            reply = self._replies.pop(number)
        if reply is None:
            # On ipykernel 6, other threads hear nothing during a cell, however awake the page is.
            if threading.current_thread() is threading.main_thread():
                self._update(page._replace(is_open=False))
                self._announce()  # a page that was only asleep says hello again
            raise OpairError(
                f"The browser tab of {page.path} did not answer; it may have been closed.\n"
                "Open the notebook again, and look at the cell before you retry."
            )
        if "error" in reply:
            raise OpairError(str(reply["error"]))
        return reply.get("result")

    def asker(self) -> Page | None:
        """The page that ran the current cell, usable or not."""
        return self.pages.get(Request(self.shell).session)

    def page(self) -> Page | None:
        """The open page of the notebook that ran the current cell, or of any if a console did."""
        pages, asker = self.pages, self.asker()
        if asker and asker.is_open:
            return asker if asker.usable else None
        fitting = (p for p in reversed(pages.values()) if not asker or p.path == asker.path)
        return next((page for page in fitting if page.usable), None)

    def watchers(self) -> list[Page]:
        return [page for page in self.pages.values() if page.usable and page.watching]

    def await_hello(self) -> None:
        """Give the page that ran this cell time to say whether it has the plugin, but only once.

        In a Run All, this cell starts before the browser has heard that the extension is loaded.
        """
        request = Request(self.shell)
        if request.session in self._greeted or not request.from_jupyterlab:
            return
        if can_listen(self.shell):
            self._comm.open()  # a page without the plugin closes it, which ends the wait
            self._announce()
            self._wait(lambda: request.session in self._greeted, HELLO_SECONDS)
        self._greeted.add(request.session)

    def _wait(self, done: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        with receiving(self.shell), self._news:
            # Short waits, because Windows cannot interrupt one.
            while not self._news.wait_for(done, 0.1) and time.monotonic() < deadline:
                pass

    def _hear(self, message: Json) -> bool:
        content, session = message["content"], message["header"]["session"]
        if message["msg_type"] == "comm_info_request" and content.get("target_name") == NAME:
            self._announce()  # a page has loaded, and its reply may be queued behind a cell
        if content.get("comm_id") != NAME:
            return False
        data = content.get("data") or {}
        match data.get("type"):
            case "hello":
                version, root, path = (str(data.get(key)) for key in ("version", "root", "path"))
                watching, widgets = bool(data.get("watching")), bool(data.get("widgets"))
                self._update(Page(session, version, root, path, watching, widgets))
            case "bye" if session in self.pages:
                self._update(self.pages[session]._replace(is_open=False))
            case "reply" if data.get("request") in self._replies:
                self._replies[data["request"]] = data
            case "submit" | "complete":
                self.asked.send(session, data)
        self._greeted.add(session)
        with self._news:
            self._news.notify_all()
        return True

    def _update(self, page: Page) -> None:
        self.pages = {**self.pages, page.session: page}
        self.changed.send()
