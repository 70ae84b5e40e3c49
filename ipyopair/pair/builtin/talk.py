"""The model's question to the user, and the user's shortest question to the model: /fix."""

from ipyopair.commands.call import Call
from ipyopair.commands.declare import slash, tool
from ipyopair.core.cells import CellRun
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Notice
from ipyopair.core.messages import Text
from ipyopair.core.permission import Access
from ipyopair.core.prompts import prompt
from ipyopair.core.secrets import redact
from ipyopair.core.text import fenced, head_and_tail
lazy from ipyopair.notebook.outputs import outputs_text
lazy from ipyopair.pair.pair import Pair

_ERROR_CHARACTERS = 3000


class Talk:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair

    @tool(Access.TALK)
    def ask_user(self, call: Call, question: str) -> Text:
        """Ask the user one question and wait for the answer. Not for what you can look up."""
        return Text(call.screen.ask(question).strip() or "[The user gave no answer.]")

    @slash("fix", slash_style="text", argument_hint="[HINT]")
    def fix(self, call: Call, hint: str = "") -> None:
        """Explain the last error and propose the repair."""
        if self._pair.cell_log is None:
            raise OpairError("/fix needs a kernel.\nRun it in a notebook or in IPython.")
        if (run := _last_failure(self._pair.cell_log.runs)) is None:
            call.screen.emit(Notice("No cell has failed, so there is nothing to fix."))
            return
        source = fenced(head_and_tail(redact(run.source), _ERROR_CHARACTERS), "python")
        name = f"In[{run.count}]" + (f" (id {run.cell_id})" if run.cell_id else "")
        errors = [output for output in run.outputs if output["output_type"] == "error"]
        failure = [Text(f"[ipyopair] Cell {name} failed:\n{source}")]
        failure += [outputs_text(errors, _ERROR_CHARACTERS)] if errors else []
        self._pair.converse(f"{prompt(__file__, 'fix')} {hint}".strip(), call, attached=failure)


def _last_failure(runs: list[CellRun]) -> CellRun | None:
    """The latest failed run of a cell that has not been run again since."""
    later = set()
    for run in reversed(runs):
        identity = run.cell_id or run.source
        if run.failed and not run.is_ours and identity not in later:
            return run
        later.add(identity)
    return None


def install(pair: Pair) -> None:
    pair.registry.add_declared(Talk(pair))
