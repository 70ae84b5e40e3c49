"""The widgets of one question: some buttons, and a text box with a button of its own."""

import logging
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

import ipywidgets

from ipyopair.core.messages import Json

# Enter in the box is sent just before the text is.
_TEXT_FOLLOWS_SECONDS = 0.25

# A page's last word to a closed widget would be logged as "No such comm" in some cell's output.
_closed: deque[object] = deque(maxlen=200)
logging.getLogger("Comm").addFilter(lambda record: not any(map(_closed.count, record.args or ())))


class Controls:
    """`choice` is the label of the button that was pressed; Enter presses the text box's."""

    def __init__(
        self, choices: Sequence[str], sends_text: str, placeholder: str, *, text_required: bool
    ) -> None:
        self.choice = ""
        self.was_seen = False
        self.refused = False  # the front end has no widgets, and said so
        self.comm_ids: set[str] = set()
        self._made: list[Any] = []
        self._sends_text = sends_text
        self._text_required = text_required
        self._entered_at: float | None = None

        wide = self._layout(flex="1 1 12em", width="auto", max_width="40em")
        self._box = self._make(
            ipywidgets.Text, placeholder=placeholder, continuous_update=False, layout=wide
        )
        self._box.on_msg(self._entered)
        buttons = [self._button(label) for label in (*choices, sends_text)]
        buttons[0].button_style = "primary"
        self._parts = [*buttons, self._box] if choices else [self._box, *buttons]
        self._row = self._make(ipywidgets.HBox, layout=self._layout(flex_flow="row wrap"))
        self._row.add_class("ipyopair-prompt")
        self._row.comm.on_close(lambda message: setattr(self, "refused", not self.was_seen))
        self.id: str = self._row.model_id
        self.recount()

    @property
    def bundle(self) -> Json:
        view = {"version_major": 2, "version_minor": 0, "model_id": self.id}
        return {
            "application/vnd.jupyter.widget-view+json": view,
            "text/plain": "Waiting for an answer.",
        }

    @property
    def text(self) -> str:
        return str(self._box.value).strip()

    @property
    def is_seen(self) -> bool:
        """Whether a page has drawn the controls since the last `recount`, and still does."""
        return bool(self._counter._view_count)

    def recount(self) -> None:
        """Add an invisible widget, which each page that draws the controls reports."""
        hidden = self._layout(display="none")
        self._counter = self._make(ipywidgets.Box, _view_count=0, layout=hidden)
        self._counter.observe(lambda change: setattr(self, "was_seen", True), "_view_count")
        self._row.children = [*self._parts, self._counter]

    def settle(self) -> None:
        """Act on Enter, once the text has had time to arrive."""
        if self._entered_at and time.monotonic() - self._entered_at > _TEXT_FOLLOWS_SECONDS:
            self._entered_at = None
            if self.text:
                self._choose(self._sends_text)

    def close(self) -> None:
        _closed.extend(self.comm_ids)
        for widget in reversed(self._made):
            widget.close()

    def _entered(self, widget: Any, content: Json, buffers: Any) -> None:
        if content.get("event") == "submit":
            self._entered_at = time.monotonic()

    def _choose(self, label: str) -> None:
        if not self.choice and (self.text or not self._text_required):
            self.choice = label

    def _button(self, label: str) -> Any:
        fitting = self._layout(width="auto", min_width="7em", max_width="100%")
        button = self._make(ipywidgets.Button, description=label, tooltip=label, layout=fitting)
        button.on_click(lambda button: self._choose(label))
        return button

    def _layout(self, **properties: str) -> Any:
        return self._make(ipywidgets.Layout, **properties)

    def _make(self, kind: Any, **traits: object) -> Any:
        widget = kind(**traits)
        made = [widget.style, widget] if widget.has_trait("style") else [widget]
        self._made += made
        self.comm_ids.update(part.model_id for part in made)
        return widget
