"""An exception as a notebook output, built from the exception itself.

IPython's own traceback is never used: under `%xmode Verbose` it prints local variables.
"""

import os
import re
import traceback
from typing import Any

from ipyopair.core.messages import Json

_FRAMES_KEPT = 15  # at each end of a deep stack
_OUR_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_SHELL_FILE = os.path.join("IPython", "core", "interactiveshell.py")


def error_output(shell: Any, error: BaseException) -> Json:
    report = traceback.TracebackException.from_exception(error)
    for link in _chain(report):
        link.stack[:] = _telling_frames(link.stack)
    text = re.sub(
        r'File "([^"\n]+)"', lambda file: _place(shell, file[1]), "".join(report.format())
    )
    return {
        "output_type": "error",
        "ename": type(error).__name__,
        "evalue": str(report),
        "traceback": text.splitlines(),
    }


def failed_cell(shell: Any, error: BaseException) -> int | None:
    """The execution count of the cell that raised this, if a cell did."""
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        files.append(error.filename or "")
    cells = (re.fullmatch(r"Cell In ?\[(\d+)\]", _place(shell, file)) for file in files)
    return next((int(cell[1]) for cell in cells if cell), None)


def _place(shell: Any, filename: str) -> str:
    label = shell.compile.format_code_name(filename)
    return " ".join(label) if label else f'File "{filename}"'


def _chain(report: traceback.TracebackException) -> list[traceback.TracebackException]:
    links = [report]
    for link in links:
        links += filter(None, (link.__cause__, link.__context__, *(link.exceptions or ())))
    return links


def _telling_frames(stack: list[traceback.FrameSummary]) -> list[traceback.FrameSummary]:
    """The user's frames, and both ends of each stretch inside a library."""
    frames = [
        frame
        for frame in stack
        if not (frame.filename.startswith(_OUR_FOLDER) or frame.filename.endswith(_SHELL_FILE))
    ]
    inside = [False, *("-packages" in frame.filename for frame in frames), False]
    frames = [frame for at, frame in enumerate(frames) if not all(inside[at : at + 3])]
    del frames[_FRAMES_KEPT:-_FRAMES_KEPT]
    return frames
