"""Without the plugin the open notebook cannot be changed, so code is offered to the user."""

from typing import Any

from ipyopair.commands.call import Call, Change
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Code
from ipyopair.pair.cells.editor import CellName
from ipyopair.pair.writing import cell_change
from ipyopair.ui.frontend import allows_input

_OFFERED = "Offered code as the next cell, without running it"


class OfferingEditor:
    def __init__(self, shell: Any, call: Call) -> None:
        self._shell, self._call = shell, call

    def insert(self, source: str, kind: str, after: CellName) -> str:
        return (
            f"No cell was inserted: this front end does not allow it. {self._offer(source, kind)}"
        )

    def edit(self, cell: CellName, source: str) -> str:
        return f"The cell was NOT edited: this front end does not allow it. {self._offer(source)}"

    def delete(self, cell: CellName) -> str:
        raise OpairError("This front end does not allow deleting cells.\nAsk the user to do it.")

    def _offer(self, source: str, kind: str = "code") -> str:
        effect = cell_change("Offer this as the next cell", "", source)
        # IPython carries one such offer for each cell, and only of code.
        taken = any(change.description == _OFFERED for change in self._call.ledger.changes)
        if taken or kind != "code" or not allows_input(self._shell):
            language = "python" if kind == "code" else kind
            self._call.screen.emit(Code(source, language, "Copy this into a cell"))
            return "The text was shown to the user to copy. It has not run."
        self._call.authorise(effect)
        self._shell.set_next_input(source)
        self._call.ledger.changes.append(Change(_OFFERED))
        return "The code was offered to the user as their next cell. It has not run."
