"""The failures that decide what is tried next."""

from collections.abc import Iterator
from importlib.util import find_spec

from ipyopair.core.errors import OpairError


class NotMcp(OpairError):
    """Something answered, but not in MCP."""


class MissingExtra(OpairError):
    """The `mcp` package is not installed, or is too old."""


class SignInNeeded(OpairError):
    """The server at `url` wants credentials, or better ones."""

    def __init__(self, reason: str, url: str) -> None:
        super().__init__(reason)
        self.url = url


def require_extra() -> None:
    if not (find_spec("mcp") and find_spec("mcp.client.oauth")):
        raise MissingExtra(
            "This needs the mcp package, version 2.4 or later.\n"
            "Run %pip install 'mcp>=2.4,<3' and try again."
        )


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error and those behind it, outermost first, with groups opened."""
    while error is not None:
        if isinstance(error, BaseExceptionGroup):
            for member in error.exceptions:
                yield from causes(member)
            return
        yield error
        error = error.__cause__
