"""The open notebook, reached through the JupyterLab plugin."""

import uuid
from pathlib import Path
from typing import Any

from ipyopair.core.cells import Cell
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.ui.comms import Request
from ipyopair.ui.lab_link import Link


class LabNotebook:
    """A `LiveNotebook`: the one whose cell is running, where several share the kernel."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._added: dict[str, list[str]] = {}  # by the running request: its cell, and its new ones

    @property
    def path(self) -> Path | None:
        """None where the server's files are not the kernel's."""
        page = self._link.page()
        path = page and Path(page.root, page.path).expanduser()
        return path.resolve() if path and path.is_file() else None

    def has_unsaved_changes(self) -> bool:
        return bool(self._ask("unsaved"))

    def cells(self, *, outputs: bool = False) -> list[Cell]:
        return [_cell(fields) for fields in self._ask("cells", outputs=outputs)]

    def cell(self, cell_id: str) -> Cell:
        return _cell(self._ask("cell", id=cell_id))

    def insert(self, source: str, kind: str, after: str | None, cell_id: str = "") -> str:
        request = Request(self._link.shell)
        below = self._added.get(request.id, [request.cell_id])
        new = {"id": cell_id or str(uuid.uuid4()), "kind": kind, "source": source}
        made = str(self._ask("insert", cell=new, after=below if after is None else after))
        if after is None or after in below:
            self._added = {request.id: [*below, made]}
        return made

    def edit(self, cell_id: str, source: str, expected: str) -> None:
        self._ask("edit", id=cell_id, source=source, expected=expected)

    def delete(self, cell_id: str, expected: str) -> None:
        self._ask("delete", id=cell_id, expected=expected)

    def keep(self, cell_id: str) -> str:
        self._ask("keep", id=cell_id, copy=(copy := str(uuid.uuid4())))
        return copy

    def put_back(self, copy: str, after: str | None) -> bool:
        below = [Request(self._link.shell).cell_id]
        return bool(self._ask("put-back", copy=copy, after=below if after is None else after))

    def show_outputs(self, cell_id: str, outputs: list[Json]) -> None:
        self._ask("show-outputs", id=cell_id, outputs=outputs)

    def _ask(self, kind: str, **fields: object) -> Any:
        if (page := self._link.page()) is None:
            raise OpairError("The notebook's browser tab is closed.\nOpen it again and retry.")
        return self._link.ask(page, kind, **fields)


def _cell(fields: Json) -> Cell:
    return Cell(fields["id"], fields["kind"], fields["source"], fields["outputs"], fields["count"])
