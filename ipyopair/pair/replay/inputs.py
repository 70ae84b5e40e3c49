"""What a turn's answer rests on, and whether that still holds.

A turn *used* the variables and files that its message named and its tools read. It *saw* the
variables that its answer mentions or, if it used none, all of them. What it used must be hashable
and unchanged. What it only saw must be unchanged where it can be hashed and still exists.
"""

import hashlib
import re
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ipyopair.commands.call import Ledger
from ipyopair.core.cells import CellRun
from ipyopair.core.messages import Json, Message
from ipyopair.kernel.fingerprint import fingerprint
from ipyopair.kernel.kinds import user_variables
from ipyopair.kernel.parts import parts_of, size_of

if TYPE_CHECKING:
    from ipyopair.pair.pair import Pair

_CELLS_SEEN = 3  # the latest with outputs, which "this" and "above" refer to
_SEEN_BYTES = 200_000_000  # past this, hashing what was only seen would hold the cell up


class TurnInputs:
    """Hashes each variable before the turn can change it, and each file as the turn left it."""

    def __init__(self, pair: "Pair", ledger: Ledger) -> None:
        self._pair, self._ledger = pair, ledger
        self._at_start = dict(pair.namespace)
        self._used: dict[str, str | None] = {}
        self._error = _last_error(pair)
        shown = [run for run in _user_runs(pair, 20) if run.cell_id and run.outputs]
        self._cells = {run.cell_id: {digest(run.source)} for run in shown[-_CELLS_SEEN:]}
        ledger.before_change.connect(self._hash_used)

    def _names(self, kind: str) -> list[str]:
        return sorted(name for found, name in self._ledger.inputs if found == kind)

    def _is_from_before(self, name: str) -> bool:
        now = self._pair.namespace
        return name in self._at_start and name in now and self._at_start[name] is now[name]

    def _hash_used(self) -> None:
        for name in self._names("variable"):
            if name not in self._used and self._is_from_before(name):
                self._used[name] = fingerprint(self._at_start[name])

    def summary(self, messages: Sequence[Message]) -> Json | None:
        """What to store with the finished turn, or None if it cannot be replayed."""
        if self._names("opaque"):
            return None
        self._hash_used()
        files = {name: _file_digest(Path(name)) for name in self._names("file")}
        if (
            None in (*self._used.values(), *files.values())
            or (seen := self._seen(messages)) is None
        ):
            return None
        read = self._names("cell")
        for cell_id, source in _sources(self._pair, live=bool(read) or self._ledger.acted).items():
            if cell_id in self._cells or cell_id in read:
                self._cells.setdefault(cell_id, set()).add(digest(source))
        cells = {cell_id: sorted(digests) for cell_id, digests in self._cells.items()}
        return {
            "used": self._used,
            "seen": seen,
            "files": files,
            "cells": cells,
            "error": self._error,
        }

    def _seen(self, messages: Sequence[Message]) -> dict[str, str] | None:
        variables = user_variables(self._pair.shell)
        names = {name for name in variables if self._is_from_before(name)} - set(self._used)
        if self._used:
            answers = " ".join(m.text for m in messages if m.role == "assistant")
            names &= set(re.findall(r"\w+", answers))
        parts = parts_of([variables[name] for name in names], never=self._pair.namespace)
        if any(size > _SEEN_BYTES for size in accumulate(map(size_of, parts))):
            return None
        return {name: found for name in sorted(names) if (found := fingerprint(variables[name]))}


def still_hold(inputs: Json, pair: "Pair") -> bool:
    now, error = pair.namespace, _last_error(pair)
    if error and error != inputs["error"] and (inputs["error"] or not inputs["used"]):
        return False
    sources = _sources(pair, live=True) if inputs["cells"] else {}
    variables: dict[str, Any] = inputs["used"] | inputs["seen"]
    return (
        all(name in now for name in inputs["used"])
        and all(digest(sources[c]) in was for c, was in inputs["cells"].items() if c in sources)
        and all(_file_digest(Path(name)) == was for name, was in inputs["files"].items())
        and all(fingerprint(now[name]) == was for name, was in variables.items() if name in now)
    )


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def without_addresses(text: str) -> str:
    """The text without what differs between two runs of the same code."""
    return re.sub(r" at 0x[0-9a-fA-F]+|In ?\[\d+\]", "", text)


def _file_digest(path: Path) -> str | None:
    try:
        if not path.is_file():
            return None if path.exists() else "absent"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _user_runs(pair: "Pair", latest: int) -> list[CellRun]:
    return [run for run in pair.cell_log.runs[-latest:] if not run.is_ours] if pair.cell_log else []


def _last_error(pair: "Pair") -> str:
    """A hash of the user's latest cell and its error, if it failed."""
    runs = _user_runs(pair, 20)
    if not (runs and runs[-1].failed):
        return ""
    errors = [output for output in runs[-1].outputs if output["output_type"] == "error"]
    said = [without_addresses(f"{e['ename']}{e['evalue']}") for e in errors]
    return digest("\n".join([runs[-1].source, *said]))


def _sources(pair: "Pair", *, live: bool) -> dict[str, str]:
    """The cells' sources by id: from the browser if `live` and possible, else as they last ran."""
    if live and pair.live_notebook:
        return {cell.id: cell.source for cell in pair.live_notebook.cells()}
    return {run.cell_id: run.source for run in _user_runs(pair, 2000)}
