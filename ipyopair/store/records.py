"""Messages as the JSON that transcripts and replay records hold."""

from typing import Any

from ipyopair.core.messages import Image, Json, Message, Part, Reasoning, Text, ToolCall, ToolResult

_PARTS: dict[str, type[Part]] = {
    "text": Text,
    "image": Image,
    "reasoning": Reasoning,
    "call": ToolCall,
    "result": ToolResult,
}
_NAMES = {kind: name for name, kind in _PARTS.items()}


def encode_message(message: Message) -> Json:
    marks = {"model": message.model, "partial": message.partial, "saw_values": message.saw_values}
    parts = [_encode_part(part) for part in message.parts]
    return {"role": message.role, "parts": parts} | {k: v for k, v in marks.items() if v}


def _encode_part(part: Part) -> Json:
    fields = {name: getattr(part, name) for name in part.__slots__}
    if isinstance(part, ToolResult):
        fields["content"] = [_encode_part(inner) for inner in part.content]
    return {"type": _NAMES[type(part)]} | {k: v for k, v in fields.items() if v is not None}


def decode_message(data: Json) -> Message:
    fields: Json = data | {"parts": tuple(map(_decode_part, data["parts"]))}
    return Message(**fields)


def _decode_part(data: Json) -> Any:
    fields = data.copy()
    kind = _PARTS[fields.pop("type")]
    if kind is ToolResult:
        fields["content"] = tuple(map(_decode_part, fields["content"]))
    return kind(**fields)
