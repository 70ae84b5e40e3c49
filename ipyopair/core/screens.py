"""Screens that show nothing themselves."""

from collections.abc import Callable

from ipyopair.core.errors import NobodyToAsk
from ipyopair.core.events import Event
from ipyopair.core.protocols import Approval, Approver, Decision


class Relay:
    """Hands events to a function, and questions to `approver` if there is one."""

    def __init__(
        self, listener: Callable[[Event], object] | None = None, approver: Approver | None = None
    ) -> None:
        self._listener = listener
        self._approver = approver

    def emit(self, event: Event) -> None:
        if self._listener:
            self._listener(event)

    def approve(self, approval: Approval) -> Decision:
        if self._approver is None:
            raise NobodyToAsk(f"Nobody is here to approve this: {approval.title}")
        return self._approver.approve(approval)

    def ask(self, question: str, *, secret: bool = False) -> str:
        if self._approver is None:
            raise NobodyToAsk(f"Nobody is here to answer this: {question}")
        return self._approver.ask(question, secret=secret)
