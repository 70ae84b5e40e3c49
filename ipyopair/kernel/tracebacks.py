"""An exception as a notebook output, in IPython's layout but built from the exception itself.

IPython's own traceback is never used: under `%xmode Verbose` it prints local variables.
"""

import os
import re
import traceback
from collections.abc import Iterator
from traceback import FrameSummary, TracebackException
from typing import Any

from ipyopair.core.messages import Json

_FRAMES_KEPT = 15  # at each end of a deep stack
_ERRORS_KEPT = 6  # of a chain or a group
_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_SHELL_FOLDER = os.path.join("IPython", "core", "")


def error_output(shell: Any, error: BaseException) -> Json:
    report = TracebackException.from_exception(error, compact=True)
    return {
        "output_type": "error",
        "ename": type(error).__name__,
        "evalue": (error.msg or "") if isinstance(error, SyntaxError) else str(report),
        "traceback": list(_entries(shell, report, _ERRORS_KEPT)),
    }


def failed_cell(shell: Any, error: BaseException) -> int | None:
    """The execution count of the cell that raised this, if a cell did."""
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        files.append(error.filename or "")
    cells = (re.fullmatch(r"Cell In ?\[(\d+)\]", _cell_label(shell, file)) for file in files)
    return next((int(cell[1]) for cell in cells if cell), None)


def _entries(shell: Any, report: TracebackException, depth: int) -> Iterator[str]:
    """One entry for each frame and each message, causes first."""
    if depth and (earlier := report.__cause__ or report.__context__):
        yield from _entries(shell, earlier, depth - 1)
        yield "That led to this:"
    for member in (report.exceptions or [])[:depth]:
        yield from _entries(shell, member, 0)
    frames = [frame for frame in report.stack if not _is_plumbing(frame.filename)]
    del frames[_FRAMES_KEPT:-_FRAMES_KEPT]
    yield from dict.fromkeys(_frame(shell, frame) for frame in frames)  # recursion repeats them
    message = "".join(report.format_exception_only()).rstrip()
    if label := _cell_label(shell, getattr(report, "filename", "")):  # a syntax error in a cell
        yield f"{label}, line {report.lineno}\n----> {report.lineno} {(report.text or '').rstrip()}"
        message = message.rpartition("\n")[2]
    yield message


def _frame(shell: Any, frame: FrameSummary) -> str:
    place = _cell_label(shell, frame.filename) or f"File {frame.filename}"
    function = "" if frame.name == "<module>" else f", in {frame.name}"
    code = f"\n----> {frame.lineno} {frame.line}" if frame.line else ""
    return f"{place}, line {frame.lineno}{function}{code}"


def _cell_label(shell: Any, filename: str) -> str:
    return " ".join(shell.compile.format_code_name(filename) or ())


def _is_plumbing(filename: str) -> bool:
    return filename.startswith(_OUR_FOLDER) or _SHELL_FOLDER in filename
