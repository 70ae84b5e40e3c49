"""Users' commands, progress reports and stored sessions."""

import json
import os
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from unittest import mock

from benchmarks.harness import Row, kernel, peer_python
from ipyopair.core.messages import Message, Text, Usage
from ipyopair.core.screens import Relay
from ipyopair.core.settings import Opair
from ipyopair.pair.completion import complete
from ipyopair.pair.pair import Pair

COMMANDS = """
%load_ext ipyopair
get_ipython().kernel.__class__._allow_stdin = property(lambda self: True, lambda self, value: None)
import time
from ipyopair import command, report_progress

@command
def score(table: str, limit: int = 100):
    return f"{table}: {limit}"

@command(async_enabled=True)
def count(steps: int, pause: float = 0):
    for step in range(steps):
        report_progress("counting", step, total=steps)
        if pause and step % 100 == 0:
            time.sleep(pause)
"""
TQDM_UPDATES = """
with tqdm(total=100_000) as bar:
    for step in range(100_000):
        bar.update()
"""


def measure() -> list[Row]:
    return [*_commands(), *_sessions()]


def _median_ms(run: Callable[[], float], times: int) -> float:
    return statistics.median(run() for _ in range(times)) * 1000


def _commands() -> list[Row]:
    with kernel(peer_python("tqdm", "tqdm==4.70.2", "ipywidgets==8.1.9")) as theirs:
        theirs.run("from tqdm.notebook import tqdm")
        tqdm = _median_ms(lambda: theirs.run(TQDM_UPDATES).seconds, 9)
    with kernel() as ours:
        ours.run(COMMANDS)
        typed = _median_ms(lambda: ours.run("/score sales limit=5").seconds, 200)
        called = _median_ms(lambda: ours.run("score('sales', limit=5)").seconds, 200)
        reports = _median_ms(lambda: ours.run("/count 100000 --wait").seconds, 9)
        slow = ours.run("/count 100000 0.005 --wait")
    updates = [m for _, m in slow.outputs if m["msg_type"] in ("comm_msg", "update_display_data")]
    return [
        Row("A slash command, above calling its function", "ms", typed - called, 2),
        Row("100,000 progress reports", "ms", reports, tqdm, {"tqdm.notebook": tqdm}),
        Row("Messages a second while they last", "", len(updates) / slow.seconds, 20),
    ]


def _best_ms(function: Callable[[], object]) -> float:
    return min(timeit.repeat(function, number=1, repeat=5)) * 1000


def _sessions() -> list[Row]:
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, IPYOPAIR_HOME=home):
        pair = Pair(Opair())
        pair.session.entitle("long")
        for turn in range(2000):
            pair.conversation.tell(Text(f"Question {turn}. " * 10))
            pair.conversation.spend("lab/m1", "driver", Usage(turn, 100))
            pair.conversation.append(Message("assistant", (Text("An answer. " * 40),), "lab/m1"))
        slug, folder = pair.session.transcript.slug, pair.workspace.sessions
        pair.start_session()
        path = Path(folder, f"{slug}.jsonl")
        parse = _best_ms(lambda: [json.loads(line) for line in path.read_bytes().splitlines()])
        resume = _best_ms(lambda: pair.slash(f"/resume {slug}", Relay()))
        for number in range(5000):
            stamp = time.strftime("%Y-%m-%d-%H%M%S", time.gmtime(number * 3600))
            Path(folder, f"{stamp}-session-{number}.jsonl").touch()
        completion = _best_ms(lambda: complete(pair, "/resume "))
        pair.close()
    return [
        Row("Resuming 2,000 turns", "ms", resume, 5 * parse, {"parsing its JSON": parse}),
        Row("Completing a slug among 5,000 sessions", "ms", completion, 50),
    ]
