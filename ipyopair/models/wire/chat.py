"""OpenAI's Chat Completions, as most other providers and local servers speak it too."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress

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
from ipyopair.models.providers import Quirk
from ipyopair.models.wire.base import BOUND_TO, Block, Reader, Writer, count, data_url

# Google's stand-in for the signature of a call that another model made.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_THINK, _THINK_END = "<think>", "</think>"


class ChatReader(Reader):
    def __init__(self, digest: str = "") -> None:
        super().__init__(digest)
        self._calls: dict[object, Block] = {}  # the latest call at each index
        # Local servers often leave a model's thinking in the text, between tags that open it.
        self._tag, self._held = _THINK, ""

    def read(self, event: Json) -> None:
        if event.get("usage") or "x_groq" in event:
            self._read_usage(event.get("usage") or event["x_groq"].get("usage"))
        for choice in event.get("choices") or ():
            if choice.get("error"):
                raise reported(choice)
            if choice.get("delta") is None and choice.get(
                "message"
            ):  # a server that does not stream
                self._read_delta(choice["message"])
                self.finish_reason = "stop"
            self._read_delta(choice.get("delta") or {})
            if reason := choice.get("finish_reason"):
                self.finish_reason = str(reason)
            if self.finish_reason and self._held:
                held, self._held = self._held, ""
                self.add(self._block_for(Reasoning if self._tag == _THINK_END else Text), held)

    def _read_delta(self, delta: Json) -> None:
        if thought := delta.get("reasoning_content"):
            self.block("thought", Reasoning).data["field"] = "reasoning_content"
        if thought := thought or delta.get("reasoning"):
            self.add(self.block("thought", Reasoning), thought)
        for detail in delta.get("reasoning_details") or ():
            self._read_detail(detail)
        if content := delta.get("content") or delta.get("refusal"):
            self._read_content(content, Text)
        for call in delta.get("tool_calls") or ():
            self._read_call(call)

    def _read_content(self, content: str | list[Json], kind: type[Text | Reasoning]) -> None:
        if isinstance(content, str):
            if kind is Text and self._tag:
                content = self._after_thinking(content)
            if content:
                self.add(self._block_for(kind), content)
            return
        for chunk in content:  # Mistral's form
            if chunk.get("thinking"):
                self._read_content(chunk["thinking"], Reasoning)
            else:
                self._read_content(chunk.get("text", ""), kind)

    def _block_for(self, kind: type[Text | Reasoning]) -> Block:
        return self.block("text" if kind is Text else "thought", kind)

    def _after_thinking(self, piece: str) -> str:
        """What is known to be the answer. The rest is thinking, or held as perhaps half a tag."""
        text, self._held = self._held + piece, ""
        if self._tag == _THINK:
            if _THINK.startswith(start := text.lstrip()):
                self._held = text
                return ""
            if not start.startswith(_THINK):
                self._tag = ""
                return text
            self._tag, text = _THINK_END, start.removeprefix(_THINK)
        thought, end, answer = text.partition(_THINK_END)
        if end:
            self._tag = ""
        else:
            thought, self._held = text[: -len(_THINK_END)], text[-len(_THINK_END) :]
        if thought:
            self.add(self._block_for(Reasoning), thought)
        return answer.lstrip()

    def _read_detail(self, detail: Json) -> None:
        """OpenRouter passes on the reasoning blocks of the provider behind it, in fragments."""
        data = self.block("thought", Reasoning).data
        details = data.setdefault("details", [])
        if str(detail.get("format")).startswith("anthropic"):
            data[BOUND_TO] = self.digest
        last = details[-1] if details else {}
        if "data" in detail or any(last.get(key) != detail.get(key) for key in ("type", "index")):
            details.append(last := {})
        for key, value in detail.items():
            if key in ("text", "summary"):
                last[key] = last.get(key, "") + (value or "")
            elif value is not None and (value or key not in last):
                last[key] = value

    def _read_call(self, call: Json) -> None:
        function, index = call.get("function") or {}, call.get("index")
        call_id, name = str(call.get("id") or ""), str(function.get("name") or "")
        block, arguments = self._calls.get(index), function.get("arguments")
        # Some servers give every call the same index or id, or none; others repeat the name.
        if block and block.name and name:
            is_same = name == block.name and call_id in ("", block.id)
            if not is_same or ((arguments or index is None) and _has_all_arguments(block)):
                block = None
        if block is None:
            block = self._calls[index] = self.new_block(ToolCall)
        block.id, block.name = block.id or call_id, block.name or name
        if arguments:
            self.add(block, arguments if isinstance(arguments, str) else json.dumps(arguments))
        if extra := call.get("extra_content"):
            block.data["extra_content"] = extra

    def _read_usage(self, usage: Json | None) -> None:
        if usage:
            details, cost = usage.get("prompt_tokens_details"), usage.get("cost")
            self.usage = Usage(
                prompt := count(usage, "prompt_tokens"),
                # Google counts thinking only in the total.
                max(count(usage, "completion_tokens"), count(usage, "total_tokens") - prompt),
                count(details, "cached_tokens") or count(usage, "prompt_cache_hit_tokens"),
                count(details, "cache_write_tokens"),
                cost if isinstance(cost, float) and 0 < cost < 1e6 else None,
            )


def _has_all_arguments(call: Block) -> bool:
    with suppress(ValueError, RecursionError):
        if call.pieces and call.pieces[-1].rstrip().endswith("}"):
            return isinstance(json.loads(call.text), dict)
    return False


class ChatWriter(Writer):
    path = "/chat/completions"
    reader = ChatReader

    def opening(self, system: str, tools: Sequence[ToolSpec]) -> Json:
        target = self.target
        request: Json = {"model": target.model, "stream": True}
        if Quirk.NO_STREAM_OPTIONS not in target.quirks and "stream_options" not in target.lacks:
            request["stream_options"] = {"include_usage": True}
        if Quirk.CLAUDE_CACHES_ON_REQUEST in target.quirks and "claude" in target.model:
            request["cache_control"] = {"type": "ephemeral"}
        if target.max_output:
            is_openai = target.name.startswith(("openai/", "azure/"))
            request["max_completion_tokens" if is_openai else "max_tokens"] = target.max_output
        if tools:
            request["tools"] = [{"type": "function", "function": _function(t)} for t in tools]
        return request | {"messages": [{"role": "system", "content": system}] if system else []}

    def entries(self, turn: Message) -> list[Json]:
        if turn.role == "assistant":
            return [self._assistant(turn)]
        if turn.role == "user":
            return [_user(turn.parts)]
        results = [part for part in turn.parts if isinstance(part, ToolResult)]
        return [*map(_result, results), *self._pictures(results)]

    def _assistant(self, turn: Message) -> Json:
        entry: Json = {"role": "assistant", "content": turn.text}
        if calls := turn.calls:
            entry["tool_calls"] = [_call(call) for call in calls]
            if Quirk.CALLS_NEED_REASONING in self.target.quirks:
                entry["reasoning_content"] = ""
            if Quirk.CALLS_NEED_SIGNATURE in self.target.quirks:
                entry["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
            entry["content"] = turn.text or None
        for part in turn.parts:
            if isinstance(part, Reasoning) and (data := part.provider_data):
                if "field" in data:
                    entry["reasoning_content"] = part.text
                if "details" in data:
                    entry["reasoning_details"] = data["details"]
        return entry

    def _pictures(self, results: Iterable[ToolResult]) -> list[Json]:
        """A tool message holds only text, so its pictures follow as the user's."""
        parts: list[Part] = []
        for result in results:
            if images := [part for part in result.content if isinstance(part, Image)]:
                parts += [Text(f"The pictures in the result of {result.name}:"), *images]
        if parts and Quirk.NO_USER_AFTER_TOOL in self.target.quirks:
            return [{"role": "assistant", "content": "(Waiting for the pictures.)"}, _user(parts)]
        return [_user(parts)] if parts else []


def _function(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    entry = {"id": call.id, "type": "function", "function": function}
    extra = (call.provider_data or {}).get("extra_content")
    return entry | {"extra_content": extra} if extra else entry


def _result(result: ToolResult) -> Json:
    text = result.text or "The pictures follow."
    return {"role": "tool", "tool_call_id": result.call_id, "content": text}


def _user(parts: Sequence[Part]) -> Json:
    texts = [part.text for part in parts if isinstance(part, Text)]
    if len(texts) == len(parts):  # many local servers take nothing but a string
        return {"role": "user", "content": "\n\n".join(texts)}
    content = [
        {"type": "text", "text": part.text}
        if isinstance(part, Text)
        else {"type": "image_url", "image_url": {"url": data_url(part)}}
        for part in parts
        if isinstance(part, Text | Image)
    ]
    return {"role": "user", "content": content}
