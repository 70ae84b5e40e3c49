"""The tools that read and change notebook cells."""

from functools import cached_property
from typing import Literal

from ipyopair.commands.call import Call
from ipyopair.commands.declare import tool
from ipyopair.core.messages import Image, Text
from ipyopair.core.permission import Access
lazy from ipyopair.pair.cells.notebooks import Notebooks
lazy from ipyopair.pair.pair import Pair


class CellTools:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair

    @cached_property
    def _notebooks(self) -> Notebooks:
        return Notebooks(self._pair)

    @tool(Access.READ)
    def read_notebook(
        self, call: Call, path: str = "", cell: str | int = "", start: int = 1
    ) -> list[Text | Image]:
        """Read a notebook's cells with their numbers, ids and trimmed outputs.

        Args:
            path: Leave it out for the open notebook.
            cell: The id or number of one cell, to get its full outputs and its plots.
            start: The number of the first cell to show, for long notebooks.
        """
        return self._notebooks.read(call, path, cell, start)

    @tool(Access.WRITE)
    def insert_cell(
        self,
        call: Call,
        source: str,
        after: str | int = "",
        kind: Literal["code", "markdown"] = "code",
        path: str = "",
    ) -> Text:
        """Add a cell. It is not run.

        Args:
            after: The id or number of the cell above it; 0 is the top. By default it goes below
                the current message, or at the end of a notebook that is not the open one.
            path: Leave it out for the open notebook.
        """
        return Text(self._notebooks.editor(call, path).insert(source, kind, after))

    @tool(Access.WRITE)
    def edit_cell(self, call: Call, cell: str | int, source: str, path: str = "") -> Text:
        """Replace the whole source of a cell. It is not run.

        Args:
            cell: Its id, or its number from read_notebook, which is not its In[n].
            path: Leave it out for the open notebook.
        """
        return Text(self._notebooks.editor(call, path).edit(cell, source))

    @tool(Access.WRITE)
    def delete_cell(self, call: Call, cell: str | int, path: str = "") -> Text:
        """Delete a cell, given its id or number. Leave path out for the open notebook."""
        return Text(self._notebooks.editor(call, path).delete(cell))

    @tool(Access.RUN)
    def run_cell(self, call: Call, cell: str | int) -> object:
        """Run a cell of the open notebook, given its id or number, and get its outputs."""
        return self._notebooks.run(call, cell)


def install(pair: Pair) -> None:
    pair.registry.add_declared(CellTools(pair))
