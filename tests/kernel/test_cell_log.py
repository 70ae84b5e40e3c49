"""The cell log in a terminal's shell. Each test has a process of its own, as a shell is global."""

import json
import subprocess
import sys
import threading
import tracemalloc
from unittest.mock import MagicMock

from ipyopair.kernel.capture import Capture
from ipyopair.kernel.outputs import Outputs

DRIVER = """
import dataclasses, json, sys
from IPython.terminal.interactiveshell import TerminalInteractiveShell
from ipyopair.kernel.cell_log import CellLog

shell = TerminalInteractiveShell.instance(simple_prompt=True)
log = shell.user_ns["log"] = CellLog(shell)
for cell in json.loads(sys.argv[1]):
    shell.run_cell(cell, store_history=True)
print("\\nLOG", json.dumps([dataclasses.asdict(run) for run in log.runs]))
"""


def run_cells(*cells):
    command = [sys.executable, "-c", DRIVER, json.dumps(cells)]
    shown, _, runs = subprocess.check_output(command, text=True).partition("\nLOG")
    return shown, json.loads(runs)


def texts(run):
    return [o.get("text") or o.get("ename") or o["data"]["text/plain"] for o in run["outputs"]]


def test_each_output_is_recorded_once_and_shown_as_ever():
    cells = [
        "calls = []\nclass A:\n def __repr__(self): calls.append(1); return 'an A'",
        "print('a'); display(A()); A()",
        "len(calls)",
        "%xmode Verbose",
        "def f(x): 1 / (x - x)\nf(111 * 7)",
        "x = )",
        "%%capture\nprint('inner')",
    ]
    shown, runs = run_cells("log.start()", *cells)
    assert shown == run_cells("log = None", *cells)[0]
    assert [run["count"] for run in runs] == list(range(1, 9))
    assert texts(runs[2]) == ["a\n", "an A", "an A"]
    assert texts(runs[3]) == ["2"]
    assert [texts(run) for run in runs if run["failed"]] == [["ZeroDivisionError"], ["SyntaxError"]]
    assert "777" in shown
    assert "777" not in json.dumps([run["outputs"] for run in runs])
    assert "----> 1 def f(x): 1 / (x - x)" in runs[5]["outputs"][0]["traceback"][1]


def test_cells_from_before_the_start_are_included():
    _, runs = run_cells("6 * 7", "%xmode Verbose", "x = 111 * 7; x.no", "log.start(); print('a')")
    assert [texts(runs[at]) for at in (0, 2, 3)] == [["42"], ["AttributeError"], ["a\n"]]
    assert [run["failed"] for run in runs] == [False, False, True, False]
    assert "777" not in json.dumps([run["outputs"] for run in runs])


def test_a_failing_listener_breaks_nothing_and_stop_leaves_nothing():
    state = (
        "[sorted(n for n, v in vars(o).items() if 'Capture' in repr(v) and callable(v))"
        " for o in (s, s.display_pub, s.displayhook, sys.stdout, sys.stderr)],"
        "'CellLog' in repr(s.events.callbacks)"
    )
    shown, runs = run_cells(
        "import sys; s = get_ipython(); log.start()",
        "log.before_run.connect(lambda run: 1 / 0); log.after_run.connect(lambda run: 1 / 0)",
        state,
        "log.stop()",
        state,
    )
    assert "ZeroDivisionError" not in shown
    assert "publish" in texts(runs[2])[0]
    assert shown.rstrip().endswith("([[], [], [], [], []], False)")
    assert len(runs) == 3


def test_old_outputs_are_dropped():
    picture = "display({'image/png': 'A' * 4_000_000}, raw=True)"
    _, runs = run_cells("log.start()", *[picture] * 5)
    assert [len(run["outputs"]) for run in runs[1:]] == [0, 0, 1, 1, 1]


def test_a_gigabyte_of_output_takes_little_memory():
    outputs, megabyte = Outputs(), "some words\n" * 100_000
    tracemalloc.start()
    outputs.write("stdout", "first ")
    for _ in range(1000):
        outputs.write("stdout", megabyte)
    outputs.write("stdout", "last")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    (text,) = (output["text"] for output in outputs.as_list())
    assert text.startswith("first some")
    assert text.endswith("words\nlast")
    assert "characters left out" in text
    assert peak < 2_000_000


def test_a_print_is_recorded_while_another_thread_displays():
    inside, printed = threading.Event(), threading.Event()
    shell = MagicMock()
    shell.display_pub.publish = lambda data: inside.set() or printed.wait(60)
    capture = Capture(shell, 1)
    other = threading.Thread(target=shell.display_pub.publish, args=[{"text/plain": "shown"}])
    other.start()
    inside.wait(60)
    print("meanwhile")
    printed.set()
    other.join()
    assert [output.get("text") for output in capture.stop()] == [None, "meanwhile\n"]
