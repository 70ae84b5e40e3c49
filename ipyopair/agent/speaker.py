"""A model in a role: the route, prompt and tools that each of a turn's requests repeats."""

from collections.abc import Sequence
from dataclasses import dataclass

from ipyopair.agent.conversation import Conversation
from ipyopair.commands.call import Call
from ipyopair.core.messages import Message, Reply, Request, ToolSpec
from ipyopair.models.router import Route


@dataclass(frozen=True)
class Speaker:
    role: str
    route: Route
    system: str
    tools: Sequence[ToolSpec]
    share_values: bool

    def reply_to(self, conversation: Conversation, call: Call) -> Reply:
        return self.send(conversation.outgoing(self.share_values), conversation, call)

    def send(self, messages: Sequence[Message], payer: Conversation, call: Call) -> Reply:
        """One request, whose usage is recorded in `payer`."""
        request = Request(self.system, messages, self.tools)
        reply = self.route.reply(request, call.screen, call.cancel)
        payer.spend(reply.message.model, self.role, reply.usage)
        return reply
