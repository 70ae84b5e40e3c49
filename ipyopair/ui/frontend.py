"""What kind of front end a shell is talking to."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any


def in_kernel(shell: Any) -> bool:
    """Whether the shell runs in a Jupyter kernel, and not in a terminal."""
    return getattr(shell, "kernel", None) is not None


def allows_input(shell: Any) -> bool:
    """Whether `input()` may be tried now. nbclient and papermill do not allow it."""
    if in_kernel(shell):
        return bool(getattr(shell.kernel, "_allow_stdin", False))
    return sys.stdin is not None and not sys.stdin.closed


def displays_in_this_cell(shell: Any) -> AbstractContextManager[None]:
    """For a later block on any thread, whose displays ipykernel 6 would put in the latest cell."""
    publisher = shell.display_pub
    if not hasattr(publisher, "register_hook"):
        return nullcontext()
    return _readdressing(publisher, publisher.parent_header)


@contextmanager
def _readdressing(publisher: Any, parent_header: dict[str, Any]) -> Iterator[None]:
    def readdress(message: dict[str, Any]) -> dict[str, Any]:
        return message | {"parent_header": parent_header}

    publisher.register_hook(readdress)  # for this thread alone
    try:
        yield
    finally:
        publisher.unregister_hook(readdress)
