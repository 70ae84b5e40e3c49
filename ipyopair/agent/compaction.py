"""Replacing a conversation with its summary. Nothing changes until the summary is complete."""

from collections.abc import Sequence
from dataclasses import replace

from ipyopair.agent.conversation import Conversation
from ipyopair.agent.speaker import Speaker
from ipyopair.commands.call import Call
from ipyopair.commands.results import WITHHELD
from ipyopair.core.errors import Failure, ModelError, OpairError
from ipyopair.core.events import Event, Notice, Quiet, StatusRow
from ipyopair.core.messages import Image, Message, Part, Reply, Text, ToolCall, ToolResult
from ipyopair.core.prompts import prompt
from ipyopair.core.screens import Relay
from ipyopair.core.text import estimate_tokens, head_and_tail, plural

_CACHED_UP_TO = 0.92  # of the window; beyond it, the summary itself would not fit
_PART_SHARE = 0.5  # of the window, for one part of a flattened conversation
_SMALLEST_PART = 1000  # characters


def compact(
    conversation: Conversation, speaker: Speaker, call: Call, *, kept: int = 0, flatten: bool
) -> str:
    """Summarise all but the last `kept` messages, and return the summary.

    Unless `flatten` is set, the request extends the conversation, so the provider's cache holds.
    """
    screen, before = call.screen, conversation.estimate()
    messages = conversation.outgoing(speaker.share_values)
    messages = messages[: len(messages) - kept]

    def only_remarks(event: Event) -> None:
        if isinstance(event, Notice | Quiet | StatusRow):
            screen.emit(event)

    quiet = replace(call, screen=Relay(only_remarks, screen))
    screen.emit(StatusRow("compact", f"Summarising {plural(len(messages), 'message')}"))
    try:
        summary = ""
        if not flatten and conversation.tokens < speaker.route.info.window * _CACHED_UP_TO:
            summary = _summarise_in_place(messages, conversation, speaker, quiet)
        summary = summary or _summarise_in_parts(messages, conversation, speaker, quiet)
    except BaseException:
        screen.emit(StatusRow("compact", "Not compacted; the conversation is whole", "failed"))
        raise
    text = f"{prompt(__file__, 'summary')}\n\n<summary>\n{summary}\n</summary>"
    hidden = f"[A summary of the earlier conversation] {WITHHELD}" if speaker.share_values else None
    conversation.compact(Message("user", (Text(text, hidden),)), kept)
    sizes = f"about {before:,} tokens to {conversation.tokens:,}"
    screen.emit(StatusRow("compact", f"Compacted the conversation from {sizes}", "done"))
    return summary


def _summarise_in_place(
    messages: Sequence[Message], payer: Conversation, speaker: Speaker, call: Call
) -> str:
    """The summary, or "" where the conversation has to be flattened after all."""
    ask = Message("user", (Text(prompt(__file__, "compact")),))
    try:
        reply = speaker.send([*messages, ask], payer, call)
    except ModelError as error:
        if error.failure is Failure.WINDOW_FULL:
            return ""
        raise
    return "" if reply.message.calls else _summary_in(reply)


def _summarise_in_parts(
    messages: Sequence[Message], payer: Conversation, speaker: Speaker, call: Call
) -> str:
    """Carry one summary through the flattened conversation, a window-sized part at a time."""
    speaker = replace(speaker, system=prompt(__file__, "compact_flat"), tools=())
    rest = "\n\n".join(f"{m.role}: {_flatten(part)}" for m in messages for part in m.parts)
    size = int(speaker.route.info.window * _PART_SHARE * len(rest) / estimate_tokens(rest))
    summary = ""
    while rest:
        so_far = f"<summary_so_far>\n{summary}\n</summary_so_far>\n\n" if summary else ""
        text = f"{so_far}<conversation>\n{rest[:size]}\n</conversation>\n\n"
        ask = Message("user", (Text(text + prompt(__file__, "compact")),))
        try:
            summary, rest = _summary_in(speaker.send([ask], payer, call)), rest[size:]
        except ModelError as error:  # the window is smaller than it was thought to be
            size = min(size, len(rest)) // 2
            if error.failure is not Failure.WINDOW_FULL or size < _SMALLEST_PART:
                raise
    return summary


def _summary_in(reply: Reply) -> str:
    if reply.truncated or not reply.message.text.strip():
        raise OpairError(
            f"{reply.message.model} gave {'only part of a' if reply.truncated else 'no'} summary, "
            "so the conversation is unchanged.\nTry /compact --uncached, or start afresh with /new."
        )
    return reply.message.text.strip()


def _flatten(part: Part) -> str:
    match part:
        case Text(text):
            return text
        case ToolCall(_, name, arguments):
            return f"[calls {name} with {arguments}]"
        case ToolResult():
            return f"[result of {part.name}]\n{head_and_tail(part.text, 6000)}"
    return "[a picture]" if isinstance(part, Image) else "[thinks]"
