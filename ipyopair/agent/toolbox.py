"""From a model's tool call to its result. Whatever the model sent, the call gets a result."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ipyopair.agent.conversation import Conversation
from ipyopair.agent.privacy import redact_part
from ipyopair.commands import runner
from ipyopair.commands.call import Call
from ipyopair.commands.command import Command, Origin
from ipyopair.commands.results import WITHHELD, for_model, values
from ipyopair.core.errors import Cancelled, Declined, NobodyToAsk, OpairError, UserCodeError
from ipyopair.core.events import Code, ToolFinished, ToolStarted
from ipyopair.core.messages import Image, Json, Text, ToolCall, ToolResult, join_texts
from ipyopair.core.permission import Access
from ipyopair.core.secrets import redact
from ipyopair.core.text import did_you_mean, head_and_tail, one_line

_LONG_RESULTS_KEPT = 8
_NOT_SUMMARISED = ("code", "content", "old", "new", "source", "question")


class Toolbox:
    """The tools on offer in one turn. A tool that is not on offer does not exist for the model."""

    def __init__(self, tools: Iterable[Command], call: Call, perform: runner.Perform) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._perform = perform
        permitted = {Access.READ, *(tool.access for tool in self._tools.values())}
        self._call = replace(call, by_model=True, permitted=permitted)
        self.specs = [tool.spec for tool in self._tools.values()]

    def answer(self, request: ToolCall, conversation: Conversation) -> ToolResult:
        screen, problem = self._call.screen, ""
        arguments = parse_arguments(request.arguments)
        screen.emit(ToolStarted(request.name, _summarise(arguments)))
        try:
            content = for_model(self._run(request, arguments))
        except (Cancelled, NobodyToAsk, KeyboardInterrupt) as stop:
            problem = "declined" if isinstance(stop, NobodyToAsk) else "interrupted"
            raise
        except OpairError as error:
            problem = "declined" if isinstance(error, Declined) else str(error).splitlines()[0]
            content = (self._explain(request.name, error),)
        finally:
            screen.emit(ToolFinished(request.name, problem))
        printed = self._call.ledger.take_printed()
        bounded = _bound([*content, *printed], conversation.room, conversation.long_results)
        return ToolResult(request.id, request.name, bounded, is_error=bool(problem))

    def _run(self, request: ToolCall, arguments: Json | None) -> object:
        if request.name not in self._tools:
            raise OpairError(
                f"There is no tool {request.name} in this mode."
                f"{did_you_mean(request.name, self._tools)}\nUse only the tools that are listed."
            )
        if arguments is None:
            raise runner.BadArguments(
                "The arguments are not a JSON object, so nothing ran.\n"
                "Send the call again, with complete and valid JSON. If it was cut off at your "
                "output limit, send less at once: write a long file in several edits."
            )
        try:
            return runner.run(self._tools[request.name], arguments, self._call, self._perform)
        except OpairError:
            raise
        except Exception as error:  # a fault in one tool must not cost the turn
            raise _ToolFault(f"{request.name} failed: {type(error).__name__}: {error}") from error

    def _explain(self, name: str, error: OpairError) -> Text:
        if isinstance(error, Declined):
            return Text(f"{error}{error.reason}\nDo not try to get the same effect another way.")
        if isinstance(error, UserCodeError):
            self._call.screen.emit(Code(error.traceback, title=f"{name} raised"))
            return values(error.traceback, f"{name} raised {error.kind} {WITHHELD}")
        foreign = name in self._tools and self._tools[name].origin is not Origin.BUILT_IN
        if isinstance(error, _ToolFault) or (foreign and type(error) is not runner.BadArguments):
            return values(str(error), f"{name} failed {WITHHELD}")
        return Text(str(error))


class _ToolFault(OpairError):
    """An unforeseen exception, whose message may quote data."""


def parse_arguments(arguments: str) -> Json | None:
    try:
        parsed = json.loads(arguments.strip() or "{}", strict=False)
    except ValueError, RecursionError:
        return None
    return parsed if isinstance(parsed, dict) else {} if parsed is None else None


def _summarise(arguments: Json | None) -> str:
    shown = [
        value if isinstance(value, str) else f"{name}={one_line(redact(repr(value)), 60)}"
        for name, value in (arguments or {}).items()
        if name not in _NOT_SUMMARISED and value not in ("", [], None)
    ]
    return one_line(redact(" ".join(shown)))


def _bound(
    content: Sequence[Text | Image], limit: int, long_results: dict[str, Text]
) -> tuple[Text | Image, ...]:
    """The content with its text as one part within the limit; a longer one is kept for paging."""
    whole = join_texts(redact_part(part) for part in content if isinstance(part, Text))
    images = [part for part in content if isinstance(part, Image)]
    if max(len(whole.text), len(whole.without_values or "")) <= limit:
        return (whole, *images)
    name = str(int(next(reversed(long_results), "0")) + 1)
    long_results[name] = whole
    for old in list(long_results)[:-_LONG_RESULTS_KEPT]:
        del long_results[old]
    limit -= 200  # for the mark
    hint = f'; read_more(result="{name}", offset={limit * 2 // 3}) continues from here'
    other = whole.without_values and head_and_tail(whole.without_values, limit, hint)
    return (Text(head_and_tail(whole.text, limit, hint), other), *images)
