"""Making any history one that the next provider accepts."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ipyopair.core.messages import Image, Message, Part, Reasoning, Text, ToolCall, ToolResult
from ipyopair.models.providers import Quirk
from ipyopair.models.wire.base import Target

_NO_REPLY = Message("assistant", (Text("(No reply was given here.)"),))
_GO_ON = Message("user", (Text("Go on."),))
_CUT_OFF = "\n\n[This reply was cut off.]"
_NO_PICTURE = Text("[A picture is left out here, because this model cannot take it.]")
_NO_RESULT = Text("This call has no result. It may not have run.")
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_LARGEST_IMAGE = 5_000_000  # characters of base64; Anthropic's limit is the lowest


def repair(
    messages: Sequence[Message], target: Target, used_ids: set[str], last_role: str = ""
) -> list[Message]:
    """The turns that stand for these messages, to follow a turn of `last_role` that stays as it is.

    Every other turn is the assistant's, and the last is not. Each call has a legal name, valid
    arguments, an id that is new to `used_ids`, and its result in the `tool` turn that follows.
    """
    turns: list[Message] = []
    for reply, answers in _exchanges(messages):
        for turn in _repaired(reply, answers, target, used_ids):
            if turns and turns[-1].role == turn.role:
                turns[-1] = Message(turn.role, turns[-1].parts + turn.parts)
                continue
            if turn.role == "user" and last_role in ("user", "tool"):
                turns.append(_NO_REPLY)
            elif turn.role == "assistant" and not last_role:
                turns.append(_GO_ON)
            turns.append(turn)
            last_role = turn.role
    return turns if last_role in ("user", "tool") else [*turns, _GO_ON]


def _exchanges(messages: Sequence[Message]) -> Iterator[tuple[Message, list[Part]]]:
    """Each reply with all that followed it. What precedes the first follows an empty one."""
    reply, answers = Message("assistant", ()), list[Part]()
    for message in messages:
        if message.role == "assistant":
            yield reply, answers
            reply, answers = message, []
        else:
            answers += message.parts
    yield reply, answers


def _repaired(
    reply: Message, answers: list[Part], target: Target, used_ids: set[str]
) -> Iterator[Message]:
    is_own = reply.model == target.name and "reasoning" not in target.lacks
    said: list[Part] = []
    results: list[Part] = []
    for part in _marked_if_partial(reply):
        if isinstance(part, ToolCall) and "tools" in target.lacks:
            said.append(Text(f"[Called {part.name} with {part.arguments}]"))
        elif isinstance(part, ToolCall):
            call_id = _legal_id(part.id, target, used_ids)
            data = part.provider_data if is_own else None
            said.append(ToolCall(call_id, _legal_name(part.name), _object(part.arguments), data))
            result = _take_result(part, answers)
            content = _content(result.content, target) or (Text("(no output)"),)
            results.append(replace(result, call_id=call_id, content=content))
        elif part.text.strip() if isinstance(part, Text) else is_own:
            said.append(part)
    while said and isinstance(said[-1], Reasoning):  # it is accepted only with what it led to
        said.pop()
    turns = (
        Message("assistant", tuple(said)),
        Message("tool", tuple(results)),
        Message("user", _content(answers, target)),
    )
    return (turn for turn in turns if turn.parts)


def _marked_if_partial(reply: Message) -> Sequence[Part]:
    if reply.partial and reply.parts and isinstance(last := reply.parts[-1], Text):
        return (*reply.parts[:-1], Text(last.text + _CUT_OFF))
    return reply.parts


def _take_result(call: ToolCall, answers: list[Part]) -> ToolResult:
    for index, part in enumerate(answers):
        if isinstance(part, ToolResult) and part.call_id == call.id:
            del answers[index]
            return part
    return ToolResult(call.id, call.name, (_NO_RESULT,), is_error=True)


def _content(parts: Iterable[Part], target: Target) -> tuple[Text | Image, ...]:
    content: list[Text | Image] = []
    for part in parts:
        if isinstance(part, ToolResult):  # its call is gone, or was put in words
            content += (Text(f"[Result of {part.name}]"), *_content(part.content, target))
        elif isinstance(part, Image):
            fits = part.media_type in _IMAGE_TYPES and 0 < len(part.data) <= _LARGEST_IMAGE
            content.append(part if fits and "images" not in target.lacks else _NO_PICTURE)
        elif isinstance(part, Text) and part.text.strip():
            content.append(part)
    return tuple(content)


def _legal_id(call_id: str, target: Target, used_ids: set[str]) -> str:
    is_short = Quirk.NINE_CHARACTER_IDS in target.quirks
    legal = r"[A-Za-z0-9]{9}" if is_short else r"[A-Za-z0-9_-]{1,40}"
    while call_id in used_ids or not re.fullmatch(legal, call_id):
        call_id = hashlib.sha256(ascii((call_id, len(used_ids))).encode()).hexdigest()[:9]
    used_ids.add(call_id)
    return call_id


def _legal_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name[:64]) or "unnamed"


def _object(arguments: str) -> str:
    """The arguments if they are a JSON object, else an object that quotes them."""
    try:
        if isinstance(value := json.loads(arguments), dict):
            json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
            if arguments.count("{") + arguments.count("[") < 100 or _depth(value) < 100:
                return arguments
    except ValueError, RecursionError:
        pass
    return json.dumps({"invalid_arguments": arguments}, ensure_ascii=False)


def _depth(value: object) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + max(map(_depth, inner), default=0)
