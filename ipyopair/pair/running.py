"""The one way that a model's code runs: checked, approved, kept for undo, and recorded."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ipyopair.commands.call import Call, Change, Input
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Code
from ipyopair.core.messages import Image, Json, Text
from ipyopair.core.permission import Access, Effect
from ipyopair.core.secrets import PLACEHOLDER, learn_environment, learn_secrets, learn_text, redact
from ipyopair.core.text import one_line, plural
from ipyopair.kernel import kinds
from ipyopair.kernel.cell_log import ModelRun
from ipyopair.kernel.execute import execute
from ipyopair.kernel.reach import Reach, reach_of
from ipyopair.kernel.snapshot import Snapshot
from ipyopair.kernel.tables import learn_column_secrets
from ipyopair.notebook.outputs import output_images, output_kind, outputs_text
lazy from ipyopair.pair.pair import Pair

_RESULT_CHARACTERS = 400_000  # the toolbox trims this further, and pages through the rest
_TRACEBACK_CHARACTERS = 4000
_PICTURES = 4
_NAMES_LISTED = 6
_PATHS_TRIED = 200
_LONGEST_PATH = 1000


@dataclass(frozen=True)
class Ran:
    """What came of a run: nbformat `outputs` for a notebook, and `parts` for a model."""

    outputs: list[Json]
    failed: bool
    parts: list[Text | Image]


def run_approved(pair: Pair, call: Call, code: str, title: str, cell_id: str = "") -> Ran:
    """Run code once the user has approved it under `title`; `cell_id` is the cell it stands in."""
    shell, log = pair.shell, pair.cell_log
    if shell is None or log is None:
        raise OpairError("There is no kernel here, so no code can run.")
    python = _checked_python(shell, code)
    reach = reach_of(python, shell.user_ns)
    snapshot = Snapshot(shell, reach)
    call.ledger.inputs.update(_variables_read(shell, reach))
    warning = _too_large(snapshot.too_large)
    call.authorise(Effect(Access.RUN, title, preview=code, language="python", warning=warning))

    snapshot.take()
    files = _NamedFiles(reach, shell.user_ns)
    run = ModelRun(log.current.count if log.current else shell.execution_count, cell_id, code)
    if cell_id:
        log.announce(run)
    try:
        run.outputs, run.failed = execute(shell, code, python, run.count)
    except BaseException:
        run.failed = True
        raise
    finally:
        _record(call, run, snapshot, [pair.project.name_of(Path(p)) for p in files.written()])
        _learn_secrets(shell, code, reach)
        if cell_id:
            log.add(run)
    call.ledger.inputs.update(Input("file", path) for path in files.read())
    return _report(call, run, snapshot)


def _checked_python(shell: Any, code: str) -> str:
    if not code.strip():
        raise OpairError("There is no code to run.")
    if PLACEHOLDER in code:
        raise OpairError(
            f"{PLACEHOLDER} is a placeholder for a credential, and is never run.\n"
            "Use the variable or the environment variable that holds the credential."
        )
    try:
        return str(shell.transform_cell(code))
    except Exception:  # compiling it gives the proper error
        return code


def _too_large(names: list[str]) -> str:
    if not names:
        return ""
    return f"Too large to keep a copy of, so /undo could not restore: {', '.join(sorted(names))}."


def _variables_read(shell: Any, reach: Reach) -> list[Input]:
    variables = kinds.user_variables(shell, private=True)
    read = (name for name in reach.used if name in variables)
    return [Input("variable", name) for name in read if not kinds.is_imported(variables[name])]


class _NamedFiles:
    """The files that code spells out or holds in a variable: its likely inputs and results."""

    def __init__(self, reach: Reach, namespace: dict[str, Any]) -> None:
        held = (namespace.get(name) for name in sorted(reach.used))
        paths = [*reach.strings, *(str(path) for path in held if type(path) in (str, type(Path())))]
        plausible = (path for path in paths if len(path) < _LONGEST_PATH and path.isprintable())
        full = (os.path.realpath(os.path.expanduser(p)) for p in islice(plausible, _PATHS_TRIED))
        self._before = {path: _version(path) for path in full}

    def written(self) -> list[str]:
        return [path for path, version in self._before.items() if _version(path) != version]

    def read(self) -> list[str]:
        return [
            path for path, version in self._before.items() if version and _version(path) == version
        ]


def _version(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        if stat.S_ISREG((status := os.stat(path)).st_mode):
            return status.st_mtime_ns, status.st_size
    return None


def _record(call: Call, run: ModelRun, snapshot: Snapshot, written: list[str]) -> None:
    undo = None
    try:
        snapshot.settle()
        undo = None if snapshot.is_empty else RunUndo(snapshot, written)
    finally:  # a second interrupt may end the comparison, but the code has run all the same
        lines = redact(run.source).strip().splitlines()
        more = f", and {plural(len(lines) - 1, 'more line')}" if lines[1:] else ""
        facts = [
            f"Ran {'a cell' if run.cell_id else 'code'} ({one_line(lines[0], 50)}{more})",
            "it did not finish" if run.failed else "",
            _effects(snapshot),
            "its effects outside the kernel are unknown",
        ]
        wrote = f", except that it changed {_listed(written)}" if written else ""
        call.ledger.changes.append(Change("; ".join(filter(None, facts)) + wrote, undo))


def _effects(snapshot: Snapshot) -> str:
    names = {"changed": snapshot.changed, "created": snapshot.created, "deleted": snapshot.deleted}
    return "; ".join(f"{verb} {_listed(names[verb])}" for verb in names if names[verb])


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    rest = len(ordered) - _NAMES_LISTED
    return ", ".join(ordered[:_NAMES_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


class RunUndo:
    def __init__(self, snapshot: Snapshot, written: list[str]) -> None:
        self._snapshot = snapshot
        self._written = written

    def conflict(self) -> str:
        return self._snapshot.conflict()

    def restore(self) -> list[str]:
        files = [f"{name} (a file that the code changed)" for name in self._written]
        unknown = "Whatever else the code did to files, databases or imported modules"
        return [*self._snapshot.restore(), *files, unknown]


def _learn_secrets(shell: Any, code: str, reach: Reach) -> None:
    learn_text(code)
    learn_environment()
    learn_secrets(shell.user_ns)
    for name in reach.used | reach.bound:
        learn_column_secrets(shell.user_ns.get(name))


def _report(call: Call, run: ModelRun, snapshot: Snapshot) -> Ran:
    if errors := [output for output in run.outputs if output_kind(output) == "error"]:
        shown = outputs_text(errors[-1:], _TRACEBACK_CHARACTERS).text
        call.screen.emit(Code(shown, title="The code raised"))
    outcome = "The code raised an error." if run.failed else "The code ran."
    effects = _effects(snapshot)
    parts: list[Text | Image] = [Text(f"{outcome} It {effects}." if effects else outcome)]
    parts.append(
        outputs_text(run.outputs, _RESULT_CHARACTERS) if run.outputs else Text("No output.")
    )
    return Ran(run.outputs, run.failed, parts + output_images(run.outputs)[-_PICTURES:])
