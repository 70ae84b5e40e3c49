"""The cells run since the last message, with their outputs and plots."""

import re
from dataclasses import replace

from ipyopair.agent.conversation import Seen
from ipyopair.core.cells import CellRun
from ipyopair.core.messages import Image, Text, join_texts
from ipyopair.core.secrets import learn_text, redact
from ipyopair.core.text import fenced, head_and_tail, plural
from ipyopair.kernel.cell_log import CellLog, ModelRun
from ipyopair.notebook.outputs import output_images, outputs_text, without_base64
from ipyopair.pair.context.budget import Budget, length_of, trimmed

_HEADING = "[ipyopair] Cells run since the last message, oldest first:"
_CELL_CHARACTERS = 4000
_ERROR_CHARACTERS = 9000
_SMALLEST_CELL = 250
_FRAME_CHARACTERS = 150  # for the title, the fences and the marks of trimming
_MOST_CELLS = 60
_MOST_PLOTS = 3
_BUDGET_PER_PLOT = 4000
_OUR_LINE = re.compile(r"(?m)^[ \t]*%(?:opair|(?:re)?load_ext ipyopair)\b.*\n?")


class NewCells:
    """`runs` holds all code that ran since the last message; the user's is shown."""

    def __init__(self, log: CellLog | None, seen: Seen) -> None:
        finished = log.runs[:] if log else []
        parts = map(_without_talk, finished[seen.events.get("cells", 0) :])
        self.runs = [run for run in parts if run.source.strip()]
        seen.events["cells"] = len(finished)
        # Of a cell that was run again unchanged, only the last run is of interest.
        latest = {run.source: run for run in self.runs if not isinstance(run, ModelRun)}
        self._cells = [run for run in self.runs if latest.get(run.source) is run]
        self._shown: dict[int, Text] = {}
        for run in self._cells[-_MOST_CELLS:]:
            learn_text(run.source)

    def take_latest_error(self, budget: Budget) -> None:
        budget.spend(Text(_HEADING if self._cells else ""))
        rerun = set()
        for at, run in reversed(list(enumerate(self._cells))):
            if run.failed and run.cell_id not in rerun:
                self._shown[at] = budget.spend(_cell(run, min(budget.left, _ERROR_CHARACTERS)))
                return
            rerun |= {run.cell_id} - {""}

    def take_others(self, budget: Budget) -> None:
        """Newest first, and no cell takes so much that the one before it has no room."""
        budget.spend(self._note_on_rest())
        for at in reversed(range(len(self._cells))[-_MOST_CELLS:]):
            if at not in self._shown:
                room = max(budget.left // 2 if at else budget.left, _SMALLEST_CELL)
                text = _cell(self._cells[at], min(room, _CELL_CHARACTERS))
                if length_of(text) > budget.left:
                    return
                self._shown[at] = budget.spend(text)

    def parts(self) -> list[Text]:
        if not self._cells:
            return []
        note = [self._note_on_rest()] if len(self._shown) < len(self._cells) else []
        shown = [self._shown[at] for at in sorted(self._shown)]
        return [join_texts([Text(_HEADING), *note, *shown], "\n\n")]

    def plots(self, budget: int) -> list[Text | Image]:
        parts: list[Text | Image] = []
        most = min(_MOST_PLOTS, budget // _BUDGET_PER_PLOT)
        for run in reversed(self._cells):
            for image in reversed(output_images(run.outputs)):
                if len(parts) == 2 * most:
                    return parts
                parts[:0] = Text(f"[ipyopair] A plot from In[{run.count}]:"), image
        return parts

    def _note_on_rest(self) -> Text:
        return Text(f"[{plural(len(self._cells) - len(self._shown), 'cell')} left out]")


def _without_talk(run: CellRun) -> CellRun:
    """The run without what was said to the pair; a cell may hold both code and `%opair`."""
    if run.is_ours and run.source.lstrip().startswith(("%%agent", "/")):
        return replace(run, source="")
    if "opair" not in run.source:
        return run
    return replace(run, source=_OUR_LINE.sub("", run.source), failed=run.failed and not run.is_ours)


def _cell(run: CellRun, limit: int) -> Text:
    """The source and the outputs; each gets the room that the other does not need."""
    room = max(limit - _FRAME_CHARACTERS, _SMALLEST_CELL - _FRAME_CHARACTERS)
    source = redact(without_base64(run.source)).strip("\n")
    for_outputs = room - min(len(source), room * 2 // 5)
    outputs = trimmed(outputs_text(run.outputs, for_outputs * 9 // 10), for_outputs + 50)
    source = head_and_tail(source, max(room - length_of(outputs), room * 2 // 5))
    title = f"In[{run.count}]" + (f", cell id {run.cell_id}" if run.cell_id else "")
    head = f"{title}{', failed' if run.failed else ''}:\n{fenced(source, 'python')}"
    if not outputs.text:
        return Text(head)
    safe = f"{head}\n{fenced(outputs.without_values)}" if outputs.without_values else head
    return Text(f"{head}\n{fenced(outputs.text)}", safe)
