"""run_code and /undo in a real kernel."""

import os
import subprocess
import sys

import pytest

from tests.support.model_server import call


@pytest.fixture
def act(kernel, server):
    """Have the model make these calls in one turn; a string is code to run."""

    def turn(*steps, answer="y", **options):
        calls = [call("run_code", code=step) if isinstance(step, str) else step for step in steps]
        server.script(*calls, "Done.")
        return kernel.run("%opair Go", [answer] * len(calls), **options)

    return turn


def test_code_runs_in_the_namespace_but_is_no_cell(kernel, server, act):
    kernel.run("cells = []; get_ipython().events.register('post_run_cell', cells.append); 7")
    code = "x = 20\nprint('print' + 'ed')\nx + 22"
    turn = act(code).check()
    assert all(line in turn.text + turn.prompts[0] for line in code.splitlines())
    assert "printed" in turn.text
    assert "Ran code (x = 20, and 2 more lines); created x; its effects outside" in turn.text
    assert server.last.tool_results[-1] == "The code ran. It created x.\nprinted\n42"
    assert kernel.value("x, _, list(Out), len(cells)") == "(20, 7, [2], 2)"
    assert kernel.run("pass").reply["execution_count"] == 4

    assert "Nothing" in act("x = 0", answer="n").check().text
    assert kernel.value("x") == "20"


def test_autoreload_applies_to_the_models_code(kernel, server, act, project):
    (project / "util.py").write_text("def f(): return 1\n")
    os.utime(project / "util.py", (0, 1e9))
    kernel.run("%load_ext autoreload\n%autoreload 2\nimport util").check()
    act(call("edit_file", path="util.py", old="1", new="22"), "util.f()").check()
    assert server.last.tool_results[-1].endswith("22")


def test_what_a_command_prints_reaches_the_model(kernel, server, act):
    kernel.run("from ipyopair import command\n@command\ndef report(): print('score', 6 * 7)")
    act(call("report")).check()
    assert server.last.tool_results[-1].endswith("It showed:\nscore 42")
    kernel.run("/report").check()
    kernel.say("And now?").check()
    assert "score 42" in server.last.last_user


def test_all_that_a_cell_can_do_and_every_way_to_fail(kernel, server, act):
    # IPython reads `!` through pexpect, which drops what a program wrote if that has ended by the
    # time a read is found to have timed out. So this one stays a moment longer.
    expected = {
        "%time y = 6 * 7\n!echo shelled; sleep 0.5\ny": "42",
        "import asyncio\nz = await asyncio.sleep(0, 5)\nawait asyncio.sleep(0, z + 1)": "\n6",
        "await asyncio.sleep(0); [][0]": "IndexError",
        "import matplotlib.pyplot as plt\nplt.plot([1, 2]);": "[a picture]",
        "def f(n): return 1 / n\nf(0)": "----> 1 def f(n): return 1 / n\nZeroDivisionError",
        "x = )": "SyntaxError",
        "raise SystemExit(3)": "SystemExit: 3",
        "exit()": "SystemExit",
        "exit": "The code",
    }
    turn = act(*expected).check()
    for wanted, result in zip(expected.values(), server.last.tool_results, strict=True):
        assert wanted in result
    assert "shelled" in server.last.tool_results[0]
    assert "data:image/png" in server.last.text
    assert "ZeroDivisionError" in turn.text
    assert not turn.error
    assert not turn.reply["payload"]
    assert kernel.value("y, z") == "(42, 5)"


@pytest.mark.parametrize("wait", ["time.sleep(60)", "await asyncio.sleep(60)"])
def test_interrupted_code_is_listed_and_can_be_undone(kernel, server, act, wait):
    code = f"import asyncio, time\nx = 1\nprint('wait' + 'ing', flush=True)\n{wait}"
    turn = act(code, interrupt_when=lambda result: "waiting" in result.text)
    assert "Interrupted" in turn.error
    assert "it did not finish; created x" in turn.text
    kernel.run("/undo", ["y"]).check()
    assert kernel.value("'x' in globals()") == "False"
    kernel.say("Still there?").check()


def test_undo_takes_back_turn_after_turn(kernel, server, project, act):
    notes = project / "notes.txt"
    kernel.run("import pandas as pd; df = alias = pd.DataFrame({'a': [1, None]}); old = df.copy()")
    act(call("write_file", path="notes.txt", content="one\n"), "df['b'] = 2").check()
    act(
        call("edit_file", path="notes.txt", old="one", new="two"),
        "df.dropna(inplace=True)",
        call("edit_file", path="notes.txt", old="two", new="three"),
        "df = df.assign(c=3); del alias",
    ).check()
    kernel.say("A turn that changes nothing").check()

    assert not kernel.run("/undo", ["n"]).ok
    assert not kernel.run("/undo", stdin=False).ok
    assert notes.read_text() == "three\n"

    def asked():
        assert notes.read_text() == "three\n"
        return "y"

    undone = kernel.run("/undo", [asked]).check()
    assert all(words in undone.text for words in ("Edited notes.txt", "changed df", "databases"))
    assert notes.read_text() == "one\n"
    assert kernel.value("df.shape, df is alias") == "((2, 2), True)"

    kernel.run("/undo", ["y"]).check()
    assert not notes.exists()
    assert kernel.value("df.equals(old), df is alias") == "(True, True)"
    assert "nothing to undo" in kernel.run("/undo").error
    kernel.say("And now?").check()
    assert "The user ran /undo" in server.last.last_user


def test_what_undo_reports_quotes_no_data_once_values_are_withheld(kernel, server, act):
    act("best = 'MARKER'").check()
    kernel.run("/undo", ["y"]).check()
    kernel.run("%config Opair.share_values = False")
    kernel.say("And now?").check()
    assert "/undo" in server.last.last_user and "MARKER" not in server.last.text


def test_undo_never_overwrites_the_user(kernel, project, act):
    act("a = 1").check()
    act(call("write_file", path="notes.txt", content="model's"), "b = [1]").check()
    (project / "notes.txt").write_text("mine")
    kernel.run("b.append(2)")
    assert "Nothing was undone: you have changed b since" in kernel.run("/undo").error

    kernel.run("b.pop()")
    assert "notes.txt has changed" in kernel.run("/undo", ["y"]).error
    assert kernel.value("'b' in globals()") == "False"
    kernel.run("/undo --skip", ["y"]).check()
    kernel.run("/undo", ["y"]).check()
    assert kernel.value("'a' in globals()") == "False"
    assert (project / "notes.txt").read_text() == "mine"


def test_what_is_too_large_is_named_before_the_code_runs(kernel, act):
    kernel.run("import numpy as np; huge = np.broadcast_to(1.0, 10**13)")
    assert "Too large" not in act("x = 1").check().text
    turn = act("huge = huge[:1]", answer="n").check()
    assert "/undo could not restore: huge" in turn.text + turn.prompts[0]
    act("huge = huge[:1]").check()
    assert "huge (it was too large to keep)" in kernel.run("/undo", ["y"]).check().text


def test_a_turn_notes_what_it_used(kernel, project, act):
    for name in ("in.csv", "out.csv", "AGENTS.md"):
        (project / name).write_text(name)
    kernel.run("a = b = c = 1")
    kernel.run("%opair Hello")
    kernel.run(
        "_inputs = set(); d = 1; _source = 'in.csv'; stream = iter([])\n"
        "_pair = get_ipython().magics_manager.registry['OpairMagics'].pair\n"
        "_pair.turn_ended.connect(lambda call: _inputs.update(call.ledger.inputs))"
    ).check()
    code = "import pathlib; pathlib.Path('out.csv').write_text(open(_source).read() * b)"
    assert "it changed out.csv" in act(call("inspect_variable", name="a"), code).check().text
    used = kernel.value("sorted(pathlib.Path(name).name for _, name in _inputs)")
    assert used == "['AGENTS.md', '_source', 'a', 'b', 'in.csv']"


def test_it_all_works_in_a_terminal(configure, server, project):
    configure(allow=["run_code"])
    server.script(call("run_code", code="items.append(2); print('print' + 'ed'); items"), "Done.")
    typed = "items = [1]; 6 * 7\n%load_ext ipyopair\n%opair Go\n/undo\ny\nprint('now', items)\n"
    command = [sys.executable, "-m", "IPython", "--simple-prompt", "--no-confirm-exit"]
    shown = subprocess.check_output(command, input=typed, text=True, cwd=project)
    assert "42" in server.requests[0].last_user
    assert server.last.tool_results == ["The code ran. It changed items.\nprinted\n[1, 2]"]
    assert "printed" in shown
    assert "now [1]" in shown
