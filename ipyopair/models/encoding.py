"""Request bodies. What has been sent keeps its bytes, so only new messages cost any work."""

import hashlib
import json
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ipyopair.core.messages import Image, Message, Part, Reasoning, Request, ToolCall, ToolResult
from ipyopair.core.text import estimate_tokens
from ipyopair.models.repair import repair
from ipyopair.models.wire.base import BOUND_TO, Writer

_IMAGE_TOKENS = 1200


class Body(NamedTuple):
    """A request as JSON, and a digest of it that ignores cache marks."""

    data: bytes
    digest: str


class Encoder:
    """One model's requests. It holds a conversation's bytes as long as its first message lives."""

    def __init__(self) -> None:
        self._histories: dict[int, tuple[weakref.ref[Message], _History]] = {}

    def encode(self, request: Request, writer: Writer) -> Body:
        if not request.messages:
            return _History(request, writer).body([])
        first, histories = request.messages[0], self._histories
        key = id(first)
        # While it is taken out, no other thread can touch it, and an interrupt cannot spoil it.
        _, history = histories.pop(key, (None, None))
        if history is None or not history.suits(request, writer):
            history = _History(request, writer)
        body = history.body(request.messages)
        histories[key] = weakref.ref(first, lambda _: histories.pop(key, None)), history
        return body


class _Sent(NamedTuple):
    """Where one request ended."""

    messages: int
    turns: int
    role: str
    digest: str
    new_ids: frozenset[str] = frozenset()


class _History:
    """A conversation in one wire format, under one system prompt and one set of tools."""

    def __init__(self, request: Request, writer: Writer) -> None:
        self._writer, self._system, self._tools = writer, request.system, list(request.tools)
        opening = _json(writer.opening(request.system, request.tools)).removesuffix(b"]}")
        self._opening = opening if opening.endswith(b"[") else opening + b","
        self._later_messages: list[Message] = []  # all but the first, which must be free to die
        self._turns: list[bytes] = []
        self._ids: set[str] = set()
        self._sent = [_Sent(0, 0, "", _digest("", opening))]

    def suits(self, request: Request, writer: Writer) -> bool:
        setting = writer, request.system, list(request.tools)
        return setting == (self._writer, self._system, self._tools)

    def body(self, messages: Sequence[Message]) -> Body:
        later = list(messages[1:])
        while later[: len(self._later_messages)] != self._later_messages:
            self._take_back()
        if len(messages) > self._sent[-1].messages or not self._turns:
            self._extend(messages[self._sent[-1].messages :])
            self._later_messages = later
        turns = b",".join(self._writer.marked(self._turns))
        return Body(b"".join((self._opening, turns, b"]}")), self._sent[-1].digest)

    def _take_back(self) -> None:
        self._ids -= self._sent.pop().new_ids
        del self._later_messages[max(self._sent[-1].messages - 1, 0) :]
        del self._turns[self._sent[-1].turns :]

    def _extend(self, messages: Sequence[Message]) -> None:
        count, _, role, digest, _ = self._sent[-1]
        turns = repair(messages, self._writer.target, self._ids, role)
        for turn in turns:
            parts = tuple(part for part in turn.parts if _still_holds(part, digest))
            self._turns.append(_json(self._writer.entries(replace(turn, parts=parts)))[1:-1])
            role, digest = turn.role, _digest(digest, self._turns[-1])
        ids = frozenset(call.id for turn in turns for call in turn.calls)
        self._sent.append(_Sent(count + len(messages), len(self._turns), role, digest, ids))


def _still_holds(part: Part, digest: str) -> bool:
    """Signed thinking is refused once anything before it has changed."""
    data = part.provider_data if isinstance(part, Reasoning) else None
    return not data or data.get(BOUND_TO, digest) == digest


def _json(value: object) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-8", "replace")  # a lone surrogate becomes "?"


def _digest(so_far: str, more: bytes) -> str:
    return hashlib.sha256(so_far.encode() + more).hexdigest()[:24]


def size_in_tokens(parts: Iterable[Part]) -> int:
    """An estimate that errs on the high side."""
    total = 4
    for part in parts:
        if isinstance(part, ToolResult):
            total += size_in_tokens(part.content)
        elif isinstance(part, Image):
            total += _IMAGE_TOKENS
        else:
            total += estimate_tokens(part.arguments if isinstance(part, ToolCall) else part.text)
    return total


def request_tokens(request: Request) -> int:
    tools = (f"{tool.name}{tool.description}{tool.parameters}" for tool in request.tools)
    fixed = estimate_tokens(request.system + "".join(tools))
    return fixed + sum(size_in_tokens(message.parts) for message in request.messages)
