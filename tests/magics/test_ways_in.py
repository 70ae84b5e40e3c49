import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from tests.support.model_server import call

SHELL_STATE = """(lambda ip: (
    sorted(ip.magics_manager.magics["cell"]), sorted(ip.magics_manager.magics["line"]),
    len(ip.input_transformers_cleanup), len(ip.Completer.custom_matchers), len(ip.configurables),
    {name: len(hooks) for name, hooks in ip.events.callbacks.items()},
))(get_ipython())"""


def comms(messages, kind):
    return {message["content"]["comm_id"] for message in messages if message["msg_type"] == kind}


def test_loading_writes_nothing_and_unloading_leaves_nothing(start_kernel, server, isolated):
    kernel = start_kernel(load=False)
    kernel.run("%load_ext autoreload\n%unload_ext autoreload")  # IPython's own lazy set-up
    before = kernel.value(SHELL_STATE)
    assert kernel.run("%load_ext ipyopair").check().text == ""
    assert not (isolated / "store").exists() and not server.connections
    assert kernel.value("'httpx2' in __import__('sys').modules") == "False"
    kernel.say("hello").check()
    kernel.run("%reload_ext ipyopair").check()
    assert "ok" in kernel.say("hello again").check().text
    opened = kernel.run("%opair").check().messages
    closed = kernel.run("%unload_ext ipyopair").check().messages
    assert set() < comms(opened, "comm_open") <= comms(closed, "comm_close")
    assert kernel.value(SHELL_STATE) == before
    assert not kernel.run("/help me").ok or "compact" not in kernel.run("/help me").text


def test_a_message_is_literal(kernel, server):
    kernel.run("x = 1")
    for text in ["{x} costs $5 or $x", "what is x?", ">>> x\n... y", '{"a": [1]}', "@nobody\\"]:
        kernel.say(text).check()
        assert server.last.last_user.endswith(text)
    for text in ["is {x} in $x?", "/data/a.csv will not load"]:
        kernel.run(f"%opair {text}").check()
        assert server.last.last_user.endswith(text)
    kernel.say("\n    a = 1\n    b = 2").check()
    assert server.last.last_user.endswith("    a = 1\n    b = 2")
    kernel.run('note = """\n%opair why?\n"""\n%opair and how?').check()
    assert kernel.value("note") == repr("\n%opair why?\n")
    assert server.last.last_user.endswith("and how?")


def test_the_three_ways_to_a_command_and_ipythons_own_slash(kernel, server):
    for cell in ["/cost", "\n /cost \n", "%opair /cost", "%%agent\n/cost", "%%agent --fresh /cost"]:
        assert "No model has been called" in kernel.run(cell).check().text
    kernel.run("def double(x): return 2 * x\ndef cost(): return 'mine'")
    assert kernel.run("/double 4").check().text == "8"
    assert "No model has been called" in kernel.run("/cost").check().text
    assert not server.requests


def test_a_mistake_fails_the_cell_in_three_lines(kernel, server):
    for cell, words in [
        ("/compcat", "Did you mean /compact?"),
        ("/", "/help"),
        ("/compact now please", "Usage: /compact [--uncached]"),
        ("/plan", "Usage: /plan SUBJECT"),
        ("%%agent", "empty"),
        ("%%agent --frsh\nhi", "Did you mean --fresh?"),
        ("%%agent why is this slow\n", "below"),
        ("%%agent nobody\nhi", "no agent nobody"),
        ("%%agent\n" + "é" * 1_000_001, "2 MB"),
    ]:
        result = kernel.run(cell)
        assert not result.ok and words in result.error
        assert len(result.error.splitlines()) <= 3 and "Traceback" not in result.error
    assert not server.requests
    assert "ok" in kernel.say("hello").check().text


def test_settings_and_the_model_option(kernel, server, project):
    (project / "ipython_config.py").write_text("c.Opair.model = 'lab/planted'")
    kernel.run("%%agent --model lab/m2\nhi").check()
    kernel.say("again").check()
    kernel.run("%config Opair.model = 'lab/m3'").check()
    assert "lab/m3" in kernel.run("%opair").check().text
    kernel.say("once more").check()
    kernel.run("%config Opair.model = ''\n%env IPYOPAIR_MODEL=lab/m4\n%opair and now").check()
    assert [request.json["model"] for request in server.requests] == ["m2", "m1", "m3", "m4"]

    kernel.run("%config Opair.roles = {'reviw': 'lab/m1'}")
    error = kernel.run("%reload_ext ipyopair").error
    assert "no role 'reviw'" in error and len(error.splitlines()) == 2
    kernel.run("%config Opair.roles = {}\n%load_ext ipyopair\n%opair hi").check()


def test_completion(kernel, project):
    (project / "src").mkdir()
    (project / "src" / "clean.py").touch()
    kernel.run("sales = 1")
    for typed, expected in {
        "/comp": "/compact",
        "%opair /compact --": "%opair /compact --uncached",
        "%%agent\n/review-d": "%%agent\n/review-diff",
        "%%agent --fr": "%%agent --fresh",
        "%%agent --model lab/m": "%%agent --model lab/m2",
        "%%agent\nplot @sal": "%%agent\nplot @sales",
        "%%agent\nsee\n@src/c": "%%agent\nsee\n@src/clean.py",
        "/help res": "/help resume",
        "sal": "sales",
    }.items():
        assert expected in kernel.complete(typed)


def test_help_comes_from_the_registry(kernel):
    assert "/review-diff" in kernel.run("/help").check().text
    assert "compactUncached" in kernel.run("/help /compact").check().text
    assert "Did you mean /resume" in kernel.run("/help resum").error


def test_nbclient_saves_plain_outputs_and_stops_where_nobody_can_approve(
    project, configure, server
):
    server.script("Two **rows**.", call("run_code", code="x = 1"))
    cells = ["%load_ext ipyopair", "%%agent\nhow many?", "%%agent\nset x", "print('after')"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    with pytest.raises(CellExecutionError, match="nobody can approve"):
        NotebookClient(notebook).execute(cwd=project)
    nbformat.validate(notebook)
    saved = [output.data for output in notebook.cells[1].outputs]
    assert "Two **rows**." in saved[0]["text/markdown"] and "lab/m1" in saved[-1]["text/plain"]
    assert "widget" not in str(notebook.cells[1:]) and not notebook.cells[3].outputs
