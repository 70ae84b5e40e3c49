"""One reply as it streams into a cell.

Replacing an output sends all of its text again. So finished blocks are frozen in outputs of their
own, and only the open end is replaced.
"""

from itertools import pairwise
from time import monotonic

from ipyopair.core.events import Markdown, Quiet
from ipyopair.core.text import one_line
from ipyopair.ui.bundles import bundle_of
from ipyopair.ui.outputs import Outputs
lazy from ipyopair.ui.markdown.parser import cuts

_PATIENCE = 0.7  # seconds of silence before a hint says whom we are waiting for
_FROZEN_SIZE = 1200  # characters of a frozen piece, at least
_THOUGHT_SIZE = 140
# A block is never cut, so that code can be copied whole and a table stays one table. One that has
# grown large is replaced less often instead.
_LARGE = 2500
_CHARACTERS_PER_SECOND = 8000
_LONGEST_PAUSE = 4.0


class StreamedReply:
    def __init__(self, outputs: Outputs, model: str = "") -> None:
        self._outputs = outputs
        self._model = model
        self._started = monotonic()
        self._due = 0.0
        self._hint_id = self._thought_id = self._open_id = ""
        self._frozen_ids: list[str] = []
        self._thought = self._open = ""
        self._arrived: list[str] = []
        self._is_silent = True

    def add_text(self, text: str) -> None:
        self._arrived.append(text)
        if not self._open_id and not text.isspace():
            self.flush()

    def add_thought(self, text: str) -> None:
        """Show how the model's thinking begins, on one line above its answer."""
        if self._open_id or len(self._thought) > _THOUGHT_SIZE * 2:
            return
        self._thought += text
        if self._thought.strip():
            self.drop_hint()
            line = bundle_of(Quiet(f"Thinking: {one_line(self._thought, _THOUGHT_SIZE)}"))
            if self._thought_id:
                self._outputs.show_soon(line, self._thought_id)
            else:
                self._thought_id = self._outputs.show(line)

    def tick(self) -> None:
        now = monotonic()
        if self._arrived and now >= self._due:
            self.flush()
        elif self._is_silent and self._model and now - self._started > _PATIENCE:
            self._is_silent = False
            self._hint_id = self._outputs.show(bundle_of(Quiet(f"Waiting for {self._model}…")))

    def flush(self) -> None:
        """Show all the text that has arrived."""
        if not self._arrived:
            return
        # Something stays in `_arrived` until the text is out, in case an interrupt comes first.
        self._open, self._arrived = self._open + "".join(self._arrived), [""]
        if len(self._open) > _FROZEN_SIZE and "\n" in self._open:
            self._freeze()
        self._show(self._open)
        self._arrived = []
        pause = len(self._open) / _CHARACTERS_PER_SECOND if len(self._open) > _LARGE else 0
        self._due = monotonic() + min(pause, _LONGEST_PAUSE)

    def drop_hint(self) -> None:
        self._outputs.give_up([self._hint_id])
        self._hint_id, self._is_silent = "", False

    def discard(self) -> None:
        self._outputs.give_up([self._hint_id, self._thought_id, *self._frozen_ids, self._open_id])

    def _freeze(self) -> None:
        for start, end in pairwise([0, *cuts(self._open, _FROZEN_SIZE)]):
            self._show(self._open[: end - start])
            self._frozen_ids.append(self._open_id)
            self._open, self._open_id = self._open[end - start :], ""

    def _show(self, text: str) -> None:
        if bundle := bundle_of(Markdown(text)):
            self.drop_hint()
            self._open_id = self._outputs.show(bundle, self._open_id)
