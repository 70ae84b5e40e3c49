"""Anthropic's Messages."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from ipyopair.core.messages import (
    Image,
    Json,
    Message,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
)
from ipyopair.models.wire.base import BOUND_TO, Block, Reader, Writer, count

_ADAPTIVE_MODELS = r"claude-(?:fable|mythos|[a-z]+-(?:[5-9]|4-[6-9]))"
_MAX_OUTPUT = 32_000
_MAX_OUTPUT_OF_CLAUDE_3 = 4096
_CACHE = {"type": "ephemeral"}
_TURN_END = b"}]}"  # of the last block, the content and the message
_MARKED_TURN_END = b',"cache_control":{"type":"ephemeral"}' + _TURN_END
_DELTA_KEYS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
}


class AnthropicReader(Reader):
    def __init__(self, digest: str = "") -> None:
        super().__init__(digest)
        self._counts: Json = {}
        self._open: dict[object, Block] = {}  # the latest block at each index

    def read(self, event: Json) -> None:
        kind, index = event.get("type"), event.get("index")
        if kind == "content_block_delta":
            self._read_delta(index, event["delta"])
        elif kind == "content_block_start":
            self._read_start(index, event["content_block"])
        elif kind == "message_start":
            self._read_usage(event.get("message", {}).get("usage") or {})
        elif kind == "message_delta":
            self._read_usage(event.get("usage") or {})
            self.finish_reason = str(event["delta"].get("stop_reason") or self.finish_reason)
        elif "content" in event:  # the whole message, from a server that does not stream
            for index, content in enumerate(event["content"]):
                self._read_start(index, content)
            self._read_usage(event.get("usage") or {})
            self.finish_reason = str(event.get("stop_reason") or "end_turn")

    def _read_start(self, index: object, content: Json) -> None:
        match content["type"]:
            case "text":
                block = self._open[index] = self.new_block(Text)
                self.add(block, content.get("text") or "")
            case "tool_use":
                block = self._open[index] = self.new_block(ToolCall)
                block.id, block.name = str(content.get("id") or ""), str(content["name"])
                block.given = json.dumps(content.get("input") or {})
            case "thinking" | "redacted_thinking":
                block = self._open[index] = self.new_block(Reasoning)
                sealed = {key: content[key] for key in ("signature", "data") if content.get(key)}
                block.data = {BOUND_TO: self.digest, **sealed}
                self.add(block, content.get("thinking") or "")

    def _read_delta(self, index: object, delta: Json) -> None:
        if "text" in delta and index not in self._open:
            self._open[index] = self.new_block(Text)
        block = self._open.get(index)
        if block and (key := _DELTA_KEYS.get(delta["type"])):
            self.add(block, delta[key])
        elif block and delta["type"] == "signature_delta":
            block.data["signature"] = delta["signature"]

    def _read_usage(self, usage: Json) -> None:
        counts = self._counts = self._counts | {key: n for key, n in usage.items() if n}
        cached = count(counts, "cache_read_input_tokens")
        written = count(counts, "cache_creation_input_tokens")
        given = count(counts, "input_tokens") + cached + written
        self.usage = Usage(given, count(counts, "output_tokens"), cached, written)


class AnthropicWriter(Writer):
    path = "/messages"
    reader = AnthropicReader
    headers: ClassVar[Mapping[str, str]] = {"anthropic-version": "2023-06-01"}
    calls_need_tools = True

    def opening(self, system: str, tools: Sequence[ToolSpec]) -> Json:
        target = self.target
        usual = _MAX_OUTPUT_OF_CLAUDE_3 if "claude-3" in target.model else _MAX_OUTPUT
        request: Json = {"model": target.model, "stream": True}
        request["max_tokens"] = target.max_output or usual
        if re.search(_ADAPTIVE_MODELS, target.model) and "reasoning" not in target.lacks:
            request["thinking"] = {"type": "adaptive", "display": "summarized"}
        if tools:
            request["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.parameters}
                for t in tools
            ]
        if system.strip():
            request["system"] = [{"type": "text", "text": system, "cache_control": _CACHE}]
        return request | {"messages": []}

    def entries(self, turn: Message) -> list[Json]:
        role = "assistant" if turn.role == "assistant" else "user"
        return [{"role": role, "content": _blocks(turn.parts)}]

    def marked(self, turns: list[bytes]) -> list[bytes]:
        """Mark where this request ends, and where the last one did: the search for a cached
        prefix looks back only 20 blocks from a mark."""
        turns = turns.copy()
        for index in range(len(turns))[::-2][:2]:
            turns[index] = turns[index].removesuffix(_TURN_END) + _MARKED_TURN_END
        return turns


def _blocks(parts: Iterable[Part]) -> list[Json]:
    return list(filter(None, map(_block, parts)))


def _block(part: Part) -> Json | None:
    match part:
        case Text(text):
            return {"type": "text", "text": text}
        case Image(media_type, data):
            source = {"type": "base64", "media_type": media_type, "data": data}
            return {"type": "image", "source": source}
        case ToolCall(call_id, name, arguments):
            return {"type": "tool_use", "id": call_id, "name": name, "input": json.loads(arguments)}
        case ToolResult(call_id, _, content, is_error):
            block = {"type": "tool_result", "tool_use_id": call_id, "content": _blocks(content)}
            return {**block, "is_error": True} if is_error else block
        case Reasoning(text, {"signature": signature}):
            return {"type": "thinking", "thinking": text, "signature": signature}
        case Reasoning(_, {"data": sealed}):
            return {"type": "redacted_thinking", "data": sealed}
    return None
