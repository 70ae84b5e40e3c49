"""`%%agent --define`: run Python, and register the agents and commands that it defines."""

from typing import Any

from ipyopair.commands.command import Command
from ipyopair.commands.declare import is_declared
from ipyopair.commands.runner import call_user_code
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Listing, Notice
from ipyopair.core.protocols import Screen
from ipyopair.sdk.agent import Agent
lazy from ipyopair.pair.pair import Pair


def define(pair: Pair, source: str, screen: Screen) -> None:
    shell, before = pair.shell, dict(pair.namespace)
    code = shell.transform_cell(source)
    filename = shell.compile.cache(code, shell.execution_count, raw_code=source)
    call_user_code("The definition", lambda: exec(compile(code, filename, "exec"), shell.user_ns))

    new = [value for name, value in pair.namespace.items() if before.get(name) is not value]
    agents = [value for value in new if _is_agent(value) and value.__module__ == "__main__"]
    # A class that another one here extends is only its base.
    agents = [kind for kind in agents if not any(kind in other.__mro__[1:] for other in agents)]
    functions = [value for value in new if is_declared(value)]
    if not agents and not functions:
        raise OpairError(
            "The cell ran, but defines no Agent subclass and no @command function.\n"
            "Add one, or use /register FUNCTION."
        )
    commands = [c for thing in (*functions, *agents) for c in pair.agents.register(thing)]
    announce(commands, screen)
    if agents:
        screen.emit(Notice(f"{pair.registry.focus} has the focus."))
    pair.show_problems(screen)


def _is_agent(value: Any) -> bool:
    return issubclass(type(value), type) and issubclass(value, Agent)


def announce(commands: list[Command], screen: Screen) -> None:
    lines = [c.usage if c.slash else f"{c.name} (a tool for the model)" for c in commands]
    if lines:
        screen.emit(Listing("Registered", lines))
