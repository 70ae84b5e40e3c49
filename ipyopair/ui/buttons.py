"""Questions answered with buttons while the cell is still running."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ipyopair.core.errors import Cancelled
from ipyopair.core.messages import Json
from ipyopair.core.protocols import Approval, Approver, Decision
from ipyopair.ui.characters import revealed
from ipyopair.ui.comms import Request, can_listen, deliver_while_waiting, listening
from ipyopair.ui.frontend import allows_input
from ipyopair.ui.questions import Typed
lazy from ipyopair.ui.lab_controls import Controls
lazy from ipyopair.ui.lab_link import Link, Page

# How long the controls may go unseen: where widgets may not work at all, and where they do.
_TRIAL_SECONDS = 4.0
_UNSEEN_SECONDS = 12.0
_POLL_SECONDS = 0.05

_shows_widgets: dict[str, bool] = {}  # by session, once we know


def button_approver(shell: Any) -> Approver | None:
    """Buttons for the running cell, or None where no widgets answer."""
    if not (can_listen(shell) and allows_input(shell)):
        return None
    request = Request(shell)
    # Other clients are not even tried: that would cost them a wait and leave an empty output.
    is_vs_code, is_colab = request.cell_id.startswith("vscode-"), "colab" in request.metadata
    if not (request.from_jupyterlab or is_vs_code or is_colab):
        return None
    buttons = Buttons(shell, request)
    return None if buttons.are_shown is False else buttons


class Buttons:
    """Draws controls under a question that the screen has shown, and removes them afterwards.

    If the controls never appear, it asks through `input()`.
    """

    def __init__(self, shell: Any, request: Request) -> None:
        self._shell = shell
        self._request = request
        self._link = Link.of(shell)
        self._newcomer = False

    @property
    def _page(self) -> Page | None:
        return self._link.pages.get(self._request.session) if self._link else None

    @property
    def are_shown(self) -> bool | None:
        """Whether this front end shows widgets; None until it has been tried."""
        page = self._page
        return page.widgets if page and page.usable else _shows_widgets.get(self._request.session)

    def approve(self, approval: Approval) -> Decision:
        choices = {"Approve": Decision(True)}
        if approval.always:
            choices[f"Always {revealed(approval.always)}"] = Decision(True, always=True)
        controls = Controls(list(choices), "Decline", "Why not? (optional)", text_required=False)
        if not self._answered(controls):
            return Typed(self._shell).approve(approval)
        return choices.get(controls.choice) or Decision(False, reason=controls.text)

    def ask(self, question: str, *, secret: bool = False) -> str:
        if not secret:  # a widget's state can be saved in the notebook
            controls = Controls([], "Answer", "Your answer", text_required=True)
            if self._answered(controls):
                return controls.text
        return Typed(self._shell).ask(question, secret=secret)

    def _answered(self, controls: Controls) -> bool:
        with (
            listening(self._shell, self._notice_newcomer),
            deliver_while_waiting(self._shell, controls.comm_ids) as wait,
            self._displayed(controls),
        ):
            self._wait_for(controls, wait)
        _shows_widgets.setdefault(self._request.session, controls.was_seen)
        return bool(controls.choice)

    def _wait_for(self, controls: Controls, wait: Callable[[float], None]) -> None:
        """Wait for a choice, or until it is clear that the controls were never shown."""
        seen_at = time.monotonic()
        while not (controls.choice or controls.refused):
            wait(_POLL_SECONDS)
            controls.settle()
            if controls.is_seen:
                seen_at = time.monotonic()
                if self._newcomer:  # a page that is reloaded says nothing, but its successor does
                    self._newcomer = False
                    controls.recount()
            unseen = time.monotonic() - seen_at
            self._check_still_wanted(is_lost=controls.was_seen and unseen > _UNSEEN_SECONDS)
            patience = _UNSEEN_SECONDS if self.are_shown else _TRIAL_SECONDS
            if not controls.was_seen and unseen > patience:
                return

    def _check_still_wanted(self, is_lost: bool) -> None:
        if self._link:
            self._link.cancel.check()
        if is_lost or (self._page and not self._page.is_open):
            raise Cancelled(
                "Declined: the question is no longer on screen, as after a page reload.\n"
                "Run the cell again."
            )

    def _notice_newcomer(self, message: Json) -> bool:
        if message["header"]["session"] != self._request.session:
            self._newcomer |= message["msg_type"] in ("kernel_info_request", "execute_request")
        return False

    @contextmanager
    def _displayed(self, controls: Controls) -> Iterator[None]:
        publish, place = self._shell.display_pub.publish, {"display_id": controls.id}
        try:
            publish(controls.bundle, transient=place)
            self._tell_page("prompt-opened")
            yield
        finally:
            publish({}, transient=place, update=True)
            self._tell_page("prompt-closed")
            controls.close()

    def _tell_page(self, kind: str) -> None:
        """The plugin scrolls to the controls, adds the keys, and removes the emptied output."""
        if self._link and (page := self._page) and page.usable:
            self._link.tell(page.session, kind, id=self._request.cell_id)
