"""An agent for many users, with no IPython shell: `create_agent`."""

import logging
import shlex
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ipyopair.commands.command import Command, Origin
from ipyopair.commands.results import as_text
from ipyopair.commands.runner import BadArguments
from ipyopair.commands.slash import split_line
from ipyopair.commands.tasks import Task
from ipyopair.core.errors import ModelError, OpairError
from ipyopair.core.events import Code, Event, Notice, Quiet
from ipyopair.core.protocols import Approval, Decision
from ipyopair.core.screens import Relay
from ipyopair.core.secrets import redact
from ipyopair.core.settings import Opair
from ipyopair.models.router import Router
from ipyopair.sdk.agent import Agent, instantiate
from ipyopair.sdk.assistant import Assistant
from ipyopair.sdk.config import load_settings
from ipyopair.sdk.servers import Servers
from ipyopair.sdk.session import Session
from ipyopair.sdk.workspace_commands import install_workspace_commands
from ipyopair.store.transcript import delete_transcript
from ipyopair.store.workspace import Workspace, stored_rates

_USERS_IN_MEMORY = 256
_CHATS_IN_MEMORY = 8
_CUT_OFF = "[This reply was cut off at the model's output limit.]"

log = logging.getLogger("ipyopair")


def create_agent(
    agent: type[Agent] = Agent, *, allow_private_urls: bool = False, **settings: Any
) -> HostedAgent:
    """Host an agent class. Keyword settings, such as `model=`, override `ipython_config.py`."""
    if not (isinstance(agent, type) and issubclass(agent, Agent)):
        raise OpairError("create_agent takes a subclass of Agent: each user gets an instance.")
    return HostedAgent(agent, load_settings(**settings), allow_private_urls)


class _UserAssistant(Assistant):
    """One user's assistant, with a conversation for each of their chats."""

    def __init__(self, settings: Opair, workspace: Workspace, router: Router) -> None:
        super().__init__(settings, workspace, router)
        self._stored_chats = workspace.shelf("chats")
        self._chats: OrderedDict[str, Session] = OrderedDict()

    def offers(self, tool: Command) -> bool:
        """Nobody can be asked here, so a tool that would ask is not offered."""
        return not tool.needs_approval or tool.name in self.settings.allow

    @contextmanager
    def in_chat(self, chat_id: str) -> Iterator[None]:
        """Take the chat up where it was left, by this process or another."""
        stored, session = self._stored_chats.get(chat_id), self._chats.pop(chat_id, None)
        if session is None or not (session.transcript.problem or stored == _mark(session)):
            session = Session.fork(self.workspace, stored[0]) if stored else Session(self.workspace)
        self._chats[chat_id] = session
        if len(self._chats) > _CHATS_IN_MEMORY:
            self._chats.popitem(last=False)
        if session is not self.session:
            self.start_session(session)
        session.entitle("chat")
        self.tasks.chat = chat_id
        try:
            yield
        finally:
            if not session.transcript.problem and _mark(session) not in (None, stored):
                self._stored_chats.put(chat_id, _mark(session))
                if stored:  # the fork holds all of it
                    delete_transcript(self.workspace.sessions, stored[0])


def _mark(session: Session) -> list[str] | None:
    return [session.transcript.slug, session.transcript.id] if session.transcript.slug else None


@dataclass
class _User:
    lock: threading.RLock = field(default_factory=threading.RLock)
    holders: int = 0
    assistant: _UserAssistant | None = None

    def close(self) -> None:
        assistant, self.assistant = self.assistant, None
        if assistant:
            assistant.close()


class HostedAgent:
    """Thread-safe. One user's calls take turns; different users' calls run side by side."""

    def __init__(self, kind: type[Agent], settings: Opair, private_urls: bool) -> None:
        self.name = instantiate(kind).name
        self.commands = HostedCommands(self)
        self._kind, self._settings, self._private_urls = kind, settings, private_urls
        consents = Workspace.of_host(self.name).shelf("settings")
        self._router = Router(settings, consents, stored_rates())
        self._users: OrderedDict[str, _User] = OrderedDict()
        self._lock = threading.Lock()

    def chat(self, user_id: str, chat_id: str, text: str) -> str:
        """The reply to a message, or to one of the agent's own slash commands.

        A model's failure raises `OpairError`.
        """
        details: list[str] = []

        def listen(event: Event) -> None:
            _log(event)
            if isinstance(event, Quiet | Notice):
                details.append(event.text)

        with self._assistant(user_id) as assistant, assistant.in_chat(str(chat_id)):
            command = assistant.registry.slash_commands().get(split_line(text)[0])
            if text.lstrip().startswith("/") and command and command.origin is Origin.CUSTOM:
                reply = _run_own_command(assistant, text, Relay(listen))
            else:
                try:
                    answer = assistant.send(text, Relay(listen))
                except ModelError:  # nobody here can run /model to bring a degraded provider back
                    self._router.forget_session()
                    raise
                reply = f"{answer.text}\n\n{_CUT_OFF}" if answer.partial else answer.text
            return "\n\n".join([reply, "\n".join(details)]).strip() if assistant.debug else reply

    def close(self) -> None:
        """Call each agent's `on_shutdown`, cancel background commands and close connections."""
        for user in list(self._users.values()):
            with user.lock:
                user.close()
        self._router.close()

    def run_command(self, user_id: str, line: str) -> str:
        """The reply of a built-in command. Its failure is a reply too."""
        with self._assistant(user_id) as assistant:
            try:
                return str(assistant.slash(line, _HostAgrees(_log)))
            except OpairError as error:
                return str(error)
            finally:
                if line == "/reset":  # the agent's own fields must not outlive its workspace
                    self._users[user_id].close()
                    assistant.workspace.delete()

    @contextmanager
    def _assistant(self, user_id: str) -> Iterator[_UserAssistant]:
        workspace = Workspace.of_host(self.name).of_user(user_id)
        with self._lock:
            user = self._users.setdefault(user_id, _User())
            self._users.move_to_end(user_id)
            user.holders += 1
        try:
            with user.lock:
                user.assistant = user.assistant or self._build(workspace)
                yield user.assistant
        finally:
            with self._lock:
                user.holders -= 1
            self._evict()

    def _build(self, workspace: Workspace) -> _UserAssistant:
        assistant = _UserAssistant(self._settings, workspace, self._router)
        install_workspace_commands(assistant)
        Servers(assistant, programs=False, private_urls=self._private_urls)
        assistant.agents.register(self._kind)
        return assistant

    def _evict(self) -> None:
        """Let go of the user who has been idle longest; all that they have is on disk."""
        with self._lock:
            crowded = len(self._users) > _USERS_IN_MEMORY
            idle = (key for key, user in self._users.items() if crowded and _is_idle(user))
            user = self._users.pop(key) if crowded and (key := next(idle, None)) else None
        if user:
            user.close()


def _is_idle(user: _User) -> bool:
    tasks = user.assistant.tasks.live.values() if user.assistant else ()
    return not user.holders and all(task.progress.is_over for task in tasks)


def _run_own_command(assistant: Assistant, line: str, screen: Relay) -> str:
    try:
        value = assistant.slash(line, screen)
    except BadArguments as error:
        return str(error)
    if isinstance(value, Task):
        return f"Started background task {value.record.id}."
    return "Done." if value is None else redact(as_text(value))


def _log(event: Event) -> None:
    if isinstance(event, Code) or (isinstance(event, Notice) and event.level != "info"):
        log.warning("%s", event.text)


class _HostAgrees(Relay):
    """The host's call of a command is the user's confirmation of it."""

    def approve(self, approval: Approval) -> Decision:
        return Decision(True)


class HostedCommands:
    """The workspace commands. Each returns the text to send back to the user."""

    def __init__(self, agent: HostedAgent) -> None:
        self._run = agent.run_command

    def reset(self, user_id: str, chat_id: str) -> str:
        """Delete the user's whole workspace: every chat, memory, state, settings and servers."""
        return self._run(user_id, "/reset")

    def debug(self, user_id: str, chat_id: str) -> str:
        """Switch the processing details after each of the user's replies on or off."""
        return self._run(user_id, "/debug")

    def list_tools(self, user_id: str) -> str:
        return self._run(user_id, "/tools")

    def install_mcp(self, user_id: str, chat_id: str, url: str) -> str:
        return self._run(user_id, f"/install {shlex.quote(url)}")

    def uninstall_mcp(self, user_id: str, name: str) -> str:
        return self._run(user_id, f"/uninstall {shlex.quote(name)}")
