"""The cell tools without the plugin: saved notebooks, and code on offer."""

from unittest.mock import Mock

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from ipyopair.commands.call import Call
from ipyopair.core.errors import Declined
from ipyopair.pair.cells.live import LiveEditor
from tests.support.model_server import call
from tests.support.screen import FakeScreen


def save(path, *sources):
    cells = [new_code_cell(source, id=f"c{n}") for n, source in enumerate(sources)]
    nbformat.write(new_notebook(cells=cells), path)


def test_a_saved_notebook_is_read_edited_and_restored(kernel, server, project):
    save(path := project / "other.ipynb", "a = 1", "b = 2", "c = 3")
    before, at = path.read_bytes(), {"path": "other.ipynb"}
    server.script(
        call("read_notebook", **at),
        call("edit_cell", cell="c1", source="b = 20", **at),
        call("insert_cell", source="# Top", after=0, kind="markdown", **at),
        call("delete_cell", cell=4, **at),
        call("delete_cell", cell="gone", **at),
        "Done.",
    )
    result = kernel.say("edit", ["y", "a"]).check()
    assert "-b = 2\n+b = 20" in result.text
    assert "b = 2" in server.last.tool_results[0] and "no cell" in server.last.tool_results[-1]
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert [cell.source for cell in notebook.cells] == ["# Top", "a = 1", "b = 20"]
    kernel.run("/undo", ["y"]).check()
    assert path.read_bytes() == before


def test_the_open_notebook_is_never_written_and_the_model_is_told(start_kernel, server, project):
    save(path := project / "open.ipynb", "total = 6 * 7\ntotal")
    before = path.read_bytes()
    kernel = start_kernel(env={"JPY_SESSION_NAME": str(path)})
    server.script(
        call("edit_cell", cell=1, source="fixed = 1", path="open.ipynb"),
        call("insert_cell", source="second = 2"),
        call("delete_cell", cell=1),
        call("run_cell", cell="c0"),
        "Done.",
    )
    result = kernel.say("edit", ["y", "y"]).check()
    edited, inserted, deleted, ran = server.last.tool_results
    assert "NOT edited" in edited and "No cell was inserted" in inserted
    assert "does not allow" in deleted and "42" in ran
    assert [offer["text"] for offer in result.reply["payload"]] == ["fixed = 1"]
    assert "second = 2" in result.text and path.read_bytes() == before
    assert kernel.value("'fixed' in dir()") == "False"


def test_with_no_notebook_the_history_stands_in(kernel, server):
    kernel.run("print('from' + ' history')")
    server.script(call("read_notebook"), call("insert_cell", source="k = '[secret hidden]'"), "Ok.")
    kernel.say("read").check()
    read, inserted = server.last.tool_results
    assert "from history" in read and "placeholder" in inserted


def test_always_does_not_cover_markdown_that_could_load_something():
    notebook, screen = Mock(cells=list), FakeScreen("a", "n")
    editor = LiveEditor(notebook, Call(screen), "", lambda cell: set(), lambda cell, source: None)
    for source in ("# A title", "Plain words"):
        editor.insert(source, "markdown", "")
    with pytest.raises(Declined):
        editor.insert("![](http://127.0.0.1/?data)", "markdown", "")
    assert notebook.insert.call_count == 2
    assert "network" in screen.asked[1].warning and not screen.asked[1].always
