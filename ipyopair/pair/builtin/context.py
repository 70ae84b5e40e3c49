"""The context that goes with each message, and /context, which shows it."""

from ipyopair.commands.call import Call
from ipyopair.commands.declare import slash
from ipyopair.core.messages import Image, Text
from ipyopair.sdk.assistant import Briefing
lazy from ipyopair.pair.context import gather
lazy from ipyopair.pair.context.report import show_request
lazy from ipyopair.pair.pair import Pair


class Context:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair

    def gather(self, briefing: Briefing) -> list[Text | Image]:
        return gather(self._pair, briefing)

    @slash("context", slash_style="text", argument_hint="[MESSAGE]")
    def show(self, call: Call, message: str = "") -> None:
        """Show exactly what the next message would send, without sending it.

        That is the system prompt, the tools, the history and what is new in the kernel. Give a
        message to see the variables and files that it would bring along.
        """
        show_request(self._pair, call, message.strip())


def install(pair: Pair) -> None:
    context = Context(pair)
    pair.context_sources.insert(0, context.gather)
    pair.registry.add_declared(context)
