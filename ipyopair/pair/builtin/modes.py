"""/driver and /navigator."""

from ipyopair.commands.call import Call
from ipyopair.commands.declare import slash
from ipyopair.core.events import Notice
lazy from ipyopair.pair.pair import Mode, Pair


class Modes:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair

    @slash("driver", when_busy="ignore")
    def driver(self, call: Call) -> None:
        """The pair drives: it may propose edits and code to run, and you approve each one."""
        self._switch(call, "driver", "the pair may edit and run, with your approval")

    @slash("navigator", when_busy="ignore")
    def navigator(self, call: Call) -> None:
        """You drive: the pair cannot edit or run, and comments on what you run and save."""
        self._switch(call, "navigator", "the pair only reads, and comments as you work")

    def _switch(self, call: Call, mode: Mode, meaning: str) -> None:
        already = self._pair.mode == mode
        self._pair.set_mode(mode)
        text = f"Already in {mode} mode." if already else f"{mode.capitalize()} mode: {meaning}."
        call.screen.emit(Notice(text))


def install(pair: Pair) -> None:
    pair.registry.add_declared(Modes(pair))
