"""The registered agents: which has the focus, and their hooks."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
lazy from importlib.metadata import distributions, entry_points

from ipyopair.commands.command import Command, SlashCommandScope
from ipyopair.commands.declare import declared_on, from_function
from ipyopair.commands.runner import call_user_code
from ipyopair.commands.workers import DEFAULT_WORKERS
from ipyopair.core.errors import OpairError, UserCodeError
from ipyopair.core.events import Code, Notice
from ipyopair.core.text import did_you_mean
lazy from ipyopair.sdk.agent import Agent, instantiate
lazy from ipyopair.sdk.assistant import Assistant
lazy from ipyopair.sdk.seat import Seat
lazy from ipyopair.sdk.session import Session

NO_AGENT = "opair"  # the name of the plain pair, with no agent focused
ENTRY_POINTS = "ipyopair.agents"


class Roster:
    def __init__(self, assistant: Assistant) -> None:
        self.seats: dict[str, Seat] = {}
        self._assistant = assistant
        self._problems: list[OpairError] = []

    def names(self) -> list[str]:
        return [NO_AGENT, *self.seats]

    @property
    def system_prompt(self) -> str:
        seat = self.seats.get(self._assistant.registry.focus)
        return seat.system_prompt if seat else ""

    def workers_for(self, owner: str) -> int:
        seat = self.seats.get(owner)
        return (seat and seat.agent.max_async_workers) or DEFAULT_WORKERS

    def register(self, thing: Any, *, focus: bool = True, **options: Any) -> list[Command]:
        """Register an agent (a class or an instance) or a function, and return its commands."""
        if isinstance(thing, Agent) or (isinstance(thing, type) and issubclass(thing, Agent)):
            return self._register_agent(instantiate(thing), focus)
        if not callable(thing):
            raise OpairError(
                f"A {type(thing).__name__} cannot be registered.\n"
                "Pass a function or a subclass of ipyopair.Agent."
            )
        command = from_function(thing, **options)
        self._assistant.registry.add(command)
        return [command]

    def _register_agent(self, agent: Agent, focus: bool) -> list[Command]:
        """An agent that fails to initialize leaves its earlier version as it was."""
        seat = agent._opair_seat = Seat(agent, self._assistant)
        defaults = {"owner": agent.name, "slash_scope": SlashCommandScope.LOCAL}
        for command in declared_on(agent, **defaults):
            seat.add(command)
        call_user_code(f"{agent.name}.initialize", agent.initialize)
        if earlier := self.seats.get(agent.name):
            if focus and self._assistant.registry.focus == agent.name:
                self.focus(NO_AGENT)
            self._hook(earlier, "on_shutdown")
            earlier.leave()
        self.seats[agent.name] = seat
        seat.take()
        if focus:
            self.focus(agent.name)
        return list(seat.commands.values())

    def load_entry_points(self) -> None:
        """Register the agents that installed packages offer. They do not take the focus."""
        # Looking for the word is several times faster than parsing every package's entries.
        texts = (package.read_text("entry_points.txt") or "" for package in distributions())
        if not any(ENTRY_POINTS in text for text in texts):
            return
        for entry in entry_points(group=ENTRY_POINTS):
            try:
                self.register(call_user_code(entry.value, entry.load), focus=False)
            except OpairError as error:
                self._problems.append(OpairError(f"The agent {entry.name} did not load: {error}"))

    def focus(self, name: str) -> None:
        registry = self._assistant.registry
        previous, target = registry.focus, self._resolve(name)
        if target == previous:
            return
        self._hook(self.seats.get(previous), "on_agent_deactivated", target or None)
        registry.focus = target
        conversation_id = self._assistant.session.transcript.id
        self._hook(self.seats.get(target), "on_agent_activated", previous or None, conversation_id)
        registry.changed.send()

    @contextmanager
    def addressing(self, name: str) -> Iterator[None]:
        """Give the agent of this name, if there is a name, the focus for the block."""
        previous = self._assistant.registry.focus or NO_AGENT
        if name:
            self.focus(name)
        try:
            yield
        finally:
            if name:
                self.focus(previous)

    def _resolve(self, name: str) -> str:
        if name in self.seats or name == NO_AGENT:
            return "" if name == NO_AGENT else name
        for known, seat in self.seats.items():
            if _plain(name) in (_plain(known), _plain(type(seat.agent).__name__)):
                return known
        raise OpairError(
            f"There is no agent {name}.{did_you_mean(name, self.names())}\n"
            "/agent lists them. A message goes on the lines below %%agent."
        )

    def conversation_changed(self, previous: Session, now: Session) -> None:
        if count := len(now.conversation.messages):
            self.tell_all(
                "on_conversation_switched", now.transcript.id, previous.transcript.id, count
            )
        else:
            self.tell_all(
                "on_new_conversation", now.transcript.id, bool(previous.conversation.messages)
            )

    def tell_all(self, hook: str, *arguments: object) -> None:
        for seat in list(self.seats.values()):
            self._hook(seat, hook, *arguments)

    def _hook(self, seat: Seat | None, name: str, *arguments: object) -> None:
        if seat is None:
            return
        hook = getattr(seat.agent, name)
        try:
            call_user_code(f"{seat.agent.name}.{name}", partial(hook, *_fitting(hook, arguments)))
        except OpairError as error:
            self._problems.append(error)

    def take_problems(self) -> list[Code | Notice]:
        """What hooks and entry points have raised since the last time. They stop nothing."""
        problems, self._problems = self._problems, []
        return [
            Code(error.traceback, title=str(error).splitlines()[0])
            if isinstance(error, UserCodeError)
            else Notice(str(error), "warning")
            for error in problems
        ]


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def _fitting(hook: Callable[..., Any], arguments: tuple[object, ...]) -> tuple[object, ...]:
    """As many of the arguments as the hook takes."""
    for count in range(len(arguments), 0, -1):
        with suppress(TypeError):
            inspect.signature(hook, annotation_format=Format.FORWARDREF).bind(*arguments[:count])
            return arguments[:count]
    return ()
