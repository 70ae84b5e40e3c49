"""/help, generated from the registry."""

from ipyopair.commands.call import Call
from ipyopair.commands.declare import slash
from ipyopair.core.events import Markdown, Quiet
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.pair.reference import explain, overview


class Help:
    def __init__(self, pair: Pair) -> None:
        self._registry = pair.registry

    def _names(self, finished: list[str]) -> list[str]:
        return [] if finished else sorted(self._registry.slash_commands())

    @slash("help", complete=_names, when_busy="run")
    def help(self, call: Call, command: str = "") -> None:
        """List the commands, or explain one command or tool."""
        name = command.removeprefix("/")
        if not name:
            for table in overview(self._registry.slash_commands().values()):
                call.screen.emit(table)
            hint = "Put a message under %%agent; @name attaches a variable or a file."
            call.screen.emit(Quiet(f"{hint} /help COMMAND says more."))
            return
        known = {c.name: c for c in self._registry.all()} | self._registry.slash_commands()
        call.screen.emit(Markdown(explain(known.get(name) or self._registry.find_slash(name))))


def install(pair: Pair) -> None:
    pair.registry.add_declared(Help(pair))
