"""The outputs that one cell's screen has made, each of which it can change later."""

import os
import sys
from collections import deque
from collections.abc import Iterable
from typing import Any

from ipyopair.ui.bundles import Bundle


class Outputs:
    """A kernel can replace an output but not remove it, so one that is given up is used again."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._spare: deque[str] = deque()
        self._waiting: dict[str, Bundle] = {}
        self._shown: dict[str, tuple[Bundle, Bundle]] = {}
        self._wiped: list[str] = []

    @property
    def has_spare(self) -> bool:
        return bool(self._spare)

    @property
    def were_wiped(self) -> bool:
        return bool(self._wiped)

    def show(self, bundle: Bundle, output_id: str = "", metadata: Bundle | None = None) -> str:
        """Replace the output with this id, or else add one; return its id."""
        if not output_id and self._spare:
            output_id = self._spare.popleft()
        self._waiting.pop(output_id, None)
        transient = {"display_id": output_id or os.urandom(8).hex()}
        self._shell.display_pub.publish(
            bundle, metadata or {}, transient=transient, update=bool(output_id)
        )
        self._shown[transient["display_id"]] = bundle, metadata or {}
        return transient["display_id"]

    def note_clearing(self) -> None:
        """The user's code is about to call `clear_output`, perhaps only for an Output widget."""
        widgets = getattr(sys.modules.get("ipywidgets.widgets.widget"), "_instances", {})
        if not any(getattr(one, "msg_id", "") for one in list(widgets.values())):
            self._wiped = list(self._shown)

    def show_wiped(self, heading: Bundle) -> None:
        """Show once more what has been cleared, since it is the record of the turn."""
        wiped, self._wiped = self._wiped, []
        publish = self._shell.display_pub.publish
        publish(heading, {})
        for output_id in wiped:
            publish(*self._shown[output_id], transient={"display_id": output_id})

    def show_soon(self, bundle: Bundle, output_id: str) -> None:
        """Replace an output at the next `flush`, unless something newer comes first."""
        self._waiting[output_id] = bundle

    def give_up(self, output_ids: Iterable[str]) -> None:
        """Hand these outputs to whatever is shown next. Until then they are blank."""
        given_up = list(filter(None, output_ids))
        self._spare.extendleft(reversed(given_up))
        self._waiting |= {output_id: {"text/plain": ""} for output_id in given_up}

    def flush(self) -> None:
        for output_id, bundle in list(self._waiting.items()):
            self.show(bundle, output_id)
