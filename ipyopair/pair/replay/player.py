"""Showing a stored turn again. Its code is offered again; its edits are not repeated."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from ipyopair.agent.conversation import Conversation
from ipyopair.agent.privacy import redact_part
from ipyopair.agent.toolbox import Toolbox
from ipyopair.commands.call import Call
from ipyopair.core.events import Markdown, Notice, Quiet
from ipyopair.core.messages import Message, ToolCall, ToolResult
from ipyopair.pair.cells.live import WRITTEN
from ipyopair.pair.replay.noise import steady


@dataclass(frozen=True)
class Divergence:
    """Where code gave another result: the turn up to that result, for the model to go on from."""

    messages: list[Message]
    reply: Message
    answered: int


def play(
    messages: Sequence[Message], toolbox: Toolbox, conversation: Conversation, call: Call
) -> Divergence | None:
    in_cells = _sources_of_new_cells(messages)
    reply, answered = messages[0], 0
    for position, message in enumerate(messages):
        if message.role == "assistant":
            reply, answered = message, 0
            if message.text.strip():
                call.screen.emit(Markdown(message.text))
        for stored in (part for part in message.parts if isinstance(part, ToolResult)):
            request = reply.calls[answered]
            answered += 1
            if request.name != "run_code" or _argument(request, "code") in in_cells:
                call.screen.emit(Quiet(f"{request.name}: not repeated"))
                continue
            was_declined, call.ledger.declined = call.ledger.declined, False
            result = redact_part(toolbox.answer(request, conversation))
            if call.ledger.declined:
                call.screen.emit(Notice("The stored answer assumes that this code ran.", "warning"))
            elif _outcome(result) != _outcome(stored):
                so_far = [*messages[:position], replace(message, parts=(result,))]
                return Divergence(so_far, reply, answered)
            call.ledger.declined |= was_declined
    return None


def _sources_of_new_cells(messages: Sequence[Message]) -> set[str]:
    parts = [part for message in messages for part in message.parts]
    results = [part for part in parts if isinstance(part, ToolResult)]
    written = {result.call_id for result in results if result.text.startswith(WRITTEN)}
    calls = [part for part in parts if isinstance(part, ToolCall) and part.id in written]
    return {_argument(request, "source") for request in calls}


def _outcome(result: ToolResult) -> tuple[bool, str]:
    """What the code printed. Which variables it changed depends on whether it has run before."""
    headline, _, output = result.text.partition("\n")
    return result.is_error, headline.partition(". ")[0].rstrip(".") + steady(output)


def _argument(request: ToolCall, name: str) -> str:
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        return str(json.loads(request.arguments)[name].strip())
    return request.id
