"""OpenAI's Responses. Nothing is stored on the server, so reasoning comes back encrypted."""

import json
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
from ipyopair.models.wire.base import Block, Reader, Writer, count, data_url

_REASONING_MODELS = r"o\d|gpt-(?:[5-9]|\d\d\b(?!-turbo))(?!.*chat)"
_DELTAS: dict[str, type[Text | Reasoning]] = {
    "response.output_text.delta": Text,
    "response.refusal.delta": Text,
    "response.reasoning_text.delta": Reasoning,
    "response.reasoning_summary_text.delta": Reasoning,
}


class ResponsesReader(Reader):
    def __init__(self, digest: str = "") -> None:
        super().__init__(digest)
        self._index: object = 0  # an event that names no index belongs to the latest one
        self._calls: dict[object, Block] = {}  # the unfinished call at each index

    def read(self, event: Json) -> None:
        kind = event.get("type", "")
        index = self._index = event.get("output_index", self._index)
        if part := _DELTAS.get(kind):
            self.add(self.block((index, part), part), event["delta"] or "")
        elif kind == "response.function_call_arguments.delta":
            self.add(self._call_at(index), event["delta"])
        elif kind == "response.function_call_arguments.done" and index in self._calls:
            self._take_arguments(self._calls[index], event.get("arguments"))
        elif kind == "response.reasoning_summary_part.added" and event.get("summary_index"):
            self.add(self.block((index, Reasoning), Reasoning), "\n\n")
        elif kind in ("response.output_item.added", "response.output_item.done"):
            self._read_item(index, event["item"], is_done=kind.endswith("done"))
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._read_end(event.get("response", {}), kind.removeprefix("response."))
        elif "output" in event:  # the whole response, from a server that does not stream
            self._read_end(event, event.get("status", "completed"))

    def _call_at(self, index: object, call_id: str = "") -> Block:
        block = self._calls.get(index)
        if block is None or (call_id and block.id not in ("", call_id)):
            block = self._calls[index] = self.block((index, call_id or object()), ToolCall)
        return block

    def _take_arguments(self, call: Block, arguments: object) -> None:
        if arguments:
            call.pieces = [arguments if isinstance(arguments, str) else json.dumps(arguments)]

    def _read_item(self, index: object, item: Json, *, is_done: bool) -> None:
        if item["type"] == "function_call":
            call_id, begun = str(item.get("call_id") or ""), self._calls.get(index)
            is_same = is_done and begun and item.get("id") and begun.data.get("id") == item["id"]
            block = self._call_at(index, "" if is_same else call_id)
            block.id, block.name = call_id, str(item.get("name") or "")
            block.data = _only(item, "id")
            if is_done:
                self._take_arguments(self._calls.pop(index), item.get("arguments"))
            elif isinstance(arguments := item.get("arguments"), str):
                block.given = arguments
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
                said = (one.get("text") or one.get("refusal") for one in item.get("content") or ())
                text = "".join(filter(None, said))
                # Some bridges stream the text under another index than its item's.
                if all(
                    other.kind is not Text or other.text != text for other in self.blocks.values()
                ):
                    self.add(block, text)

    def _read_end(self, response: Json, status: str) -> None:
        if status == "failed" or response.get("error"):
            raise reported(response.get("error") or "the response failed")
        streamed = {block.kind for block in self.blocks.values() if block.pieces or block.name}
        for index, item in enumerate(response.get("output") or ()):
            kind = {"message": Text, "function_call": ToolCall}.get(item["type"])
            if not streamed or (kind and kind not in streamed):  # some send it only here
                self._read_item(index, item, is_done=True)
        usage = response.get("usage") or {}
        details = usage.get("input_tokens_details")
        self.usage = Usage(
            count(usage, "input_tokens"),
            count(usage, "output_tokens"),
            count(details, "cached_tokens"),
            count(details, "cache_write_tokens"),
        )
        is_whole = status == "completed" and response.get("status") != "incomplete"
        reason = (response.get("incomplete_details") or {}).get("reason") or "length"
        self.finish_reason = "stop" if is_whole else str(reason)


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
