"""What happens during a turn or a command, for a screen to show.

Every string here is untrusted text. The screen makes it inert; the sender escapes nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Level = Literal["info", "warning", "error"]


@dataclass
class ReplyStarted:
    """A request is on its way to this model. `detail` (address, size, attempt) is for /debug."""

    model: str
    detail: str = ""


@dataclass
class TextDelta:
    """The next piece of a reply, in Markdown."""

    text: str


@dataclass
class ReasoningDelta:
    """The next piece of a model's thinking."""

    text: str


@dataclass
class ReplyEnded:
    """The end of a reply: whole, cut off but kept, or thrown away before a retry."""

    outcome: Literal["complete", "partial", "discarded"] = "complete"


@dataclass
class ToolStarted:
    """A model's call begins; `summary` is its arguments in a few words."""

    name: str
    summary: str


@dataclass
class ToolFinished:
    """The call that started last has ended; `problem` says why, if it failed or was declined."""

    name: str
    problem: str = ""


@dataclass
class Notice:
    """A plain remark by ipyopair itself."""

    text: str
    level: Level = "info"


@dataclass
class Quiet:
    """A plain line of small print: usage, a replay mark, a /debug detail."""

    text: str


@dataclass
class Markdown:
    """A finished piece of Markdown."""

    text: str


@dataclass
class Code:
    """Text shown as it is, highlighted as `language` ("python", "diff", "json" or none)."""

    text: str
    language: str = ""
    title: str = ""


@dataclass
class Listing:
    """Plain lines under a title."""

    title: str
    lines: Sequence[str]


@dataclass
class Table:
    """Plain cells under column names."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""


@dataclass
class Value:
    """What a user's command returned, to be shown as a person would want it."""

    value: object


@dataclass
class StatusRow:
    """A line that is replaced by the next one with the same id: a sub-agent, a download."""

    id: str
    text: str
    state: Literal["running", "done", "failed"] = "running"


Event = (
    ReplyStarted
    | TextDelta
    | ReasoningDelta
    | ReplyEnded
    | ToolStarted
    | ToolFinished
    | Notice
    | Quiet
    | Markdown
    | Code
    | Listing
    | Table
    | Value
    | StatusRow
)
