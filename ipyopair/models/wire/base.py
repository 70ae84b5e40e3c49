"""What the wire formats share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ipyopair.core.errors import Failure
from ipyopair.core.events import ReasoningDelta, TextDelta
from ipyopair.core.messages import (
    Image,
    Json,
    Message,
    Part,
    Reasoning,
    Reply,
    Text,
    ToolCall,
    ToolSpec,
    Usage,
)
from ipyopair.models.failures import Feature, Problem, reported
from ipyopair.models.providers import Quirk

# In provider data: the digest of the request that this reasoning is valid after.
BOUND_TO = "bound_to"

# What finish reasons start with, in lower case.
_TRUNCATED = ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window")
_FILTERED = ("content_filter", "refusal", "sensitive", "safety", "recitation")
_FAILED = ("error", "network_error", "insufficient_system", "abort", "function_call_filter")


@dataclass(frozen=True)
class Target:
    """The model that a request is written for; `name` is `provider/model`."""

    name: str
    max_output: int | None = None
    quirks: frozenset[Quirk] = frozenset()
    lacks: frozenset[Feature] = frozenset()

    @property
    def model(self) -> str:
        return self.name.partition("/")[2]


@dataclass(slots=True)
class Block:
    """A part of a reply that is still arriving. `given` stands in if no pieces come."""

    kind: type[Text | Reasoning | ToolCall]
    id: str = ""
    name: str = ""
    given: str = ""
    data: Json = field(default_factory=dict)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return _mended("".join(self.pieces) or self.given)


class Reader(ABC):
    """Takes the events of one reply. `digest` stands for the request that it answers."""

    def __init__(self, digest: str = "") -> None:
        self.digest = digest
        self.blocks: dict[object, Block] = {}
        self.usage = Usage()
        self.finish_reason = ""
        self._fresh: list[TextDelta | ReasoningDelta] = []
        self._half_character = ""

    @abstractmethod
    def read(self, event: Json) -> None: ...

    def feed(self, event: Any) -> list[TextDelta | ReasoningDelta]:
        """Take one event, and return what there is to show of it. Raises `Problem`."""
        try:
            if event.get("error") or "error" in (event.get("type"), event.get("object")):
                raise reported(event)
            self.read(event)
        except AttributeError, LookupError, TypeError, ValueError, ArithmeticError:
            raise Problem(Failure.SERVER, f"the stream held an unexpected event: {event}") from None
        fresh, self._fresh = self._fresh, []
        return fresh

    def block(self, key: object, kind: type[Text | Reasoning | ToolCall]) -> Block:
        return self.blocks.get(key) or self.blocks.setdefault(key, Block(kind))

    def new_block(self, kind: type[Text | Reasoning | ToolCall]) -> Block:
        return self.block(object(), kind)

    def add(self, block: Block, piece: str) -> None:
        is_plain = piece.isascii()  # which also refuses what is not text
        block.pieces.append(piece)
        if block.kind is ToolCall:
            return
        if shown := piece if is_plain else self._whole_characters(piece):
            self._fresh.append((TextDelta if block.kind is Text else ReasoningDelta)(shown))

    def _whole_characters(self, piece: str) -> str:
        """JSON may spell a character as two escapes, and a stream may part them."""
        piece, self._half_character = self._half_character + piece, ""
        if "\ud800" <= piece[-1] <= "\udbff":
            piece, self._half_character = piece[:-1], piece[-1]
        return _mended(piece)

    def reply(self, model: str) -> Reply:
        """The finished reply. Raises `Problem` if the stream did not finish it."""
        reason = self.finish_reason.lower()
        if not reason:
            raise Problem(Failure.SERVER, "the reply was cut short, with no finish reason")
        if reason.startswith(_FAILED):
            raise Problem(Failure.SERVER, f"the reply was cut short ({reason})")
        if reason.startswith(_FILTERED):
            raise Problem(Failure.FILTERED, f"its safety filter stopped the reply ({reason})")
        ids: set[str] = set()
        parts = (_finished(block, ids) for block in self.blocks.values())
        message = Message("assistant", tuple(filter(None, parts)), model)
        return Reply(message, self.usage, truncated=reason.startswith(_TRUNCATED))


def _finished(block: Block, ids: set[str]) -> Part | None:
    text, data = block.text, block.data or None
    if block.kind is ToolCall:
        is_usable = block.id and block.id not in ids
        ids.add(call_id := _mended(block.id) if is_usable else f"call_{os.urandom(8).hex()}")
        return ToolCall(call_id, _mended(block.name), text if text.strip() else "{}", data)
    if block.kind is Reasoning:
        return Reasoning(text, data) if text or data else None
    return Text(text) if text else None


def _mended(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@dataclass(frozen=True)
class Writer(ABC):
    """Puts a repaired history in one wire format."""

    target: Target

    path: ClassVar[str]
    reader: ClassVar[type[Reader]]
    headers: ClassVar[Mapping[str, str]] = {}
    calls_need_tools: ClassVar[bool] = False  # past calls are refused unless tools are offered

    @abstractmethod
    def opening(self, system: str, tools: Sequence[ToolSpec]) -> Json:
        """The request before any message. Its last key holds the list that they join."""

    @abstractmethod
    def entries(self, turn: Message) -> list[Json]: ...

    def marked(self, turns: list[bytes]) -> list[bytes]:
        """The encoded turns, with whatever asks the provider to cache them."""
        return turns


def count(counts: Json | None, key: str) -> int:
    """A number of tokens, which a server may leave out."""
    return max(0, min(int((counts or {}).get(key) or 0), 10**12))


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"
