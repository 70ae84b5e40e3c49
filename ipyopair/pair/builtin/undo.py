"""/undo, and the stack of turns that it works on."""

from collections import deque

from ipyopair.commands.call import Call, Change
from ipyopair.commands.declare import slash
from ipyopair.core.errors import OpairError
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.pair.undo import keep_turn, undo_turn

_TURNS_KEPT = 100


class UndoCommand:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._turns: deque[list[Change]] = deque(maxlen=_TURNS_KEPT)
        pair.turn_ended.connect(self._stack)
        pair.session_ended.connect(self._turns.clear)

    def _stack(self, call: Call) -> None:
        if call.ledger.changes:
            self._turns.append(list(call.ledger.changes))

    @slash("undo")
    def undo(self, call: Call, skip: bool = False) -> None:
        """Take back the last turn's changes to files, cells and variables.

        It lists them and asks first, and never overwrites what you have changed since. Run it
        again for the turn before.

        Args:
            skip: Keep that turn's changes for good, so that /undo reaches the turn before.
        """
        if not self._turns:
            raise OpairError("There is nothing to undo: no turn of this session has changes left.")
        changes = self._turns[-1]
        try:
            if skip:
                keep_turn(changes, call)
            else:
                undo_turn(self._pair, changes, call)
        finally:
            if not changes:
                self._turns.pop()


def install(pair: Pair) -> None:
    pair.registry.add_declared(UndoCommand(pair))
