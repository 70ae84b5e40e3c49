"""/register and /agent, and `@command` in an ordinary cell."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from ipyopair.commands.call import Call
from ipyopair.commands.declare import options_of, slash
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Notice, Table
from ipyopair.core.text import did_you_mean
from ipyopair.sdk.roster import NO_AGENT
lazy from ipyopair.pair.define import announce
lazy from ipyopair.pair.pair import Pair


class Agents:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair

    def _functions(self, finished: list[str]) -> list[str]:
        variables = self._pair.namespace.items()
        names = [n for n, value in variables if type(value) is FunctionType and n[0] != "_"]
        return [] if finished else sorted(names)

    @slash("register", complete=_functions)
    def register(self, call: Call, function: str, async_: bool = False) -> None:
        """Turn one of your functions into a slash command and a tool.

        Its arguments come from its signature and docstring. The model's calls of it ask first.

        Args:
            function: Its name in the kernel, such as score or utils.score.
            async_: Run it in the background, with a progress bar.
        """
        options: dict[str, Any] = {"async_enabled": True} if async_ else {}
        found = self._find(function)
        options["name"] = options_of(found).get("name", function.rpartition(".")[2])
        announce(self._pair.agents.register(found, **options), call.screen)

    def _find(self, dotted: str) -> Callable[..., Any]:
        first, *rest = dotted.split(".")
        found = self._pair.namespace.get(first)
        for name in rest:
            found = getattr(found, name, None)
        if not callable(found):
            nearest = did_you_mean(dotted, self._functions([]))
            raise OpairError(f"There is no function {dotted}.{nearest}\nDefine or import it first.")
        return found  # type: ignore[no-any-return]

    def _names(self, finished: list[str]) -> list[str]:
        return [] if finished else self._pair.agents.names()

    @slash("agent", complete=_names)
    def agent(self, call: Call, name: str = "") -> None:
        """List the agents, or give one the focus. The plain pair is named opair."""
        agents, registry = self._pair.agents, self._pair.registry
        if name:
            agents.focus(name)
            call.screen.emit(Notice(f"{registry.focus or NO_AGENT} has the focus."))
            return
        commands = {NO_AGENT: "the built-in ones"}
        for known, seat in agents.seats.items():
            spellings = (f"/{c.slash}" if c.slash else c.name for c in seat.commands.values())
            commands[known] = ", ".join(spellings)
        focused = registry.focus or NO_AGENT
        rows = [[known, "yes" * (known == focused), own] for known, own in commands.items()]
        call.screen.emit(Table(["Agent", "Focused", "Commands"], rows))


def install(pair: Pair) -> None:
    pair.registry.add_declared(Agents(pair))
