"""What the JupyterLab side panel shows, and what becomes of the text typed into it."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from ipyopair.commands.call import Call
from ipyopair.commands.slash import is_command, split_line
from ipyopair.core.cells import CellRun
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Event
from ipyopair.core.messages import Json
from ipyopair.core.screens import Relay
from ipyopair.pair.completion import complete
from ipyopair.sdk.assistant import check_message
from ipyopair.ui.lab_link import Link
from ipyopair.ui.plain import plain_text
from ipyopair.ui.sidebar import Sidebar
lazy from ipyopair.pair.pair import Pair

_LEAVE_NO_CELL = ("quit", "cancel", "model", "driver", "navigator")
_MENU_ITEMS = 200
_STOP_SECONDS = 1.0  # for a cancelled turn to end by itself, before the kernel is interrupted


class Panel:
    """Serves the pages on a thread of its own, so that it answers in the middle of a turn."""

    def __init__(self, pair: Pair, link: Link) -> None:
        self._pair, self._link = pair, link
        self._worker = ThreadPoolExecutor(1, "ipyopair-panel")
        self._sidebar = Sidebar.of(pair.board)
        self._sent: object = None
        self._models: list[str] = []
        self._sidebar.cell_chosen.connect(self._reveal)
        link.asked.connect(lambda session, message: self._later(self._answer, session, message))
        pair.board.changed.connect(self._refresh)
        pair.registry.changed.connect(self._refresh)
        link.changed.connect(self._resend)
        if pair.cell_log:
            pair.cell_log.after_run.connect(self._cell_ran)
        pair.closed.connect(self._close)
        self._resend()

    def _close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)
        self._sidebar.close()

    def _later(self, work: Callable[..., object], *arguments: object) -> None:
        with suppress(RuntimeError):  # the extension has been unloaded
            self._worker.submit(work, *arguments)

    def _cell_ran(self, run: CellRun) -> None:
        if "%config" in run.source:  # it may have changed the models
            self._resend()

    def _refresh(self) -> None:
        self._later(self._send_state)

    def _resend(self) -> None:
        self._later(self._send_state, True)

    def _send_state(self, afresh: bool = False) -> None:
        if afresh:
            self._pair.post_status()
            self._models = self._pair.router.known_models()
        status, commands = self._pair.board.status, self._pair.registry.slash_commands()
        state = {
            "sidebar": self._sidebar.widget.model_id,
            "mode": status.mode,
            "model": status.model,
            "models": self._models,
            "busy": self._pair.running is not None,
            "commands": [
                {"text": f"/{name}", "hint": c.usage.partition(" ")[2], "summary": c.summary}
                for name, c in sorted(commands.items())
            ],
        }
        if afresh or state != self._sent:
            self._sent = state
            self._link.tell("", "state", state=state)

    def _reveal(self, cell_id: str) -> None:
        for page in self._link.watchers():
            self._link.tell(page.session, "reveal", id=cell_id)

    def _answer(self, session: str, message: Json) -> None:
        text = str(message.get("text", ""))
        handlers = {"submit": self._submit, "complete": self._complete}
        try:
            reply: Json = {"result": handlers[message["type"]](text)}
        except OpairError as error:
            reply = {"error": str(error)}
        except Exception as error:
            reply = {"error": str(OpairError(f"ipyopair failed unexpectedly: {error!r}"))}
        self._send_state()
        self._link.tell(session, "reply", request=message.get("request"), **reply)

    def _complete(self, text: str) -> list[str]:
        return complete(self._pair, text)[:_MENU_ITEMS]

    def _submit(self, text: str) -> Json:
        """The source of a cell to add and run, or what a command that acted directly said."""
        check_message(text)
        text, running = text.strip(), self._pair.running
        if is_command(text):
            command = self._pair.registry.find_slash(split_line(text)[0])
            if command.slash in _LEAVE_NO_CELL or (running and command.when_busy != "refuse"):
                return self._act(text)
        if running:
            raise OpairError("The agent is busy.\nWait for it, press Esc to stop it, or use /quit.")
        return {"cell": text if is_command(text) and "\n" not in text else f"%%agent\n{text}"}

    def _act(self, line: str) -> Json:
        running, events = self._pair.running, list[Event]()
        self._pair.slash(line, Relay(events.append))
        said = "\n".join(filter(None, map(plain_text, events)))
        return {"said": said, "interrupt": running is not None and self._is_stuck(running)}

    def _is_stuck(self, turn: Call) -> bool:
        """Whether a turn goes on though it was cancelled, as it does inside code or `input()`."""
        deadline = time.monotonic() + _STOP_SECONDS
        while turn.cancel.requested and self._pair.running is turn:
            if time.monotonic() > deadline:
                return True
            time.sleep(0.02)
        return False
