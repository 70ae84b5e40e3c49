"""What kind of front end a shell is talking to."""

import sys
from typing import Any


def in_kernel(shell: Any) -> bool:
    """Whether the shell runs in a Jupyter kernel, and not in a terminal."""
    return getattr(shell, "kernel", None) is not None


def allows_input(shell: Any) -> bool:
    """Whether `input()` may be tried now. nbclient and papermill do not allow it."""
    if in_kernel(shell):
        return bool(getattr(shell.kernel, "_allow_stdin", False))
    return sys.stdin is not None and not sys.stdin.closed
