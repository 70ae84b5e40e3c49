"""The screen that fits where ipyopair runs."""

import sys
from contextlib import AbstractContextManager, closing
from typing import Any, TextIO

from ipyopair.core.protocols import Screen
from ipyopair.ui.frontend import in_kernel
lazy from ipyopair.ui.cell import CellScreen
lazy from ipyopair.ui.terminal import TerminalScreen


def open_screen(shell: Any) -> AbstractContextManager[Screen]:
    """The screen of the running cell, or of the terminal."""
    if not in_kernel(shell):
        return console_screen()
    return closing(CellScreen(shell))


def console_screen(stream: TextIO | None = None) -> AbstractContextManager[Screen]:
    """A screen that prints to the stream; by default, to standard output."""
    return closing(TerminalScreen(stream or sys.stdout))
