"""The base class of users' own agents."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ipyopair.commands.argument import CommandArgument, parameters_of
from ipyopair.commands.command import CommandExposure, SlashCommandScope
from ipyopair.commands.declare import build_command
from ipyopair.commands.generators import draining
from ipyopair.commands.progress import report_progress
from ipyopair.commands.runner import call_user_code
from ipyopair.commands.signature import without_partials
from ipyopair.core.board import Section
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.sdk.roster import NO_AGENT

if TYPE_CHECKING:
    from ipyopair.sdk.seat import Seat


class Agent:
    """Subclass it, and register commands in `initialize`.

    A hook may take fewer parameters than it has here, and may be `async def`.
    """

    name: str = ""
    max_async_workers: int | None = None
    _opair_seat: Seat | None = None

    def __init__(self, name: str | None = None, max_async_workers: int | None = None) -> None:
        if name is not None:
            self.name = name
        if max_async_workers is not None:
            self.max_async_workers = max_async_workers
        self.name = self.name or type(self).__name__

    def initialize(self) -> None:
        """Called once, when the agent is registered."""

    def _seat(self) -> Seat:
        if self._opair_seat is None:
            raise OpairError(
                f"{type(self).__name__} is not registered yet.\nMake this call in initialize(), "
                f"and register the agent with ipyopair.register({type(self).__name__})."
            )
        return self._opair_seat

    def register_command(
        self,
        name: str,
        handler: Callable[[Json], Any],
        *,
        title: str | None = None,
        description: str | None = None,
        expose_as: Iterable[CommandExposure | str] | None = None,
        arguments: Sequence[CommandArgument] | None = None,
        slash_command: str | None = None,
        slash_scope: SlashCommandScope | str = SlashCommandScope.LOCAL,
        argument_hint: str | None = None,
        argument_required: bool = False,
        async_enabled: bool = False,
        progress_label: str | None = None,
        needs_approval: bool = False,
        read_only: bool = False,
    ) -> None:
        """Add a command, or replace the one of that name. `handler` takes a dict of arguments."""
        _check_handler(name, handler)
        takes_text = argument_required and not arguments
        arguments = [CommandArgument(name="text", required=True)] if takes_text else arguments
        seat = self._seat()
        seat.add(
            build_command(
                draining(lambda given, call: handler(given), handler),
                name=name,
                owner=self.name,
                title=title or "",
                description=description or inspect.getdoc(without_partials(handler)) or "",
                parameters=parameters_of(arguments or ()),
                expose_as=[CommandExposure.AGENT_TOOL] if expose_as is None else expose_as,
                slash_command=slash_command,
                slash_scope=slash_scope,
                argument_hint=argument_hint or "",
                argument_required=argument_required,
                slash_style="text" if takes_text else "arguments",
                async_enabled=async_enabled,
                progress_label=progress_label or "",
                needs_approval=needs_approval,
                read_only=read_only,
            )
        )

    def unregister_command(self, name: str) -> None:
        self._seat().remove(name)

    report_progress = staticmethod(report_progress)

    def set_system_prompt(self, prompt: str) -> None:
        """Instructions for the model while this agent has the focus."""
        self._seat().system_prompt = str(prompt)

    def save_state(self, state: Any) -> None:
        """Store JSON-like data for this agent and user. If that fails, the earlier state stays."""
        self._seat().save(state)

    def load_state(self, default: Any = None) -> Any:
        """What `save_state` stored last; else `default`, or an empty dict."""
        return self._seat().states.get(self.name, {} if default is None else default)

    def register_section(self, id: str, title: str, content: Any, collapsed: bool = False) -> None:
        """Add a sidebar section: a widget, or text with `<b>`, `<i>` and `<c fg= bg=>`."""
        shown = content if hasattr(content, "model_id") else str(content)
        self._seat().post(id, Section(str(title), shown, collapsed))

    def update_section(self, id: str, content: Any) -> None:
        if (section := self._seat().sections.get(id)) is None:
            raise OpairError(f"{self.name} has no section {id!r}. Call register_section first.")
        self.register_section(id, section.title, content, section.collapsed)

    def unregister_section(self, id: str) -> None:
        self._seat().post(id, None)

    def on_new_conversation(self, conversation_id: str, is_clear: bool) -> None:
        """A fresh conversation began; `is_clear` says that it replaced one with messages."""

    def on_conversation_switched(
        self, conversation_id: str, previous_id: str, message_count: int
    ) -> None:
        """An earlier conversation was taken up: by /resume, or a hosted user's other chat."""

    def on_conversation_deleted(self, conversation_id: str) -> None:
        """/reset is deleting the conversation."""

    def on_agent_activated(self, previous_agent: str | None, conversation_id: str) -> None:
        """This agent got the focus."""

    def on_agent_deactivated(self, next_agent: str | None) -> None:
        """This agent lost the focus."""

    def on_shutdown(self) -> None:
        """The agent is being replaced or unloaded, or the process is ending."""


def instantiate(kind: Any) -> Agent:
    agent = kind if isinstance(kind, Agent) else call_user_code(kind.__name__, kind)
    assert isinstance(agent, Agent)
    agent.name = agent.name or type(agent).__name__
    workers = agent.max_async_workers
    if not isinstance(agent.name, str) or agent.name == NO_AGENT:
        raise OpairError(f"An agent cannot be named {agent.name!r}. Choose another name.")
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise OpairError(f"max_async_workers must be a whole number from 1 up, not {workers!r}.")
    return agent


def _check_handler(name: str, handler: Callable[..., Any]) -> None:
    try:
        inspect.signature(handler, annotation_format=Format.FORWARDREF).bind({})
    except TypeError:
        raise OpairError(
            f"The handler of {name} must be a function that takes one dict of arguments.\n"
            "For a function with ordinary parameters, use @command."
        ) from None
    except ValueError:
        pass  # written in C, so there is no telling
