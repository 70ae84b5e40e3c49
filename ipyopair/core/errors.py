"""Failures that users see as a short message, never as a traceback."""

import traceback
from enum import StrEnum
from pathlib import Path

from ipyopair.core.secrets import redact

MAX_LINES = 3
MAX_LINE_LENGTH = 600


class OpairError(Exception):
    """A failure whose message names the cause and the next step, in at most three lines."""

    def __init__(self, message: str) -> None:
        lines = [line for line in redact(message).splitlines() if line.strip()]
        if len(lines) > MAX_LINES:
            # The first line holds the cause and the last one the next step.
            lines = [lines[0], " ".join(line.strip() for line in lines[1:-1]), lines[-1]]
        super().__init__("\n".join(map(_shorten, lines)))

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of the traceback."""
        return str(self).splitlines()


def _shorten(line: str) -> str:
    half = MAX_LINE_LENGTH // 2
    return line if len(line) <= MAX_LINE_LENGTH else f"{line[:half]} … {line[-half:]}"


class UserCodeError(OpairError):
    """The user's own handler or hook raised. This is the one failure that shows a traceback."""

    def __init__(self, name: str, error: BaseException) -> None:
        super().__init__(f"{name} raised {type(error).__name__}: {error}")
        self.kind = type(error).__name__
        report = traceback.TracebackException.from_exception(error)
        while report.stack and _is_plumbing(report.stack[0].filename):
            del report.stack[0]
        self.traceback = redact("".join(report.format()))

    def _render_traceback_(self) -> list[str]:
        return self.traceback.splitlines()


def _is_plumbing(filename: str) -> bool:
    ours, standard = Path(__file__).parents[1], Path(traceback.__file__).parent
    folders = (ours, standard / "asyncio", standard / "concurrent")
    return any(Path(filename).is_relative_to(folder) for folder in folders)


class Declined(OpairError):
    """The user, or a rule, said no. `reason` is kept whole for the model."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


class NobodyToAsk(OpairError):
    """An answer was needed where no person can give one (nbclient, papermill, hosting)."""


class Cancelled(OpairError):
    """The work was stopped by an interrupt, Stop, Cancel or /quit."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)


class Failure(StrEnum):
    """Why a model request failed, which decides what is tried next."""

    AUTH = "auth"
    CREDIT = "credit"
    RATE_LIMIT = "rate limit"
    SERVER = "server"
    WINDOW_FULL = "window full"
    NO_ACCESS = "no access"  # to this model, with a key that works
    FILTERED = "filtered"
    BAD_REQUEST = "bad request"


class ModelError(OpairError):
    """A model request that gave no complete reply."""

    def __init__(self, failure: Failure, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.failure = failure
        self.retry_after = retry_after
