"""The checks in a real kernel."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

from tests.support.checks import save_notebook

KEY = "sk-" + "a1B2c3D4" * 4
BOARD = "get_ipython().magics_manager.registry['OpairMagics'].pair.board"


def test_each_check_speaks_once_under_the_cell_just_run(kernel):
    kernel.run("/navigator").check()

    def run(source, cell_id):
        return kernel.run(source, cell_id=cell_id).check().markdown

    assert run("import pandas as pd\ndf = pd.DataFrame({'k': [1, 1, 2, 2]})", "load") == ""
    assert "**no-effect**" in run("df.dropna()\nn = 1", "clean")
    assert run("df.dropna()\nn = 1", "clean") == ""
    assert "**join**" in run("other = df.copy()\nm = df.merge(other, on='k')", "merge")
    assert run("z = (df - df.mean()) / df.std()", "scale") == ""
    assert "**leakage**" in run("train, test = z[:2], z[2:]", "split")

    shown = run(f"key = '{KEY}'", "key")
    assert "**secret**" in shown
    assert KEY not in shown

    run("twice = n * 2", "twice")
    run("n = 5", "clean")
    assert "**stale**" in run("print(twice)", "show")
    assert run("print(twice)", "show") == "2\n"
    run("pass", "clean")
    assert "**hidden-state**" in run("n + 1", "last")


def test_a_cell_that_failed_halfway_changed_only_what_it_reached(kernel):
    kernel.run("/navigator").check()
    kernel.run("a = 1\nz = 1", cell_id="a")
    kernel.run("b = a\ny = z", cell_id="b")
    assert not kernel.run("a = 2\n1 / 0\nz = 2", cell_id="a").ok
    assert "from an earlier `a`" in kernel.run("b", cell_id="c").markdown
    assert "before it was edited" in kernel.run("y", cell_id="d").markdown


def test_check_uses_the_saved_notebook(start_kernel, project):
    path = save_notebook(project / "work.ipynb", {"a": "x = 1", "b": "y = 2", "c": "x + y"})
    kernel = start_kernel(env={"JPY_SESSION_NAME": str(path)})
    assert "No findings" in kernel.run("/check").check().markdown
    for cell_id, source in {"a": "x = 1", "b": "y = 2", "new": "z = 3", "c": "x + y + z"}.items():
        kernel.run(source, cell_id=cell_id)
    shown = kernel.run("/check").check().markdown
    assert "No findings" in shown
    assert "Save it" in shown

    save_notebook(path, {"new": "z = 3", "c": "x + y + z", "b": "y = 2"})
    shown = kernel.run("/check").check().markdown
    assert "`x` came from code in In[3]" in shown
    assert "`y` is used before cell 3" in shown


def test_driver_mode_is_quiet_but_tells_the_model_and_the_sidebar(start_kernel, server):
    kernel = start_kernel(load=False)
    for source in ("a = 1", "b = a + 1", "%load_ext ipyopair", "a = 2", "c = b"):
        assert kernel.run(source).check().outputs == []
    kernel.say("Is this right?").check()
    assert "from an earlier `a`" in server.last.last_user
    kernel.say("Sure?").check()
    assert "earlier `a`" not in server.last.last_user
    assert "Could not run the order check" in kernel.run("/check").check().markdown

    kernel.run("%opair").check()
    assert kernel.run("str(c).strip()\nd = 1", cell_id="x").outputs == []
    assert "cell_id='x'" in kernel.value(f"{BOARD}.sections['findings']")
    for source, cell_id in (("d = 1", "x"), ("b = a + 1", None), ("c = b", None)):
        kernel.run(source, cell_id=cell_id)
    assert kernel.value(f"'findings' in {BOARD}.sections") == "False"
    assert len(server.requests) == 2


def test_a_check_that_fails_does_not_touch_the_cell(kernel):
    kernel.run("/navigator").check()
    kernel.run("from ipyopair.notebook.checks import secret\nsecret.check = None").check()
    assert kernel.run("1 + 1").check().text == "2"


def test_the_demo_notebook_shows_what_it_promises(project, configure):
    notebook = nbformat.read(Path(__file__).parents[2] / "notebooks" / "navigator.ipynb", 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in code)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": project}}).execute()
    shown = str([o.get("data", {}).get("text/markdown") for cell in code for o in cell.outputs])
    for check in ("no-effect", "join", "leakage"):
        assert shown.count(f"**{check}**") == 1
