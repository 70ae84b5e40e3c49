"""How a lower package reaches a higher one, or a sibling."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ipyopair.core.cells import Cell
from ipyopair.core.events import Event


@dataclass(frozen=True)
class Approval:
    """A yes-or-no question. `always` says what that third answer covers; "" does not offer it."""

    title: str
    preview: str = ""
    language: str = ""
    warning: str = ""
    always: str = ""


@dataclass(frozen=True)
class Decision:
    """The answer to an `Approval`. `reason` is what the person typed when declining."""

    approved: bool
    always: bool = False
    reason: str = ""


class Approver(Protocol):
    """Someone to ask.

    Both methods raise `NobodyToAsk` where no person can answer, and `KeyboardInterrupt` or
    `Cancelled` when the person interrupts.
    """

    def approve(self, approval: Approval) -> Decision: ...

    def ask(self, question: str, *, secret: bool = False) -> str: ...


class Screen(Approver, Protocol):
    """Where one turn or command shows its events and asks its questions."""

    def emit(self, event: Event) -> None: ...


class Documents(Protocol):
    """JSON values that last, by key. A failed `put` raises `OpairError` and keeps the old value."""

    def get(self, key: str, default: Any = None) -> Any: ...

    def put(self, key: str, value: Any) -> None: ...

    def delete(self, key: str) -> bool: ...

    def swap(self, key: str, expected: Any, value: Any) -> bool: ...

    def items(self) -> Iterator[tuple[str, Any]]: ...


class LiveNotebook(Protocol):
    """The notebook as it is open in the browser, unsaved cells included.

    Each method raises `OpairError` for a missing cell, a closed tab or a read-only notebook.
    `expected` is the source that the caller last saw: a cell that differs is left alone.
    """

    @property
    def path(self) -> Path | None: ...

    def has_unsaved_changes(self) -> bool: ...

    def cells(self, *, outputs: bool = False) -> list[Cell]:
        """All cells, in order; with their (trimmed) outputs only when asked."""

    def cell(self, cell_id: str) -> Cell:
        """One cell with its outputs."""

    def insert(self, source: str, kind: str, after: str | None, cell_id: str = "") -> str:
        """Add a cell after the one with this id ("" is the top, None is the default place below
        the running cell and the cells it has added) and return its id."""

    def edit(self, cell_id: str, source: str, expected: str) -> None: ...

    def delete(self, cell_id: str, expected: str) -> None: ...

    def keep(self, cell_id: str) -> str:
        """Have the page keep a whole copy of a cell, and return the copy's name."""

    def put_back(self, copy: str, after: str | None) -> bool:
        """Give the cell the copy's outputs or, if it is gone, add the copy as `insert` would.
        False if the page no longer has the copy."""

    def show_outputs(self, cell_id: str, outputs: list[dict[str, Any]]) -> None:
        """Put the outputs of a run that the kernel made on the cell's behalf under that cell."""
