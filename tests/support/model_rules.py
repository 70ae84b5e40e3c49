"""The rules by which the strictest providers refuse a request."""

import hashlib
import json
import re

from tests.support.model_requests import blocks, text_of

ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Refusal(Exception):
    pass


def need(condition, problem):
    if not condition:
        raise Refusal(problem)


def without_cache_marks(value):
    if isinstance(value, dict):
        return {k: without_cache_marks(v) for k, v in value.items() if k != "cache_control"}
    return [without_cache_marks(item) for item in value] if isinstance(value, list) else value


class Strictness:
    """It remembers the reasoning that its server attached, and accepts no other."""

    def __init__(self):
        self.issued = set()

    def problem(self, request):
        try:
            json.dumps(request.json, ensure_ascii=False).encode()  # no lone surrogates
            need(request.model and request.history, "a model and messages are required")
            names = request.tool_names
            need(all(map(NAME.fullmatch, names)), "a tool's name is illegal")
            need(len(set(names)) == len(names), "tool names must be unique")
            need(request.json.get("tools") != [], "tools must not be an empty list")
            check = {"openai-chat": self._chat, "openai-responses": self._responses}
            check.get(request.api, self._anthropic)(request)
        except (Refusal, ValueError, LookupError, TypeError) as error:
            return f"Invalid request: {error}"
        return None

    def signature(self, request, messages):
        """What a thinking block is bound to: the system prompt, the tools and what came before."""
        before = without_cache_marks([request.system, request.json.get("tools"), messages])
        return hashlib.sha256(json.dumps([id(self), before]).encode()).hexdigest()

    def _chat(self, request):
        calls, previous = _Calls(), "system"
        for entry in request.history:
            role = entry["role"]
            if role == "tool":
                need(isinstance(entry["content"], str), "a tool message holds only text")
                calls.answer(entry["tool_call_id"])
            else:
                calls.all_answered()
                need(role != previous or role == "system", f"two {role} messages in a row")
                need(role != "assistant" or previous != "system", "the user must speak first")
                need(entry.get("content") or entry.get("tool_calls"), f"an empty {role} message")
            if thought := entry.get("reasoning_content"):
                need(thought in self.issued, "reasoning from another provider")
            for made in entry.get("tool_calls", ()):
                function = made["function"]
                calls.make(made["id"], function["name"], json.loads(function["arguments"]))
            previous = role
        calls.all_answered()
        need(previous in ("user", "tool"), "the last message must be the user's or a tool's")

    def _responses(self, request):
        calls, items = _Calls(), request.history
        for item, following in zip(items, [*items[1:], {}], strict=True):
            kind = item.get("type", "message")
            if kind == "function_call":
                calls.make(item["call_id"], item["name"], json.loads(item["arguments"]))
            elif kind == "function_call_output":
                calls.answer(item["call_id"])
            elif kind == "reasoning":
                need(item["encrypted_content"] in self.issued, "reasoning from another provider")
                ours = following.get("type") in ("function_call", "reasoning")
                need(ours or following.get("role") == "assistant", "reasoning without its item")
            else:
                need(item["content"], "an empty message")
                if item["role"] == "user":
                    calls.all_answered()
        calls.all_answered()
        need(items[-1].get("role") != "assistant", "the last item must not be the assistant's")

    def _anthropic(self, request):
        need(request.headers["anthropic-version"], "anthropic-version is required")
        need(request.json["max_tokens"] > 0, "max_tokens is required")
        need(request.text.count('"cache_control":') <= 4, "more than 4 cache_control marks")
        calls, messages = _Calls(), request.history
        need(len(messages) % 2, "the last message must be the user's")
        for index, entry in enumerate(messages):
            need(entry["role"] == ("user", "assistant")[index % 2], "roles must alternate")
            need(entry["content"], "an empty message")
            results = blocks(entry, "tool_result")
            need(not results or entry["content"][: len(results)] == results, "results come first")
            for result in results:
                calls.answer(result["tool_use_id"])
                need(not result.get("is_error") or text_of(result["content"]), "an empty error")
            calls.all_answered()
            for text in (b for holder in (entry, *results) for b in blocks(holder, "text")):
                need(text["text"].strip(), "text blocks must hold more than white space")
            for thought in blocks(entry, "thinking"):
                bound = thought["signature"] == self.signature(request, messages[:index])
                need(bound, "Invalid `signature` in `thinking` block")
                need("cache_control" not in thought, "thinking cannot carry cache_control")
            for use in blocks(entry, "tool_use"):
                need(request.tool_names, "tool_use blocks need the tools parameter")
                calls.make(use["id"], use["name"], use["input"])


class _Calls:
    def __init__(self):
        self.seen, self.open = set(), set()

    def make(self, id, name, arguments):
        need(ID.fullmatch(id), f"the call id {id!r} is illegal")
        need(id not in self.seen, f"the call id {id!r} is used twice")
        need(NAME.fullmatch(name), f"the tool name {name!r} is illegal")
        need(isinstance(arguments, dict), "arguments must be a JSON object")
        json.dumps(arguments, allow_nan=False)
        self.seen.add(id)
        self.open.add(id)

    def answer(self, id):
        need(id in self.open, f"the result {id!r} answers no open call")
        self.open.remove(id)

    def all_answered(self):
        need(not self.open, f"calls without results: {sorted(self.open)}")
