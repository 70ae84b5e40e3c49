"""The records of `%%agent` cells: finding one, replaying it, and storing a new one."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ipyopair.commands.call import Call, Input
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Notice, Quiet
from ipyopair.core.messages import Json, Message, Text
from ipyopair.core.protocols import Screen
from ipyopair.pair.replay.inputs import TurnInputs, digest, still_hold
from ipyopair.sdk.assistant import check_message
from ipyopair.store.records import decode_message, encode_message

if TYPE_CHECKING:
    from ipyopair.pair.pair import Pair
    from ipyopair.pair.replay.player import Divergence

_CELLS_WITH_THE_SAME_WORDS = 10
_NO_ID = "?"  # starts the slot of a cell whose front end sends no id


class Replays:
    """One stored document for each wording, with a slot for each cell that has those words."""

    def __init__(self, pair: "Pair") -> None:
        self._pair = pair
        self._shelf = pair.workspace.shelf("replay")
        self._slots_used: set[tuple[str, str]] = set()

    def send(self, text: str, screen: Screen, model: str | None, *, fresh: bool) -> None:
        """Run the message of the running cell, or replay it."""
        check_message(text)
        pair = self._pair
        key = digest("\0".join([pair.registry.focus, model or "", text]))
        with pair.turn(screen) as call:
            slot, record = self._find(key, fresh)
            self._slots_used.add((key, slot))
            inputs = TurnInputs(pair, call.ledger)
            if record is None:
                self._store(key, slot, None)  # if this turn fails, the old answer must not return
                history, start = pair.conversation.messages, len(pair.conversation.messages)
                pair.converse(text, call)
            elif divergence := self._replay(record, call):
                history, start = pair.conversation.messages, len(pair.conversation.messages)
                self._carry_on(divergence, call)
                call.ledger.inputs.update(_inputs_of(record))
            else:
                return
            # A compaction leaves a new list, in which this turn is no longer whole.
            if history is pair.conversation.messages and not call.ledger.declined:
                self._record(key, slot, history[start:], inputs)

    def _slots(self, key: str) -> Json:
        with suppress(OpairError):  # a record that cannot be read costs only a request
            return dict(self._shelf.get(key, {}))
        return {}

    def _find(self, key: str, fresh: bool) -> tuple[str, Json | None]:
        """The running cell's slot, and its record if that can be replayed.

        Where the front end sends no cell ids, each slot stands for one cell in each kernel.
        """
        log, slots = self._pair.cell_log, self._slots(key)
        cell_id = log.current.cell_id if log and log.current else ""
        mine = [cell_id] if cell_id else [s for s in slots if (key, s) not in self._slots_used]
        for slot in [] if fresh else mine:
            with suppress(OpairError):  # the browser did not answer
                if slot in slots and still_hold(slots[slot]["inputs"], self._pair):
                    return slot, slots[slot]
        spare = (slot for slot in mine if slot.startswith(_NO_ID))
        return cell_id or next(spare, _NO_ID + os.urandom(4).hex()), None

    def _replay(self, record: Json, call: Call) -> "Divergence | None":
        from ipyopair.pair.replay.player import play

        pair, conversation = self._pair, self._pair.conversation
        messages = [decode_message(message) for message in record["messages"]]
        date = time.strftime("%Y-%m-%d %H:%M", time.localtime(record["time"]))
        mark = f"Replayed from {date} ({messages[-1].model}), as the inputs are unchanged."
        call.screen.emit(Quiet(f"{mark} %%agent --fresh asks anew."))
        divergence = play(messages, pair.toolbox(pair.offers, call), conversation, call)
        pair.session.entitle(messages[0].text.rpartition("\n\n")[2])
        if divergence:
            return divergence
        if record["id"] not in conversation.seen.events and not _holds(
            conversation.messages, messages
        ):
            for message in messages:
                conversation.append(message)
        conversation.seen.events[record["id"]] = True
        if call.ledger.declined:
            note = "[ipyopair] That turn was replayed, and the user declined to run its code again."
            conversation.tell(Text(note))
        return None

    def _carry_on(self, divergence: "Divergence", call: Call) -> None:
        pair = self._pair
        call.screen.emit(Notice("That output differs from the stored one, so the model goes on."))
        loop = pair.loop(pair.persona(), call, pair.conversation)
        for message in divergence.messages:
            pair.conversation.append(message)
        loop.carry_on(divergence.reply, divergence.answered)

    def _record(self, key: str, slot: str, messages: list[Message], inputs: TurnInputs) -> None:
        if messages[-1].partial or not messages[-1].text.strip():
            return
        with suppress(OpairError):
            if summary := inputs.summary(messages):
                record: Json = {"id": os.urandom(8).hex(), "time": time.time(), "inputs": summary}
                self._pair.conversation.seen.events[record["id"]] = True
                self._store(key, slot, record | {"messages": list(map(encode_message, messages))})

    def _store(self, key: str, slot: str, record: Json | None) -> None:
        slots = self._slots(key)
        if record is not None or slot in slots:
            kept = [(name, held) for name, held in (slots | {slot: record}).items() if held]
            with suppress(OpairError):  # an unwritable store is reported at the end of the turn
                self._shelf.put(key, dict(kept[-_CELLS_WITH_THE_SAME_WORDS:]))


def _holds(history: Sequence[Message], turn: list[Message]) -> bool:
    starts = (n for n, message in enumerate(history) if message == turn[0])
    return any(list(history[n : n + len(turn)]) == turn for n in starts)


def _inputs_of(record: Json) -> list[Input]:
    inputs = record["inputs"]
    return [
        *(Input("variable", name) for name in inputs["used"]),
        *(Input("file", name) for name in inputs["files"]),
    ]
