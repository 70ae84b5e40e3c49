"""What goes to and comes from a model, in no provider's format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Text:
    """Words. If they hold the user's data, `without_values` is the form that holds none."""

    text: str
    without_values: str | None = None


def join_texts(parts: Iterable[Text], separator: str = "\n") -> Text:
    """One text of many. A part whose `without_values` is "" is left out of that form."""
    listed = list(parts)
    full = separator.join(part.text for part in listed)
    if all(part.without_values is None for part in listed):
        return Text(full)
    safe = (part.text if part.without_values is None else part.without_values for part in listed)
    return Text(full, separator.join(filter(None, safe)))


@dataclass(frozen=True, slots=True)
class Image:
    """A picture, as base64. It always counts as values."""

    media_type: str
    data: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    """A model's thinking. `provider_data` goes back only to the provider that attached it."""

    text: str
    provider_data: Json | None = None


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's call. `arguments` is the text as it was sent, which may not be valid JSON."""

    id: str
    name: str
    arguments: str
    provider_data: Json | None = None


@dataclass(frozen=True, slots=True)
class ToolResult:
    """The answer to the call with this id."""

    call_id: str
    name: str
    content: tuple[Text | Image, ...]
    is_error: bool = False

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content if isinstance(part, Text))


Part = Text | Image | Reasoning | ToolCall | ToolResult


@dataclass(frozen=True)
class Message:
    """One entry of a conversation. A `tool` message holds one result.

    `model` is the `provider/model` that wrote it, `partial` marks a reply that was cut off, and
    `saw_values` a reply or result from while the user's data was shared, which may quote it.
    """

    role: Literal["user", "assistant", "tool"]
    parts: tuple[Part, ...]
    model: str = ""
    partial: bool = False
    saw_values: bool = False

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool as a model is told of it; `parameters` is a JSON Schema for an object."""

    name: str
    description: str
    parameters: Json


@dataclass(frozen=True, slots=True)
class Request:
    """One request. Unchanged history is passed as the same `Message` objects each time."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens of one reply. `input` counts the whole prompt, cached or not. `cost` is in USD."""

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_written: int = 0
    cost: float | None = None


@dataclass(frozen=True, slots=True)
class Reply:
    """A finished reply. `truncated` means that the model ran into its output limit."""

    message: Message
    usage: Usage
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """What is known of a model; `name` is `provider/model`, and `window` is in tokens."""

    name: str
    window: int
    takes_images: bool = True
    calls_tools: bool = True
