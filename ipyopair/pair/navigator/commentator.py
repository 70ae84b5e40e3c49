"""The navigator's model, asked in the background about what the user runs and saves."""

import re
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ipyopair.commands.call import Call
from ipyopair.commands.results import WITHHELD
from ipyopair.core.board import Row
from ipyopair.core.cancel import Cancel
from ipyopair.core.cells import CellRun, Finding
from ipyopair.core.errors import Cancelled, NobodyToAsk, OpairError
from ipyopair.core.messages import Message, Text
from ipyopair.core.prompts import prompt
from ipyopair.core.screens import Relay
from ipyopair.core.secrets import learn_environment, redact
from ipyopair.core.text import CHARACTERS_PER_TOKEN, fenced, head_and_tail
from ipyopair.notebook.outputs import outputs_text, without_base64
from ipyopair.pair.navigator.saves import Saves
from ipyopair.sdk.assistant import Persona
lazy from ipyopair.pair.pair import Pair

QUIET_SECONDS = 1.5  # without activity, before a request
_LONGEST_DELAY = 30.0
_MOST_CHARACTERS = 24_000
_MOST_EVENTS = 40
_SILENCE = re.compile(r"\W*(?:(?:nothing(?: to \w+)?|none|no comments?)\W*)?", re.I)
_UNCONFIRMED = "No comments yet: the model has to be confirmed. Send it one message with %%agent."


@dataclass(frozen=True)
class Ran:
    run: CellRun
    findings: Sequence[Finding]


class Commentator:
    """One thread, so one request at a time. It touches no live object and asks the user nothing."""

    def __init__(self, pair: Pair, saves: Saves, say: Callable[[Row], None]) -> None:
        self._pair, self._saves, self._say = pair, saves, say
        self._events: deque[Ran | Path] = deque(maxlen=_MOST_EVENTS)
        self._last_event = 0.0
        self._woken = threading.Event()
        self._cancel = Cancel()
        self._seen: dict[str, None] = {}  # the code that it was shown, in order
        self._comments: deque[str] = deque(maxlen=5)
        self._is_failing = False
        self._thread = threading.Thread(None, self._work, "ipyopair-navigator", daemon=True)
        self._thread.start()

    def notice(self, event: Ran | Path) -> None:
        self._events.append(event)
        self._last_event = time.monotonic()
        self._woken.set()

    def stop(self) -> None:
        self._cancel.request()
        self._woken.set()
        self._thread.join(5)

    def _work(self) -> None:
        while self._woken.wait() and not self._cancel.requested:
            try:
                self._wait_for_quiet()
                self._woken.clear()
                self._cancel.check()
                self._comment([self._events.popleft() for _ in range(len(self._events))])
            except Cancelled:
                return
            except Exception as error:
                self._fail(error)

    def _wait_for_quiet(self) -> None:
        latest = time.monotonic() + _LONGEST_DELAY
        while (left := min(self._last_event + QUIET_SECONDS, latest) - time.monotonic()) > 0:
            self._cancel.sleep(left)
        while self._pair.running:
            self._cancel.sleep(0.2)

    def _comment(self, events: Sequence[Ran | Path]) -> None:
        learn_environment()
        earlier = list(self._seen)[-10:]
        runs = [event for event in events if isinstance(event, Ran) and self._is_news(event)]
        paths = dict.fromkeys(event for event in events if isinstance(event, Path))
        saved = {path: text for path in paths if (text := self._saves.news(path, self._seen))}
        if not (runs or saved):
            return
        answer = self._ask([*self._background(earlier), *saved.values(), *map(_run_text, runs)])
        self._is_failing = False
        if not _SILENCE.fullmatch(answer) and answer not in self._comments:
            self._comments.append(answer)
            places = [*(f"In[{ran.run.count}]" for ran in runs[-3:]), *(p.name for p in saved)]
            cell_id = runs[-1].run.cell_id if runs else ""
            self._say(Row(answer, ", ".join(places[:5]), cell_id=cell_id, is_markdown=True))

    def _is_news(self, ran: Ran) -> bool:
        """Running the same code again is no news, unless it now fails."""
        source = ran.run.source.strip()
        is_new = source not in self._seen
        self._seen[source] = None
        return is_new or ran.run.failed

    def _background(self, earlier: Sequence[str]) -> list[Text]:
        parts = []
        if earlier:
            code = _code("\n\n".join(earlier), 4000)
            parts.append(Text(f"Code that ran earlier, only as background:\n{code}"))
        if self._comments:
            head = "What you have said already:"
            parts.append(Text("\n".join([head, *self._comments]), f"{head} {WITHHELD}"))
        return parts

    def _ask(self, parts: list[Text]) -> str:
        persona = Persona("navigator", prompt(__file__, "comment"), lambda tool: False)
        call = Call(Relay(), self._cancel, permitted=())
        loop = self._pair.loop(persona, call, self._pair.conversation.aside("navigator"))
        room = min(_MOST_CHARACTERS, loop.speaker.route.info.window * CHARACTERS_PER_TOKEN / 2)
        while len(parts) > 1 and sum(len(part.text) for part in parts) > room:
            del parts[0]
        loop.conversation.append(Message("user", tuple(parts)))
        reply = loop.speaker.reply_to(loop.conversation, call)
        return loop.conversation.append(reply.message).text.strip()

    def _fail(self, error: Exception) -> None:
        """Say it once. What was asked is dropped, and only new activity leads to another try."""
        if not (self._is_failing or self._cancel.requested):
            self._is_failing = True
            why = error if isinstance(error, OpairError) else OpairError(repr(error))
            text = _UNCONFIRMED if isinstance(error, NobodyToAsk) else f"No comments. {why}"
            self._say(Row(text, "The checks go on without a model.", "error"))


def _code(source: str, limit: int) -> str:
    return fenced(head_and_tail(without_base64(redact(source)), limit), "python")


def _run_text(ran: Ran) -> Text:
    head = f"The user ran In[{ran.run.count}]:\n{_code(ran.run.source, 3000)}"
    head += "".join(f"\nA check has told the user: {finding.message}" for finding in ran.findings)
    output = outputs_text(ran.run.outputs, 1500)
    if not output.text:
        return Text(head)
    safe = output.text if output.without_values is None else output.without_values
    return Text(f"{head}\nIts output:\n{fenced(output.text)}", f"{head}\nIts output:\n{safe}")
