"""OpenAI's Responses. Nothing is stored on the server, so reasoning comes back encrypted."""

import re
from collections.abc import Iterable, Sequence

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
from ipyopair.models.failures import reported
from ipyopair.models.wire.base import Reader, Writer, count, data_url

_REASONING_MODELS = r"o\d|gpt-(?:[5-9]|\d\d\b(?!-turbo))(?!.*chat)"
_DELTAS: dict[str, type[Text | Reasoning | ToolCall]] = {
    "response.output_text.delta": Text,
    "response.refusal.delta": Text,
    "response.reasoning_text.delta": Reasoning,
    "response.reasoning_summary_text.delta": Reasoning,
    "response.function_call_arguments.delta": ToolCall,
}


class ResponsesReader(Reader):
    def read(self, event: Json) -> None:
        kind, index = event.get("type", ""), event.get("output_index", 0)
        if part := _DELTAS.get(kind):
            self.add(self.block((index, part), part), event["delta"])
        elif kind == "response.reasoning_summary_part.added" and event.get("summary_index"):
            self.add(self.block((index, Reasoning), Reasoning), "\n\n")
        elif kind in ("response.output_item.added", "response.output_item.done"):
            self._read_item(index, event["item"], is_done=kind.endswith("done"))
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._read_end(event["response"], kind.removeprefix("response."))

    def _read_item(self, index: int, item: Json, *, is_done: bool) -> None:
        if item["type"] == "function_call":
            block = self.block((index, ToolCall), ToolCall)
            block.id, block.name = str(item.get("call_id") or ""), str(item.get("name") or "")
            block.data = _only(item, "id")
            if is_done and item.get("arguments"):
                block.pieces.clear()
                self.add(block, item["arguments"])
        elif item["type"] == "reasoning":
            block = self.block((index, Reasoning), Reasoning)
            if is_done and item.get("encrypted_content"):
                kept = _only(item, "type", "id", "summary", "encrypted_content")
                block.data["item"] = {"summary": []} | kept
        elif item["type"] == "message":
            # Text carries no provider data, so its id and phase go just before it.
            if item.get("phase") or any("item" in block.data for block in self.blocks.values()):
                self.block((index, "about"), Reasoning).data["message"] = _only(item, "id", "phase")
            if is_done and not (block := self.block((index, Text), Text)).pieces:
                for content in item.get("content") or ():
                    self.add(block, content.get("text") or content.get("refusal") or "")

    def _read_end(self, response: Json, status: str) -> None:
        if status == "failed" or response.get("error"):
            raise reported(response.get("error") or "the response failed")
        if not self.blocks:
            for index, item in enumerate(response.get("output") or ()):
                self._read_item(index, item, is_done=True)
        usage = response.get("usage") or {}
        details = usage.get("input_tokens_details")
        self.usage = Usage(
            count(usage, "input_tokens"),
            count(usage, "output_tokens"),
            count(details, "cached_tokens"),
            count(details, "cache_write_tokens"),
        )
        reason = (response.get("incomplete_details") or {}).get("reason") or "length"
        self.finish_reason = "stop" if status == "completed" else str(reason)


def _only(item: Json, *keys: str) -> Json:
    return {key: item[key] for key in keys if item.get(key)}


class ResponsesWriter(Writer):
    path = "/responses"
    reader = ResponsesReader

    def opening(self, system: str, tools: Sequence[ToolSpec]) -> Json:
        target = self.target
        request: Json = {"model": target.model, "stream": True, "store": False}
        if re.match(_REASONING_MODELS, target.model) and "reasoning" not in target.lacks:
            request["include"] = ["reasoning.encrypted_content"]
            if "summaries" not in target.lacks:
                request["reasoning"] = {"summary": "auto"}
        if target.max_output:
            request["max_output_tokens"] = target.max_output
        if system:
            request["instructions"] = system
        if tools:
            request["tools"] = [_function(tool) for tool in tools]
        return request | {"input": []}

    def entries(self, turn: Message) -> list[Json]:
        if turn.role == "assistant":
            return _output(turn.parts)
        if turn.role == "user":
            return [{"role": "user", "content": _content(turn.parts)}]
        return [
            {"type": "function_call_output", "call_id": r.call_id, "output": _content(r.content)}
            for r in turn.parts
            if isinstance(r, ToolResult)
        ]


def _function(tool: ToolSpec) -> Json:
    described = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    # Strict, the default, would make every optional argument required.
    return {"type": "function", **described, "strict": False}


def _output(parts: Iterable[Part]) -> list[Json]:
    """A reasoning item and the ids of the items after it are accepted only together."""
    items: list[Json] = []
    about: Json = {}
    has_reasoning = False
    for part in parts:
        if isinstance(part, Reasoning):
            data = part.provider_data or {}
            about = data.get("message", {})
            if "item" in data:
                has_reasoning = True
                items.append(data["item"])
        elif isinstance(part, Text):
            items.append(_message(part.text, about if has_reasoning else _only(about, "phase")))
            about = {}
        elif isinstance(part, ToolCall):
            call = {"call_id": part.id, "name": part.name, "arguments": part.arguments}
            known = _only(part.provider_data or {}, "id") if has_reasoning else {}
            items.append({"type": "function_call", **known, **call})
    return items


def _message(text: str, about: Json) -> Json:
    if "id" not in about:
        return {"role": "assistant", "content": text, **about}
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "role": "assistant", "status": "completed", "content": content}
    return item | about


def _content(parts: Sequence[Part]) -> str | list[Json]:
    texts = [part.text for part in parts if isinstance(part, Text)]
    if len(texts) == len(parts):
        return "\n\n".join(texts)
    return [
        {"type": "input_text", "text": part.text}
        if isinstance(part, Text)
        else {"type": "input_image", "image_url": data_url(part), "detail": "auto"}
        for part in parts
        if isinstance(part, Text | Image)
    ]
