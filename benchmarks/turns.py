"""Loading, answering, streaming, tool steps and interrupts, in real kernels beside the peers.

The contenders take turns within each measure, so that a busy moment falls on all of them alike.
"""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from statistics import mean, median

from benchmarks.contenders import BARE, FIRST_USE, OURS, PEERS, Contender, environment
from benchmarks.harness import Kernel, Row, Run, kernel
from benchmarks.loopback import Loopback, Script, loopback

ROUNDS = 5
TURNS = 205
TOOL_STEPS = 20
SHORT = ["Marker", *[" Drop the rows that lack a price, and then fit the model again."] * 5]
# Prose in paragraphs, with some money and some code, so that nothing takes a short cut.
_PARAGRAPH = [*[" the", " mean", " price", " of", " **each**", " row", " is"] * 7, " $5", ".\n\n"]
_CODE = ["```python\n", *["df", " =", " df", ".dropna", "()\n"] * 4, "```\n\n"]
LONG = ["Marker", *(_PARAGRAPH * 4 + _CODE) * 25][:5000]

Samples = defaultdict[str, list[float]]
_numbers = count()


class Session:
    """One contender in one kernel. Each cell is checked to have done the work that is timed."""

    def __init__(self, contender: Contender, running: Kernel, server: Loopback) -> None:
        self.contender, self.kernel, self._server = contender, running, server
        self.name = contender.name

    def cell(self, script: Script) -> str:
        self._server.script = script
        return self.contender.ask.replace("MESSAGE", f"Question {next(_numbers)}: what now?")

    def ask(self, script: Script) -> Run:
        run = self.kernel.run(self.cell(script))
        if len(script.arrivals) != script.tool_steps + 1 or "Marker" not in run.text:
            raise RuntimeError(f"{self.name} did not finish the turn: {run.text[-1000:]}")
        return run

    def forget(self) -> None:
        self.kernel.run(self.contender.forget)


@contextmanager
def _session(contender: Contender, server: Loopback, **env: str) -> Iterator[Session]:
    with kernel(contender.python, env=environment(server.url) | env) as running:
        yield Session(contender, running, server)


def _row(name: str, unit: str, samples: Samples, share: float, above_bare: bool = False) -> Row:
    """The medians. The goal is `share` of the best peer's; the bare loop is no peer."""
    values = {who: median(taken) for who, taken in samples.items()}
    if above_bare:
        floor = values.pop(BARE.name)
        name = f"{name}, above the bare loop's {floor:.1f} {unit}"
        values = {who: value - floor for who, value in values.items()}
    ours = values.pop(OURS.name)
    best = min(value for who, value in values.items() if who != BARE.name)
    return Row(name, unit, ours, best * share, values)


def _cold(contenders: Sequence[Contender], server: Loopback) -> list[Row]:
    load, answer, memory = Samples(list), Samples(list), Samples(list)
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as store:
            for contender in (FIRST_USE, *contenders):
                with _session(contender, server, IPYOPAIR_HOME=store) as session:
                    before = session.kernel.memory
                    loading = session.kernel.run(contender.load).seconds
                    asking = session.ask(Script(SHORT)).seconds
                    load[session.name].append(loading * 1000)
                    answer[session.name].append((loading + asking) * 1000)
                    memory[session.name].append((session.kernel.memory - before) / 1e6)
    del load[FIRST_USE.name]
    return [
        _row("Load", "ms", load, 1 / 10),
        *_with_first_use("Load and first answer", "ms", answer, 1 / 3),
        *_with_first_use("Memory added by then", "MB", memory, 1 / 2),
    ]


def _with_first_use(name: str, unit: str, samples: Samples, share: float) -> list[Row]:
    first_use = median(samples.pop(FIRST_USE.name))
    usual = _row(name, unit, samples, share)
    return [usual, Row("The same, at a model's first use ever", unit, first_use, usual.goal)]


def _conversation(sessions: Sequence[Session]) -> list[Row]:
    first_text, late_request = Samples(list), Samples(list)
    for turn in range(1, TURNS + 1):
        for session in sessions:
            run = session.ask(script := Script(SHORT))
            if 5 < turn <= 35:
                first_text[session.name].append(run.seconds_until("Marker") * 1000)
            if turn > TURNS - 11:
                if script.last_request.count(b"what now?") < turn:
                    raise RuntimeError(f"{session.name} did not send the whole conversation.")
                late_request[session.name].append((script.arrivals[0] - run.started) * 1000)
    return [
        _row("First text, warm", "ms", first_text, 1 / 2, above_bare=True),
        _row("Turn 200, time to the request", "ms", late_request, 1 / 2, above_bare=True),
    ]


def _long_answer(sessions: Sequence[Session]) -> list[Row]:
    cpu, sent = Samples(list), dict[str, float]()
    for session in [each for each in sessions if each.contender.shows] * 3:
        session.forget()
        run = session.ask(Script(LONG, gap=0.001))
        cpu[session.name].append(run.cpu)
        if session.contender.shows == "Markdown":
            sent[session.name] = max(sent.get(session.name, 0), run.bytes_sent / 1000)
    return [
        _row("5,000 chunks at 1 ms, CPU", "s", cpu, 1 / 3),
        Row("The same, sent to the browser as Markdown", "KB", sent.pop(OURS.name), 400, sent),
    ]


def _tool_steps(sessions: Sequence[Session]) -> Row:
    cpu, able = Samples(list), [each for each in sessions if each.contender.add_tool]
    for session in able:
        session.kernel.run(session.contender.add_tool)
    for session in able * (2 * ROUNDS + 1):
        session.forget()
        run = session.ask(script := Script(SHORT, tool_steps=TOOL_STEPS))
        if b'"21"' not in script.last_request:
            raise RuntimeError(f"{session.name} did not run the tool.")
        cpu[session.name].append(run.cpu * 1000)
    # A mean, since the system counts CPU time in steps of 10 ms. The first turn only warms up.
    means = Samples(list, {who: [mean(taken[1:])] for who, taken in cpu.items()})
    return _row(f"{TOOL_STEPS} tool steps, CPU", "ms", means, 1 / 2)


def _interrupt(sessions: Sequence[Session]) -> Row:
    waits = Samples(list)
    for session in [*sessions] * 3:
        session.forget()
        request = session.kernel.start(session.cell(script := Script(SHORT, stalls=True)))
        time.sleep(0.5)
        if not script.arrivals:
            raise RuntimeError(f"{session.name} sent no request to interrupt.")
        interrupted = time.time()
        session.kernel.interrupt()
        run = session.kernel.finish(*request)
        waits[session.name].append((run.started + run.seconds - interrupted) * 1000)
    return _row("Interrupt of a stalled stream", "ms", waits, 1 / 4)


def measure() -> list[Row]:
    contenders = (OURS, BARE, *PEERS)
    with loopback() as server, ExitStack() as stack:
        rows = _cold(contenders, server)
        sessions = [stack.enter_context(_session(each, server)) for each in contenders]
        for session in sessions:
            session.kernel.run(session.contender.load)
        rows += [*_conversation(sessions), *_long_answer(sessions)]
        return [*rows, _tool_steps(sessions), _interrupt(sessions)]
