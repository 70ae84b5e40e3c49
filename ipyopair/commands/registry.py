"""The commands and tools that exist, and which of them the focused agent can reach."""

import re
import shlex
from collections.abc import Callable

from ipyopair.commands.command import Command, Origin, SlashCommandScope
from ipyopair.commands.declare import declared_on
from ipyopair.core.errors import OpairError
from ipyopair.core.signal import Signal
from ipyopair.core.text import did_you_mean

# The strictest of the providers' rules for a tool's name.
LEGAL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


class Registry:
    """Commands by owner and name. The table is replaced, never changed, so any thread may read."""

    def __init__(self) -> None:
        self._commands: dict[tuple[str, str], Command] = {}
        self.focus = ""
        self.changed: Signal[[]] = Signal()

    def add(self, *commands: Command, replacing: Callable[[Command], bool] | None = None) -> None:
        """Add all of the commands, each in place of its namesake, or none if one is not valid.

        The commands that `replacing` picks go in the same step.
        """
        for command in commands:
            self.check(command)
        kept = self._commands.items()
        table = {key: old for key, old in kept if not (replacing and replacing(old))}
        self._commands = table | {(new.owner, new.name): new for new in commands}
        self.changed.send()

    def add_declared(self, holder: object) -> None:
        """Add the methods of `holder` that are marked with `@command`, `@tool` or `@slash`."""
        self.add(*declared_on(holder))

    def remove(self, picks: Callable[[Command], bool]) -> None:
        self.add(replacing=picks)

    def check(self, command: Command) -> None:
        if command.origin is Origin.BUILT_IN:
            return
        for name in {command.name, command.slash or command.name}:
            if not isinstance(name, str) or not LEGAL_NAME.fullmatch(name):
                raise OpairError(
                    f"{name!r} cannot name a command.\n"
                    "Use up to 64 ASCII letters, digits, _ and -, starting with a letter."
                )
            if (taken := self._commands.get(("", name))) and taken.origin is Origin.BUILT_IN:
                raise OpairError(f"{name} is a built-in name. Choose another.")
        if not (command.is_tool or command.slash):
            raise OpairError(f"Nobody could call {command.name}. Give expose_as an exposure.")

    def all(self) -> list[Command]:
        return list(self._commands.values())

    def reachable(self) -> list[Command]:
        """Global commands, then the focused agent's, which therefore win a shared name."""
        commands, focus = self.all(), self.focus or None
        shared = [c for c in commands if c.scope is SlashCommandScope.GLOBAL and c.owner != focus]
        return shared + [command for command in commands if command.owner == focus]

    def tools(self) -> list[Command]:
        return list({c.name: c for c in self.reachable() if c.is_tool}.values())

    def slash_commands(self) -> dict[str, Command]:
        return {command.slash: command for command in self.reachable() if command.slash}

    def find_slash(self, name: str) -> Command:
        commands = self.slash_commands()
        if name in commands:
            return commands[name]
        for other in self._commands.values():
            if name and other.slash == name:
                raise OpairError(
                    f"/{name} belongs to the agent {other.owner}, which is not focused.\n"
                    f"Run /agent {shlex.quote(other.owner)} first."
                )
        suggestion = did_you_mean(name, commands, "/")
        raise OpairError(f"There is no command /{name}.{suggestion}\n/help lists the commands.")
