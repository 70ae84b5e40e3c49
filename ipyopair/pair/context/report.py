"""The next request, laid out for a person. No model is asked, and nothing counts as told."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ipyopair.agent.privacy import without_secrets, without_values
from ipyopair.commands.call import Call, Ledger
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Code, Notice, Quiet
from ipyopair.core.messages import Image, Message, ModelInfo, Part, Text, ToolCall, ToolResult
from ipyopair.core.protocols import Approval, Decision
from ipyopair.core.screens import Relay
from ipyopair.core.secrets import redact
from ipyopair.core.text import estimate_tokens, plural
from ipyopair.models.encoding import size_in_tokens
lazy from ipyopair.pair.pair import Pair

_ASSUMED_MODEL = ModelInfo("no model", window=128_000)


class _Unasked(Relay):
    """A screen that says what it would have asked, and declines."""

    def approve(self, approval: Approval) -> Decision:
        self.emit(Notice(f"Not shown, because a message would ask first: {approval.title}"))
        return Decision(False)


def show_request(pair: Pair, call: Call, text: str) -> None:
    persona = pair.persona_for(info := _model(pair, call))
    system, shares = redact(persona.system), pair.settings.share_values
    offered = filter(persona.offers, pair.registry.tools()) if info.calls_tools else ()
    tools = [
        json.dumps({"name": spec.name, "description": spec.description, **spec.parameters})
        for spec in (tool.spec for tool in offered)
    ]
    history = pair.conversation.outgoing(shares)
    trial = replace(call, screen=_Unasked(call.screen.emit), ledger=Ledger(is_preview=True))
    context = pair.gather(text, trial, pair.conversation.seen.copy(), info.window)
    new = without_secrets(Message("user", (*context, *([Text(text)] if text else []))))
    new = new if shares else without_values(new)

    sections = {
        "System prompt": system,
        f"Tools ({len(tools)})": "\n".join(tools),
        f"History ({plural(len(history), 'message')})": "\n\n".join(
            f"=== {message.role} ===\n{_text_of(message.parts, info)}" for message in history
        ),
        "New with the next message": _text_of(new.parts, info),
    }
    for title, content in sections.items():
        call.screen.emit(Code(content or "(nothing)", title=title))
    tokens = estimate_tokens(system + "".join(tools))
    tokens += sum(size_in_tokens(message.parts) for message in (*history, new))
    values = "shared" if shares else "withheld"
    call.screen.emit(Quiet(f"{info.name} · about {tokens:,} tokens · values {values} · not sent"))


def _model(pair: Pair, call: Call) -> ModelInfo:
    try:
        return pair.router.describe(pair.mode)
    except OpairError:
        call.screen.emit(Notice("No model is set up. This is what one with tools would be sent."))
        return _ASSUMED_MODEL


def _text_of(parts: Iterable[Part], info: ModelInfo) -> str:
    return "\n\n".join(_pieces(parts, info))


def _pieces(parts: Iterable[Part], info: ModelInfo) -> Iterator[str]:
    for part in parts:
        if isinstance(part, Image):
            fate = "" if info.takes_images else ", left out for this model"
            yield f"[a picture, {part.media_type}, {len(part.data) * 3 // 4:,} bytes{fate}]"
        elif isinstance(part, ToolCall):
            yield f"[call] {part.name} {part.arguments}"
        elif isinstance(part, ToolResult):
            yield f"[result of {part.name}]\n{_text_of(part.content, info)}"
        else:
            yield part.text
