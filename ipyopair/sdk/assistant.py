"""One user's assistant: a workspace, a registry and a conversation, with no kernel in sight."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ipyopair.agent.conversation import Conversation, Seen
from ipyopair.agent.loop import Loop, Unanswered
from ipyopair.agent.speaker import Speaker
from ipyopair.agent.toolbox import Toolbox
from ipyopair.agent.usage import usage_line
from ipyopair.commands import runner
from ipyopair.commands.call import Call
from ipyopair.commands.command import Command, Origin
from ipyopair.commands.registry import Registry
from ipyopair.commands.results import for_model
from ipyopair.commands.slash import parse_arguments, split_line
from ipyopair.commands.tasks import Task, Tasks
from ipyopair.core import limits
from ipyopair.core.board import Board
from ipyopair.core.credentials import suspicion_of
from ipyopair.core.errors import Failure, OpairError
from ipyopair.core.events import Listing, Notice, Quiet, Value
from ipyopair.core.messages import Image, Json, Message, Text
from ipyopair.core.permission import Access
from ipyopair.core.prompts import prompt
from ipyopair.core.protocols import Screen
from ipyopair.core.secrets import learn_environment, learn_secrets, redact
from ipyopair.core.settings import Opair
from ipyopair.core.signal import Signal
from ipyopair.core.text import CHARACTERS_PER_TOKEN, head_and_tail
from ipyopair.models.encoding import size_in_tokens
from ipyopair.models.router import Router
from ipyopair.sdk.debug import DebugScreen
from ipyopair.sdk.roster import Roster
from ipyopair.sdk.session import Session
from ipyopair.store.workspace import Workspace, stored_rates

_CONTEXT_SHARE = 0.25  # of the window, at most, for the context of one message
_CONTEXT_CHARACTERS = 40_000
_SMALL_WINDOW = 4096  # what context is sized to once a server has refused more
_SMALL_CONTEXT = _SMALL_WINDOW * _CONTEXT_SHARE  # tokens
_COMMAND_RESULT_CHARACTERS = 4000


@dataclass(frozen=True)
class Persona:
    """Who the model is in a turn: its role, its prompt, and the tools that it is offered."""

    role: str
    system: str
    offers: Callable[[Command], bool]


@dataclass(frozen=True)
class Briefing:
    """What a context source is given. It records in `seen` what it has told, and nowhere else.

    `budget` is the characters that all sources together should stay within.
    """

    message: str
    call: Call
    seen: Seen
    budget: int


ContextSource = Callable[[Briefing], Sequence[Text | Image]]


class Assistant:
    """Runs messages and commands, one at a time. Features hook in through its public fields."""

    def __init__(self, settings: Opair, workspace: Workspace, router: Router | None = None) -> None:
        self.settings = settings
        self.workspace = workspace
        self.router = router or Router(settings, workspace.shelf("settings"), stored_rates())
        self.registry = Registry()
        self.board = Board()
        self.session = Session(workspace)
        self.agents = Roster(self)
        self.tasks = Tasks(
            workspace.shelf("tasks"), workspace.shelf("unread"), self.agents.workers_for
        )
        self.grants: set[tuple[Access, str]] = set()
        self.context_sources: list[ContextSource] = []
        self.running: Call | None = None
        self.debug = False
        with suppress(OpairError):  # a store that cannot be read is reported at the first write
            self.debug = bool(workspace.shelf("settings").get("debug"))

        self.turn_started: Signal[[Call]] = Signal()  # a message or a command
        self.turn_ended: Signal[[Call]] = Signal()  # however it ended
        self.session_ended: Signal[[]] = Signal()  # /quit, /reset and `close`
        self.workspace_deleted: Signal[[]] = Signal()
        self.closed: Signal[[]] = Signal()  # unload, or the end of the process
        self._turn_lock = threading.Lock()

    @property
    def conversation(self) -> Conversation:
        return self.session.conversation

    @property
    def namespace(self) -> Mapping[str, Any]:
        return {}

    def persona(self) -> Persona:
        system = f"{prompt(__file__, 'hosted')}\n\n{self.agents.system_prompt}".strip()
        return Persona("driver", system, self.offers)

    def offers(self, tool: Command) -> bool:
        return True

    def new_call(self, screen: Screen) -> Call:
        learn_environment()
        learn_secrets(self.namespace)
        return Call(
            DebugScreen(screen) if self.debug else screen,
            grants=self.grants,
            allowed_tools=self.settings.allow,
            namespace=self.namespace,
        )

    @contextmanager
    def turn(self, screen: Screen) -> Iterator[Call]:
        """Be busy for the block, and end it with what changed and what it cost."""
        if not self._turn_lock.acquire(blocking=False):
            raise OpairError("The agent is busy.\nWait for it, interrupt it, or use /quit.")
        try:
            call = self.running = self.new_call(screen)
            conversation, already_spent = self.conversation, len(self.conversation.spent)
            try:
                self.turn_started.send(call)
                yield call
            finally:
                self.running = None
                if call.ledger.acted:
                    changes = [change.description for change in call.ledger.changes]
                    screen.emit(Listing("Changed in this turn", changes or ["Nothing"]))
                if spent := conversation.spent[already_spent:]:
                    screen.emit(Quiet(usage_line(spent)))
                self.show_problems(screen)
                if problem := self.session.transcript.problem:
                    screen.emit(Notice(f"This session is not being saved. {problem}", "warning"))
                self.turn_ended.send(call)
        finally:
            self.running = None
            self._turn_lock.release()

    def show_problems(self, screen: Screen) -> None:
        for problem in self.agents.take_problems():
            screen.emit(problem)

    def send(self, text: str, screen: Screen) -> Message:
        """Run one message as a turn of its own, and return the last reply."""
        check_message(text)
        with self.turn(screen) as call:
            return self.converse(text, call)

    def converse(self, text: str, call: Call, attached: Sequence[Text] = ()) -> Message:
        """Send a message, with what is new since the last one, inside a running turn."""
        loop = self.loop(self.persona(), call, self.conversation)
        self.session.entitle(text)
        return self._send_with_context(loop, text, attached, loop.speaker.route.info.window)

    def _send_with_context(
        self, loop: Loop, text: str, attached: Sequence[Text], window: int
    ) -> Message:
        conversation = loop.conversation
        history, before = conversation.messages, conversation.seen.copy()
        context = self.gather(text, loop.call, conversation.seen, window)
        loop.context_anew = lambda is_full: self.gather(
            "", loop.call, conversation.seen, _SMALL_WINDOW if is_full else window
        )
        try:
            return loop.run(Message("user", (*context, *attached, Text(text))))
        except Unanswered as error:
            # The context went with the message, and the history before it may have been compacted.
            facts = before.facts if history is conversation.messages else {}
            # Cells that a filter has refused once would be refused with every later message.
            told = conversation.seen if error.failure is Failure.FILTERED else before
            conversation.seen = Seen(facts, told.events)
            can_shrink = window > _SMALL_WINDOW and size_in_tokens(context) > _SMALL_CONTEXT
            if error.failure is not Failure.WINDOW_FULL or not can_shrink:
                raise
        # Otherwise the same context would fail every later message too.
        loop.call.screen.emit(Notice("The context does not fit the model, so less of it is sent."))
        return self._send_with_context(loop, text, attached, _SMALL_WINDOW)

    def gather(self, text: str, call: Call, seen: Seen, window: int) -> list[Text | Image]:
        budget = min(_CONTEXT_CHARACTERS, int(window * _CONTEXT_SHARE * CHARACTERS_PER_TOKEN))
        draft = seen.copy()  # a source that fails must not leave the others marked as told
        briefing = Briefing(text, call, draft, budget)
        parts = [part for source in self.context_sources for part in source(briefing)]
        seen.facts, seen.events = draft.facts, draft.events
        return parts

    def loop(self, persona: Persona, call: Call, conversation: Conversation) -> Loop:
        """A turn of `persona` in a conversation: the main one, or a sub-agent's aside."""
        route = self.router.route(persona.role, call.screen, call.cancel)
        toolbox = self.toolbox(persona.offers, call)
        system = redact(persona.system)
        speaker = Speaker(persona.role, route, system, toolbox.specs, self.settings.share_values)
        return Loop(conversation, speaker, toolbox, call)

    def toolbox(self, offers: Callable[[Command], bool], call: Call) -> Toolbox:
        return Toolbox(filter(offers, self.registry.tools()), call, self.perform)

    def perform(self, command: Command, arguments: Json, call: Call) -> object:
        return self.tasks.perform(command, arguments, call)

    def slash(self, line: str, screen: Screen) -> object:
        """Run `/name arguments` as a person's command, and return its handler's value."""
        check_message(line)
        name, text = split_line(line)
        command = self.registry.find_slash(name)
        if self.running and command.when_busy == "ignore":
            return None
        if self.running and command.when_busy == "run":
            return self._run_command(command, text, self.new_call(screen))
        with self.turn(screen) as call:
            return self._run_command(command, text, call)

    def _run_command(self, command: Command, text: str, call: Call) -> object:
        line = f"/{command.slash} {text}".strip()
        if any(map(suspicion_of, command.parameters.get("properties", ()))):
            with suppress(OpairError):  # in `/login ann PASSWORD`, only the parameter's name tells
                learn_secrets(parse_arguments(command, text)[0])
        self.conversation.note_command(line)
        value = runner.run_typed(command, text, call, self.perform)
        if command.origin is not Origin.BUILT_IN and not isinstance(value, Task):
            call.screen.emit(Value(value))
            if not command.async_enabled:  # a task reports its own result
                self.session.entitle(line)
                parts = _brief([*for_model(value), *call.ledger.take_printed()])
                self.conversation.tell(Text(f"[ipyopair] The user ran {line}"), *parts)
        return value

    def start_session(self, session: Session | None = None) -> None:
        """Leave the open conversation for this one, or for a fresh one."""
        previous, self.session = self.session, session or Session(self.workspace)
        self.grants.clear()
        self.agents.conversation_changed(previous, self.session)

    def end_session(self) -> None:
        """Stop the running turn, and drop all that was allowed or chosen for the session."""
        if running := self.running:
            running.cancel.request()
        self.session_ended.send()
        self.start_session()

    def close(self) -> None:
        if running := self.running:
            running.cancel.request()
        self.tasks.cancel_all()
        self.agents.tell_all("on_shutdown")
        self.session_ended.send()
        self.closed.send()


def check_message(text: str) -> None:
    if not text.strip():
        raise OpairError(
            "The message is empty.\nSay what you need; in a cell, below the %%agent line."
        )
    if len(text[: limits.MESSAGE_BYTES + 1].encode("utf-8", "replace")) > limits.MESSAGE_BYTES:
        raise OpairError(
            f"The message is larger than {limits.MESSAGE_BYTES // 1_000_000} MB.\n"
            "Put the text in a file or a variable, and name that with @."
        )


def _brief(parts: list[Text | Image]) -> list[Text | Image]:
    return [
        Text(head_and_tail(redact(part.text), _COMMAND_RESULT_CHARACTERS), part.without_values)
        if isinstance(part, Text)
        else part
        for part in parts
    ]
