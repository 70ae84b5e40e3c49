"""The two filters between a conversation and a model: secrets always, values on request."""

import json
from dataclasses import replace
from typing import cast

from ipyopair.commands.results import WITHHELD
from ipyopair.core.messages import Image, Message, Part, Reasoning, Text, ToolCall, ToolResult
from ipyopair.core.secrets import redact, redact_data


def without_secrets(message: Message) -> Message:
    return replace(message, parts=tuple(map(redact_part, message.parts)))


def redact_part[P: Part](part: P) -> P:
    return cast(P, _redact(part))


def _redact(part: Part) -> Part:
    match part:
        case Text(text, other):
            return Text(redact(text), other and redact(other))
        case ToolResult():
            return replace(part, content=tuple(map(redact_part, part.content)))
        case ToolCall():
            return replace(part, arguments=_redact_json(part.arguments))
        case Reasoning(text) if (hidden := redact(text)) != text:
            return Reasoning(hidden)  # its signature would no longer match
    return part


def _redact_json(text: str) -> str:
    try:
        data = json.loads(text)
        hidden = redact_data(data)
    except ValueError, RecursionError:
        return redact(text)
    return text if hidden == data else json.dumps(hidden)


def without_values(message: Message) -> Message:
    """The message with only code, names, types and shapes left in it."""
    if not message.saw_values:
        return replace(message, parts=tuple(map(_strip, message.parts)))
    # The model may have quoted data anywhere: in its arguments too, which results then echo.
    results = [part for part in message.parts if isinstance(part, ToolResult)]
    if results:
        return replace(message, parts=tuple(replace(r, content=(Text(WITHHELD),)) for r in results))
    calls = [ToolCall(call.id, call.name, "{}") for call in message.calls]
    return replace(message, parts=(Text(f"[An earlier answer] {WITHHELD}"), *calls))


def _strip(part: Part) -> Part:
    if isinstance(part, ToolResult):
        return replace(part, content=tuple(map(_strip_content, part.content)))
    return _strip_content(part) if isinstance(part, Text | Image) else part


def _strip_content(part: Text | Image) -> Text:
    if isinstance(part, Image):
        return Text(f"[A picture] {WITHHELD}")
    return part if part.without_values is None else Text(part.without_values or WITHHELD)
