"""The records of `%%agent` cells: finding one, replaying it, and storing a new one."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ipyopair.commands.call import Call, Change, Input
from ipyopair.commands.results import WITHHELD
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Notice, Quiet
from ipyopair.core.messages import Json, Message, Text
from ipyopair.core.protocols import Screen
from ipyopair.pair.replay.answers import Answers
from ipyopair.pair.replay.inputs import Inputs, TurnInputs
from ipyopair.pair.replay.present import Present, digest
from ipyopair.sdk.assistant import check_message
from ipyopair.store.records import decode_message, encode_message
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.pair.replay.player import Divergence, play
lazy from ipyopair.pair.running import RunUndo

_CELLS_WITH_THE_SAME_WORDS = 30
_NO_ID = "?"  # starts the slot of a cell whose front end sends no id


class _Place(NamedTuple):
    """Where a record lies: in the document for its words, in the slot for its cell."""

    key: str
    slot: str


class Replays:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._shelf = pair.workspace.shelf("replay")
        self._taken: set[_Place] = set()  # by the cells that have run in this kernel
        self._answers = Answers()
        self._edits: list[tuple[Change, _Place]] = []

    def send(self, text: str, screen: Screen, model: str | None, *, fresh: bool) -> None:
        """Run the message of the running cell, or replay it."""
        check_message(text)
        pair = self._pair
        agent = pair.registry.focus + pair.agents.system_prompt
        key = digest("\0".join([agent, model or "", text]))
        with pair.turn(screen) as call:
            place, record = self._find(key, Present(pair, text), fresh)
            self._taken.add(place)
            inputs = TurnInputs(pair, text, call.ledger)
            divergence = None
            if record is None:
                self._store(place, None)  # if this turn fails, the old answer must not return
            elif not (divergence := self._replay(record, call)):
                self._answers.add(place.slot, record["answer"], is_new=False)
                return
            history, start = pair.conversation.messages, len(pair.conversation.messages)
            if record and divergence:
                reply = self._carry_on(record, divergence, call)
            else:
                reply = pair.converse(text, call)
            self._answers.add(place.slot, digest(reply.text), is_new=True)
            # A compaction leaves a new list, in which this turn is no longer whole.
            if history is pair.conversation.messages and not call.ledger.declined:
                self._record(place, history[start:], inputs)
                self._edits += [(change, place) for change in _edits(call.ledger.changes)]

    def undone(self, change: Change) -> None:
        """Replay repeats no edit, so the answer of a turn whose edit was taken back is untrue."""
        for edit, place in self._edits:
            if edit is change:
                self._store(place, None)

    def _find(self, key: str, now: Present, fresh: bool) -> tuple[_Place, Json | None]:
        """The running cell's place, and its record if that is to be replayed.

        Where the front end sends no cell ids, each slot stands for one cell in each kernel.
        """
        log, slots = self._pair.cell_log, self._slots(key)
        cell_id = log.current.cell_id if log and log.current else ""
        free = [slot for slot in slots if (key, slot) not in self._taken]
        if cell_id:
            free = [cell_id] if cell_id in slots else [s for s in free if s.startswith(_NO_ID)]
        for slot in [] if fresh and cell_id else free:
            if self._holds(_Place(key, slot), slots[slot], now, by_id=slot == cell_id):
                if cell_id not in ("", slot):  # a record from a run without ids has found its cell
                    self._store(_Place(key, slot), None)
                    self._store(_Place(key, cell_id), slots[slot])
                return _Place(key, cell_id or slot), None if fresh else slots[slot]
        return _Place(key, cell_id or _NO_ID + os.urandom(4).hex()), None

    def _holds(self, place: _Place, record: Json, now: Present, *, by_id: bool) -> bool:
        try:
            inputs = Inputs(**record["inputs"])
            return (
                (not inputs.leans or self._answers.still_leads_to(place.slot, record["follows"]))
                and (place in self._taken or inputs.fit_the_notebook(now, by_id=by_id))
                and inputs.hold(now)
            )
        except OpairError, LookupError, TypeError:  # no word from the browser, or another format
            return False

    def _replay(self, record: Json, call: Call) -> Divergence | None:
        pair, conversation = self._pair, self._pair.conversation
        messages = [decode_message(message) for message in record["messages"]]
        date = time.strftime("%Y-%m-%d %H:%M", time.localtime(record["time"]))
        mark = f"Replayed from {date} ({messages[-1].model}), as the inputs are unchanged."
        call.screen.emit(Quiet(f"{mark} %%agent --fresh asks anew."))
        divergence = play(messages, pair.toolbox(pair.offers, call), conversation, call)
        pair.session.entitle(messages[0].text.rpartition("\n\n")[2])
        if divergence:
            return divergence
        # After /compact only the id tells that the turn is there; after /resume, only its text.
        is_held = record["id"] in conversation.seen.events or _has(conversation.messages, messages)
        for message in [] if is_held else messages:
            conversation.append(message)
        conversation.seen.events[record["id"]] = True
        if call.ledger.declined:
            note = "[ipyopair] That turn was replayed, and the user declined to run its code again."
            conversation.tell(Text(note))
        elif is_held and call.ledger.changes:
            note = "[ipyopair] The user had this code of an earlier turn run again."
            ran = [change.description for change in call.ledger.changes]
            conversation.tell(Text("\n".join([note, *ran]), f"{note} {WITHHELD}"))
        return None

    def _carry_on(self, record: Json, divergence: Divergence, call: Call) -> Message:
        pair, inputs = self._pair, Inputs(**record["inputs"])
        call.screen.emit(Notice("That output differs from the stored one, so the model goes on."))
        call.ledger.inputs.update(Input("variable", name) for name in inputs.used)
        call.ledger.inputs.update(Input("file", path) for path in inputs.files)
        call.ledger.inputs.update(Input("cell", cell_id) for cell_id in inputs.cells)
        loop = pair.loop(pair.persona(), call, pair.conversation)
        for message in divergence.messages:
            pair.conversation.append(message)
        return loop.carry_on(divergence.reply, divergence.answered)

    def _record(self, place: _Place, messages: list[Message], inputs: TurnInputs) -> None:
        if messages[-1].partial or not messages[-1].text.strip():
            return
        with suppress(OpairError):  # no word from the browser
            if summary := inputs.summary(messages):
                record: Json = {
                    "id": os.urandom(8).hex(),
                    "time": time.time(),
                    "inputs": vars(summary),
                    "follows": self._answers.before(place.slot),
                    "answer": digest(messages[-1].text),
                    "messages": [encode_message(message) for message in messages],
                }
                self._pair.conversation.seen.events[record["id"]] = True
                self._store(place, record)

    def _slots(self, key: str) -> Json:
        with suppress(OpairError):  # a record that cannot be read costs only a request
            return dict(self._shelf.get(key, {}))
        return {}

    def _store(self, place: _Place, record: Json | None) -> None:
        slots = self._slots(place.key)
        if record is not None or place.slot in slots:
            kept = [(slot, held) for slot, held in (slots | {place.slot: record}).items() if held]
            with suppress(OpairError):  # an unwritable store is reported at the end of the turn
                self._shelf.put(place.key, dict(kept[-_CELLS_WITH_THE_SAME_WORDS:]))


def _has(history: Sequence[Message], turn: list[Message]) -> bool:
    starts = (n for n, message in enumerate(history) if message == turn[0])
    return any(list(history[n : n + len(turn)]) == turn for n in starts)


def _edits(changes: list[Change]) -> list[Change]:
    """The changes to files and cells that can be undone."""
    return [change for change in changes if change.undo and not isinstance(change.undo, RunUndo)]
