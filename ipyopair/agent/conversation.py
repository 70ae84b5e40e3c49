"""A conversation: the messages and the usage that a transcript's records add up to."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ipyopair.agent.pictures import with_small_pictures
from ipyopair.agent.privacy import without_secrets, without_values
from ipyopair.core import limits
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Image, Json, Message, Text, ToolResult, Usage
from ipyopair.core.secrets import redact
from ipyopair.models.encoding import size_in_tokens
from ipyopair.store.records import decode_message, encode_message


@dataclass
class Seen:
    """What context sources have already told the model, each under a key of its own.

    Values are replaced, never changed in place. A compaction forgets the `facts` (variables,
    AGENTS.md), so that they are told again, and keeps the `events` (cells run).
    """

    facts: dict[str, Any] = field(default_factory=dict)
    events: dict[str, Any] = field(default_factory=dict)

    def copy(self) -> Seen:
        return Seen(dict(self.facts), dict(self.events))


class Conversation:
    """Every change is one record, written before it takes effect. Secrets stop at `append`."""

    def __init__(self, record: Callable[[Json], object] = lambda record: None) -> None:
        self.messages: list[Message] = []
        self.spent: list[tuple[str, str, Usage]] = []  # model, role, usage
        self.seen = Seen()
        self.tokens = 0  # the last measured size, plus an estimate of what came since
        self.long_results: dict[str, Text] = {}  # what `read_more` pages through
        self.room = limits.TOOL_RESULT_CHARACTERS  # for one tool result; less in a small window
        self._withheld: dict[int, tuple[Message, Message]] = {}
        self._record = record
        self._parent: Conversation | None = None

    def aside(self, name: str) -> Conversation:
        """A sub-agent's conversation: recorded and paid for here, but with its own messages."""
        child = Conversation(lambda record: self._record({"type": "aside", name: record}))
        child._parent, child.long_results = self, self.long_results
        return child

    def append(self, message: Message) -> Message:
        message = with_small_pictures(without_secrets(message))
        self._record({"type": "message", "message": encode_message(message)})
        self.messages.append(message)
        self.tokens += size_in_tokens(message.parts)
        return message

    def tell(self, *parts: Text | Image) -> None:
        """Add something that the model should know at the next message, such as a review."""
        self.append(Message("user", parts))

    def retract(self) -> None:
        """Drop the last message, which no model answered, so that it cannot fail the next one."""
        self._record({"type": "retraction"})
        self.tokens -= size_in_tokens(self.messages.pop().parts)

    def compact(self, summary: Message, kept: int) -> None:
        """Replace all but the last `kept` messages with a summary."""
        summary = without_secrets(summary)
        self._record({"type": "compaction", "message": encode_message(summary), "kept": kept})
        self._replace(summary, kept)
        self.tokens = self.estimate()
        self.seen.facts.clear()

    def spend(self, model: str, role: str, usage: Usage) -> None:
        if self._parent:
            self._parent.spend(model, role, usage)
        else:
            counts = {name: getattr(usage, name) for name in Usage.__slots__}
            self._record({"type": "usage", "model": model, "role": role, "usage": counts})
        self.spent.append((model, role, usage))

    def note_command(self, line: str) -> None:
        self._record({"type": "command", "line": redact(line)})

    def outgoing(self, share_values: bool) -> Sequence[Message]:
        """The messages as a model may see them."""
        if share_values:
            return list(self.messages)
        # The same objects each time, so that the adapter need not encode them again.
        known = self._withheld
        self._withheld = {id(m): known.get(id(m)) or (m, without_values(m)) for m in self.messages}
        return [self._withheld[id(message)][1] for message in self.messages]

    def close_open_calls(self, why: str) -> None:
        """Give a result to each call of the last reply that has none."""
        answered = set()
        for message in reversed(self.messages):
            if message.role != "tool":
                for call in message.calls:
                    if call.id not in answered:
                        result = ToolResult(call.id, call.name, (Text(why),), is_error=True)
                        self.append(Message("tool", (result,)))
                return
            answered |= {part.call_id for part in message.parts if isinstance(part, ToolResult)}

    def load(self, records: Iterable[Json]) -> None:
        """Take on the state that stored records describe, without recording them again."""
        try:
            for record in records:
                match record["type"]:
                    case "message":
                        self.messages.append(decode_message(record["message"]))
                    case "usage":
                        usage = Usage(**record["usage"])
                        self.spent.append((record["model"], record["role"], usage))
                    case "compaction":
                        self._replace(decode_message(record["message"]), record["kept"])
                    case "retraction":
                        self.messages.pop()
        except (LookupError, TypeError, AttributeError) as error:
            raise OpairError(
                f"That session holds a damaged record ({error!r}).\nThe file is unchanged."
            ) from None
        self.tokens = self.estimate()

    def _replace(self, summary: Message, kept: int) -> None:
        self.messages = [summary, *self.messages[len(self.messages) - kept :]]

    def estimate(self) -> int:
        """The tokens of the messages alone, without the prompt and the tools."""
        return sum(size_in_tokens(message.parts) for message in self.messages)
