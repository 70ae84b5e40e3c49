"""The kernel as it is now, in the terms in which a record describes it."""

import hashlib
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ipyopair.agent.toolbox import parse_arguments
from ipyopair.commands import runner
from ipyopair.core.cells import CellRun
from ipyopair.core.errors import NobodyToAsk, OpairError
from ipyopair.core.messages import Json
from ipyopair.core.screens import Relay
from ipyopair.kernel.fingerprint import fingerprint
from ipyopair.kernel.kinds import data_variables
from ipyopair.notebook.outputs import error_line, output_kind, output_text
from ipyopair.pair.context.mentions import mentions_in
from ipyopair.pair.replay.noise import reads_a_clock, steady, without_times
lazy from ipyopair.pair.pair import Pair

_RUNS_CONSIDERED = 500
_CELLS_ABOVE = 3


class Present:
    """Each fact is worked out on first use and then kept, so make a new one after any change."""

    def __init__(self, pair: Pair, message: str) -> None:
        self._pair, self.message = pair, message
        self._hashes: dict[str, str | None] = {}
        self.namespace = pair.namespace
        runs = pair.cell_log.runs[-_RUNS_CONSIDERED:] if pair.cell_log else []
        self.runs = [run for run in runs if not run.is_ours]
        # What a model cannot do is part of its answer: "switch to /driver and I will run it".
        limits = {"navigator": pair.mode == "navigator", "private": not pair.settings.share_values}
        self.limits = [name for name, applies in limits.items() if applies]

    @cached_property
    def variables(self) -> dict[str, Any]:
        return data_variables(self._pair.shell)

    @cached_property
    def mentioned(self) -> list[str]:
        mentions = mentions_in(self.message, self.variables, self._pair.project)
        return mentions.named + mentions.files

    @cached_property
    def by_source(self) -> dict[str, CellRun]:
        """The latest run of each source, by its digest."""
        return {digest(run.source): run for run in self.runs}

    @cached_property
    def above(self) -> list[CellRun]:
        """The latest cells with output, which "this" and "above" refer to."""
        return [run for run in self.runs if run.outputs][-_CELLS_ABOVE:]

    @cached_property
    def error(self) -> str:
        """A digest of the user's latest cell and its error, if it failed."""
        if not (self.runs and (run := self.runs[-1]).failed):
            return ""
        errors = [error_line(output) for output in run.outputs if output_kind(output) == "error"]
        return digest(run.source + steady("\n".join(errors)))

    def hash_of(self, name: str) -> str | None:
        if name not in self._hashes:
            self._hashes[name] = fingerprint(self.namespace[name])
        return self._hashes[name]

    def result_of(self, tool: str, arguments: str) -> str:
        """A digest of what a reading tool gives, or "" if it would ask the user, or is faulty."""
        pair = self._pair
        command = next(each for each in pair.registry.tools() if each.name == tool)
        call = replace(pair.new_call(Relay()), by_model=True)
        try:
            result = runner.run(command, parse_arguments(arguments), call, runner.execute)
        except Exception as error:
            if isinstance(error, NobodyToAsk) or not isinstance(error, OpairError):
                return ""
            result = error
        return digest(repr(result))

    def sources(self, *, live: bool) -> dict[str, str]:
        """The cells' sources by id: from the browser if `live` and possible, else as last run."""
        if live and (notebook := self._pair.live_notebook):
            return {cell.id: cell.source for cell in notebook.cells()}
        return {run.cell_id: run.source for run in self.runs if run.cell_id}


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:24]


def file_digest(path: str) -> str | None:
    try:
        if not Path(path).is_file():
            return None if Path(path).exists() else "absent"
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def output_digest(run: CellRun) -> str:
    """Of the text that a cell showed, but not of its warnings, nor of a cell that times itself."""
    shown: list[Json] = [] if reads_a_clock(run.source) else run.outputs
    texts = [output_text(output) for output in shown if output_kind(output) in ("stdout", "result")]
    return digest("".join(without_times(steady("".join(texts))).split()))
