"""One registered agent's place in an assistant."""

from ipyopair.commands.command import Command, Origin
from ipyopair.core.board import Section
from ipyopair.core.errors import OpairError
from ipyopair.core.protocols import Documents
lazy from ipyopair.sdk.agent import Agent
lazy from ipyopair.sdk.assistant import Assistant


class Seat:
    """What one agent has registered. It takes effect only while the agent is seated."""

    def __init__(self, agent: Agent, assistant: Assistant) -> None:
        self.agent = agent
        self.system_prompt = ""
        self.commands: dict[str, Command] = {}
        self.sections: dict[str, Section] = {}
        self.states: Documents = assistant.workspace.shelf("state")
        self._assistant = assistant
        self._is_seated = False

    def add(self, command: Command) -> None:
        self._assistant.registry.check(command)
        for other in self.commands.values():
            if command.slash and other.slash == command.slash and other.name != command.name:
                raise OpairError(f"/{other.slash} already runs {other.name}. Choose another name.")
        self.commands[command.name] = command
        self._publish_commands()

    def remove(self, name: str) -> None:
        if self.commands.pop(name, None) is None:
            raise OpairError(f"{self.agent.name} has no command {name}.")
        self._publish_commands()

    def save(self, state: object) -> None:
        with self._assistant.tasks.unless_reset():
            self.states.put(self.agent.name, state)

    def post(self, section_id: str, section: Section | None) -> None:
        key = f"agent/{self.agent.name}/{section_id}"
        if section is None:
            self.sections.pop(section_id, None)
            self._assistant.board.remove(key)
        else:
            self.sections[section_id] = section
            if self._is_seated:
                self._assistant.board.post(key, section)

    def take(self) -> None:
        self._is_seated = True
        self._publish_commands()
        for section_id, section in list(self.sections.items()):
            self.post(section_id, section)

    def leave(self) -> None:
        for section_id in list(self.sections):
            self.post(section_id, None)
        self._is_seated = False

    def _publish_commands(self) -> None:
        if self._is_seated:
            self._assistant.registry.add(*self.commands.values(), replacing=self._is_mine)

    def _is_mine(self, command: Command) -> bool:
        return command.owner == self.agent.name and command.origin is Origin.CUSTOM
