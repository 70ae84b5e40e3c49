"""The navigator's model, in a real kernel and against the scripted server."""

import os
import sys

import pytest

from tests.support.checks import save_notebook
from tests.support.git import commit
from tests.support.kernel import wait_until
from tests.support.model_server import call, fail, stall

KEY = "sk-" + "a1B2c3D4" * 4
BOARD = "get_ipython().magics_manager.registry['OpairMagics'].pair.board"
THREADS = "[t.name for t in __import__('threading').enumerate() if 'ipyopair' in t.name]"


def request_with(server, words):
    return wait_until(lambda: next((r for r in server.requests if words in r.text), None))


def test_cells_are_sent_together_and_the_comment_comes_at_the_next_cell(kernel, server):
    server.default = "NOTHING"
    server.script("That sum counts refunds.")
    kernel.run("%opair").check()  # this client cannot draw the sidebar
    kernel.run("/navigator").check()
    kernel.run(f"token = '{KEY}'")
    kernel.run("total = 40 + 2\nprint(total * 1001)", cell_id="sum")
    request = request_with(server, "40 + 2")
    assert "42042" in request.text
    assert "token =" in request.text
    assert KEY not in request.text
    assert request.tool_names == []

    wait_until(lambda: "refunds" in kernel.value(f"{BOARD}.sections"))
    assert "refunds" in kernel.run("second = 2").markdown
    request_with(server, "second = 2")
    kernel.run("third = 3")
    request_with(server, "third = 3")
    assert kernel.run("pass").outputs == []
    assert "NOTHING" not in kernel.value(f"{BOARD}.sections")
    kernel.say("What did you mean?").check()
    assert "refunds" in request_with(server, "What did you mean?").text


def test_only_the_users_changes_to_ordinary_files_are_sent(kernel, server, project, tmp_path):
    commit(project, {".gitignore": "data/\n*.gen.py\n", "src/clean.py": "rate = 1\n"})
    (project / "data").mkdir()
    (project / "link.py").symlink_to(tmp_path / "outside.py")
    notebook = save_notebook(project / "other.ipynb", ["UNWANTED = 1"])
    kernel.run("/navigator").check()

    for name in (".env.py", "data/x.py", "a.gen.py", "link.py"):
        (project / name).write_text("UNWANTED = 1\n")
    save_notebook(notebook, ["UNWANTED = 1"], outputs=[{"output_type": "stream", "text": "1"}])
    server.script(call("write_file", path="plan.md", content="UNWANTED"), "Written.")
    kernel.run("/plan the work", ["y"]).check()
    assert (project / "plan.md").exists()
    planned = len(server.requests)

    (project / "src" / "clean.py").write_text(f"rate = 2\nkey = '{KEY}'\n")
    assert "-rate = 1" in request_with(server, "+rate = 2").text
    (project / "new" / "deep").mkdir(parents=True)
    (project / "new" / "deep" / "model.py").write_text("depth = 3\n")
    request_with(server, "depth = 3")
    sent = [request.text for request in server.requests[planned:]]
    assert len(sent) == 2
    assert not any(word in text for text in sent for word in ("UNWANTED", KEY))


def test_the_watcher_follows_cd_to_another_project(kernel, server, project, tmp_path):
    other = tmp_path / "other"
    (other / ".git").mkdir(parents=True)
    kernel.run("/navigator").check()
    kernel.run(f"%cd {other}").check()
    (project / "left.py").write_text("UNWANTED = 1\n")
    (other / "here.py").write_text("arrived = 1\n")
    request_with(server, "arrived = 1")
    assert not any("UNWANTED" in request.text for request in server.requests)


def test_a_file_that_undo_restores_is_not_the_users_save(kernel, server, project):
    commit(project, {"a.py": "RESTORED = 1\n"})
    edit = call("write_file", path="a.py", content="edited = 2\n")
    server.script(call("read_file", path="a.py"), edit, "Done.")
    kernel.say("Edit it.", ["y"]).check()
    kernel.run("/navigator").check()
    kernel.run("/undo", ["y"]).check()
    assert "RESTORED" in (project / "a.py").read_text()
    (project / "b.py").write_text("mine = 3\n")
    assert "RESTORED" not in request_with(server, "mine = 3").text


def test_values_are_withheld_on_request(start_kernel, configure, server, project):
    configure(share_values=False)
    kernel = start_kernel()
    kernel.run("/navigator").check()
    (project / "people.json").write_text('["Zebedee"]')
    request_with(server, "people.json")
    kernel.run("print(42 * 1001)")
    request_with(server, "42 * 1001")
    assert not any(word in r.text for r in server.requests for word in ("42042", "Zebedee"))


def test_a_model_error_appears_once(kernel, server):
    server.default = lambda request: fail(400)
    kernel.run("/navigator").check()
    kernel.run("first = 1")
    wait_until(lambda: "No comments" in kernel.value(f"{BOARD}.sections"))
    assert "No comments" in kernel.run("second = 2").check().text
    request_with(server, "second = 2")
    assert "No comments" not in kernel.run("/driver").check().text
    assert kernel.value(f"len({BOARD}.sections['navigator'].content)") == "1"
    assert len(server.requests) == 2


def test_a_stalled_request_blocks_no_cell_and_every_way_out_ends_it(kernel, server):
    server.default = lambda request: stall("Hm")
    for number, way_out in enumerate(["/driver", "/quit", "%unload_ext ipyopair"]):
        kernel.run("/navigator").check()
        kernel.run(f"spell = {number}")
        request_with(server, f"spell = {number}")
        assert kernel.run("6 * 7").text == "42"
        assert "navigator" in kernel.value(THREADS)
        kernel.run(way_out).check()
        assert kernel.value(THREADS) == "[]"
        assert len(server.requests) == number + 1


@pytest.mark.skipif(os.name == "nt", reason="pexpect needs a terminal")
def test_in_a_terminal(project, configure, server):
    import pexpect

    server.script("Mind the rounding.")
    words = ["-m", "IPython", "--simple-prompt", "--colors=nocolor", "--ext", "ipyopair"]
    with pexpect.spawn(sys.executable, words, cwd=project, timeout=90, encoding="utf-8") as shell:

        def enter(line):
            shell.sendline(line)
            shell.expect(r"\nIn \[\d+\]:")
            return shell.before

        shell.expect(r"In \[1\]:")
        for line in ("/navigator", "a = 1", "b = a + 1", "a = 2"):
            enter(line)
        assert "stale" in enter("b")
        wait_until(lambda: server.requests)
        wait_until(lambda: "Mind the rounding" in enter("pass"))
