"""Context, the cell log and undo snapshots, each timed inside a real kernel."""

import ast

from benchmarks.harness import Kernel, Row, kernel

CONTEXT_MS = 50
CELL_LOG_MS = 0.3
NO_COPY_MB = 20

PROBES = '''
import time as _time, tracemalloc as _tracemalloc
import numpy as np, pandas as pd, pyarrow as _pyarrow
from ipyopair.agent.conversation import Seen as _Seen
from ipyopair.core.screens import Relay as _Relay
from ipyopair.pair.running import run_approved as _run_approved

_shell = get_ipython()
_pair = _shell.magics_manager.registry["OpairMagics"].pair
_pair.settings.allow = [""]

def _ms(work, times=7):
    """The median CPU time."""
    taken = []
    for _ in range(times):
        start = _time.thread_time()
        work()
        taken.append(_time.thread_time() - start)
    return sorted(taken)[times // 2] * 1000

def _peak_mb(work):
    """The most that Python, NumPy and Arrow allocate on the way."""
    original = _pyarrow.default_memory_pool()
    _pools.append(_pyarrow.proxy_memory_pool(original))
    _pyarrow.set_memory_pool(_pools[-1])
    _tracemalloc.start()
    work()
    peak = _tracemalloc.get_traced_memory()[1] + _pools[-1].max_memory()
    _tracemalloc.stop()
    _pyarrow.set_memory_pool(original)
    return peak / 1e6

_pools = []

def _context():
    _pair.gather("What is wrong with df?", _pair.new_call(_Relay()), _Seen(), 200_000)

def _run():
    _run_approved(_pair, _pair.new_call(_Relay()), "total = sum(range(10))", "Run")

def _cell():
    """All that the log does for one cell that prints a line."""
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult
    from ipyopair.kernel.cell_log import CellLog
    log, source = CellLog(_shell), "df = df.dropna()\\nprint(df.shape, key)"
    result = ExecutionResult(ExecutionInfo(source, True, False, True, "id"))
    log._on_start(result.info)
    log._capture._outputs.write("stdout", "(1, 2)\\n")
    log._on_end(result)
'''
TALL = """
n = 10_000_000
words = pd.Series(["a", "b", None, "d"]).take(np.arange(n) % 4).reset_index(drop=True)
df = pd.DataFrame({f"x{at}": np.ones(n) for at in range(10)})
df["id"], df["text"], df["boxed"] = np.arange(n), words, words.astype(object)
del words
"""
WIDE = "df = pd.DataFrame(np.ones((1000, 5000)), columns=[f'c{at}' for at in range(5000)])"
MANY = """
makers = [int, str, lambda n: [n] * 9, np.ones, lambda n: pd.DataFrame({"a": [n], "b": ["x"]})]
globals().update({f"v{n}": makers[n % 5](n) for n in range(2000)})
df = v4
"""


def _number(running: Kernel, expression: str) -> float:
    _, message = running.run(f"float({expression})").outputs[-1]
    return float(ast.literal_eval(message["content"]["data"]["text/plain"]))


def measure() -> list[Row]:
    with kernel() as running:
        running.run("%load_ext ipyopair")
        running.run(PROBES)

        def row(name: str, unit: str, expression: str, goal: float) -> Row:
            return Row(name, unit, _number(running, expression), goal)

        def context_row(name: str, setup: str) -> Row:
            running.run(setup)
            return row(f"Context for {name}", "ms", "_ms(_context)", CONTEXT_MS)

        return [
            context_row("a 10-million-row frame", TALL),
            row("The same, memory taken", "MB", "_peak_mb(_context)", NO_COPY_MB),
            row("Undo beside an untouched 1 GB frame", "MB", "_peak_mb(_run)", NO_COPY_MB),
            row("The cell log's cost per cell", "ms", "_ms(_cell, 501)", CELL_LOG_MS),
            context_row("a 5,000-column frame", WIDE),
            context_row("2,000 variables", MANY),
        ]
