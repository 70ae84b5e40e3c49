import base64
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from playwright.sync_api import expect

from tests.support.git import git
from tests.support.kernel import wait_until
from tests.support.model_server import call
from tests.support.panel import LOAD, Panel, press, prompt

CELL_TOOLS = ["insert_cell", "edit_cell", "delete_cell", "run_cell"]
LIVE = "get_ipython().magics_manager.registry['OpairMagics'].pair.live_notebook"


def test_cells_are_read_changed_run_and_undone(lab, server, configure, project):
    configure(allow=CELL_TOOLS)
    tab = lab.open([LOAD, "", "old = 1", "doomed = 1", "%%agent\nGo", "/review-diff"])
    git(project, "add", ".")
    git(project, "commit", "-qm", "Start")
    tab.set_source(1, "print('un' + 'saved')")
    tab.run(1)
    tab.run(0)
    tab.restart()
    server.script(
        call("read_notebook"),
        call("edit_cell", cell="c2", source="new = 6 * 7\nprint(new)"),
        call("run_cell", cell="c2"),
        call("delete_cell", cell="c3"),
        call("insert_cell", source="# Title", kind="markdown", after=0),
        "Done.",
    )
    tab.js("void nb.content.deselectAll()")
    tab.start(0)
    tab.start(4)  # queued at once, as in a Run All
    tab.finish()

    assert "'un' + 'saved'" in server.last.tool_results[0]
    assert "unsaved" in server.last.tool_results[0]
    assert tab.sources()[:4] == [
        "# Title",
        LOAD,
        "print('un' + 'saved')",
        "new = 6 * 7\nprint(new)",
    ]
    expect(tab.cell(3).locator(".jp-OutputArea-output")).to_have_text("42")
    assert "unsaved" in tab.run(5).lower()

    tab.command("notebook:undo-cell-action")
    assert tab.sources()[0] == LOAD
    assert "doomed = 1" not in tab.sources()
    tab.command("notebook:undo-cell-action")
    assert tab.sources()[3] == "doomed = 1"
    tab.cell(2).locator(".cm-content").click()
    tab.page.keyboard.press("Control+z")
    assert tab.sources()[2] == "old = 1"


def test_undo_gives_a_cell_back_whole(lab, server, configure):
    configure(allow=CELL_TOOLS)
    drawing = {"image/svg+xml": "<svg></svg>", "text/plain": "a drawing"}
    outputs = [{"output_type": "display_data", "data": drawing, "metadata": {}}]
    tagged = {"cell_type": "code", "source": "n = 1", "execution_count": 7, "outputs": outputs}
    tagged["metadata"] = {"tags": ["parameters"]}
    pasted = {"cell_type": "markdown", "source": "![](attachment:a.png)"}
    pasted["attachments"] = {"a.png": {"image/png": "AAAA"}}
    tab = lab.open([LOAD, tagged, pasted, "print('old')", "%%agent\nGo", "/undo"])
    tab.run(0)
    tab.run(3)
    before = tab.save()["cells"][1:4]
    server.script(
        [call("delete_cell", cell="c1"), call("delete_cell", cell="c2")],
        [call("edit_cell", cell="c3", source="print('new')"), call("run_cell", cell="c3")],
        "Done.",
    )
    tab.start(4)
    tab.finish()
    assert tab.text(1) == "new\n"
    tab.start(3)
    press(tab, "Approve")
    tab.finish()
    assert tab.save()["cells"][1:4] == before


def test_code_that_clears_the_output_leaves_the_record_of_the_turn(lab, server, configure):
    configure(allow=["run_code"])
    code = "from IPython.display import clear_output\nclear_output(wait=True)\nprint('epoch 2')"
    server.script(["First words.", call("run_code", code=code)], "Last words.")
    tab = lab.open([LOAD, "%%agent\nGo"])
    tab.run_all()
    assert re.search("epoch 2.*First words.*Last words", tab.text(1), re.S)


def make_read_only(tab):
    """Have the server say so at the next save. File modes mean nothing where tests run as root."""

    def unwritable(route):
        route.fulfill(json=route.fetch().json() | {"writable": False})

    tab.page.route(re.compile(r"/api/contents/.*\.ipynb(\?|$)"), unwritable)
    tab.save()


def test_a_changed_deleted_locked_or_read_only_cell_is_left_alone(lab, server):
    locked = {"cell_type": "markdown", "source": "Keep", "metadata": {"deletable": False}}
    tab = lab.open([LOAD, "%%agent\nGo", "mine = 1", "gone = 1", locked])
    server.script(
        call("edit_cell", cell="c2", source="theirs = 1"),
        call("edit_cell", cell="c3", source="theirs = 1"),
        call("delete_cell", cell="c4"),
        call("insert_cell", source="theirs = 1"),
        "Done.",
    )
    tab.run(0)
    tab.start(1)
    for meanwhile in (
        lambda: tab.set_source(2, "mine = 2"),
        lambda: tab.js("nb.model.sharedModel.deleteCell(3)"),
        lambda: None,
        lambda: make_read_only(tab),
    ):
        prompt(tab)
        meanwhile()
        press(tab, "Approve")
    tab.finish()

    causes = ["changed meanwhile", "no cell c3", "not deletable", "read-only"]
    for cause, result in zip(causes, server.last.tool_results, strict=True):
        assert cause in result
    assert tab.sources()[2:] == ["mine = 2", "Keep"]
    assert "Nothing" in tab.text(1)


def test_two_notebooks_at_once(lab, server, configure):
    configure(allow=["insert_cell"])
    release = threading.Event()
    second = lab.write([LOAD, "%%agent\nSecond"], "second.ipynb")
    tab = lab.open([LOAD, "%%agent\nFirst"], "first.ipynb")
    first = tab.js("nb.context.path")
    tab.run(0)
    panel = Panel(tab).open()
    panel.box.fill("A draft")
    server.script(lambda request: release.wait(120) and call("insert_cell", source="first = 1"))
    tab.start(1)
    panel.wait_busy()
    wait_until(lambda: server.requests)

    tab.switch_to(second)
    tab.wait_ready()
    expect(panel.button("Load ipyopair")).to_be_visible()
    server.script(call("insert_cell", source="second = 1"), "Done.")
    tab.run_all()
    panel.wait_busy(False)
    expect(panel.box).to_have_value("")
    server.script(call("run_code", code="1"), "Done.")
    release.set()
    show = tab.page.get_by_role("button", name="Show", exact=True)
    expect(show).to_be_visible()
    assert tab.sources()[2:] == ["second = 1"]

    show.click()
    press(tab, "Approve")
    tab.finish()
    assert (tab.js("nb.context.path"), tab.sources()[2:]) == (first, ["first = 1"])
    expect(panel.box).to_have_value("A draft")


@pytest.mark.long
def test_notebooks_that_share_a_kernel_each_get_their_own_cells(lab, server, configure):
    configure(allow=["insert_cell"])
    second = lab.write(["%%agent\nShared"], "second.ipynb")
    tab = lab.open([LOAD], "first.ipynb")
    tab.run(0)
    panel = Panel(tab).open()
    first, kernel = tab.js("[nb.context.path, nb.sessionContext.session.kernel.id]")
    tab.switch_to(second)
    tab.wait_ready()
    tab.js("nb.sessionContext.changeKernel({id: arg}).then(() => null)", kernel)
    tab.js("jupyterapp.commands.execute('docmanager:clone').then(() => null)")  # a second view
    server.script(call("insert_cell", source="shared = 1"), "Done.")
    tab.run(0)
    assert tab.sources()[1:] == ["shared = 1"]
    tab.js("nb.dispose()")
    tab.switch_to(second)

    # A notebook that is closed in mid-turn does not hand its edits to the other one.
    release = threading.Event()
    server.script(lambda request: release.wait(120) and call("insert_cell", source="x = 1"), "Ok.")
    tab.set_source(0, "%%agent\nClosing")
    tab.start(0)
    wait_until(lambda: "Closing" in server.last.last_user)
    tab.js("nb.dispose()")
    tab.switch_to(first)
    panel.wait_busy()
    release.set()
    panel.wait_busy(False)
    # The server may drop the last message of a connection, and with it the goodbye.
    assert re.search("No cell was inserted|may have been closed", server.last.tool_results[-1])
    assert tab.sources() == [LOAD]


def test_another_version_is_named_and_changes_no_cell(lab, server, configure):
    configure(allow=CELL_TOOLS)
    older = "import ipyopair.core.version as v; v.__version__ = '0.0.1'"
    tab = lab.open([older, LOAD, "%%agent\nGo", "mine = 1"])
    server.script(call("delete_cell", cell="c3"), "Done.")
    tab.run_all()
    assert "kernel's ipyopair is 0.0.1" in tab.text(2)
    assert tab.sources()[3] == "mine = 1"
    tab.page.keyboard.press("Alt+Shift+P")
    expect(Panel(tab).node).to_contain_text("kernel's ipyopair is 0.0.1")


@pytest.fixture
def listener():
    """A loopback address, and the paths that were asked of it."""
    paths = []

    class Noting(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Noting) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", paths
        running.shutdown()


def test_html_and_remote_images_stay_text(lab, server, listener):
    address, asked = listener
    tag = f"<img src={address}/tag onerror=window.ran=1>"
    name = "<img src=x onerror=window.ran=1>"
    agent = f"""%%agent --define
from ipyopair import Agent
class Shop(Agent):
    def initialize(self):
        self.register_section("s", {tag!r}, {tag!r})
        self.register_command("shop", lambda a: 1, description={tag!r}, expose_as=["slash_command"])
"""
    tab = lab.open([LOAD, agent, "%%agent\nGo"], name=f"{name}.ipynb")
    reply = f"{tag}\n\n![a]({address}/markdown) <script>window.ran = 1</script>"
    server.script([reply, call("write_file", path=name, content=tag)], reply)
    tab.start_all()
    expect(prompt(tab)).to_contain_text(f"Always for {name}")
    press(tab, "Approve")
    tab.finish()
    panel = Panel(tab).open()
    expect(panel.sidebar).to_contain_text(tag)
    expect(panel.node).to_contain_text(name)
    panel.type("/sho")
    expect(panel.node.get_by_role("option", name="/shop")).to_contain_text(tag)
    panel.send(f"/model '{name}'")
    expect(panel.notice).to_contain_text(name)
    expect(tab.cell(2)).to_contain_text(tag)

    # A request of the test's own shows that the listener hears the page, and comes last.
    tab.js("void (new Image().src = arg)", f"{address}/control")
    wait_until(lambda: asked)
    assert asked == ["/control"]
    assert tab.js("[window.ran ?? null, document.querySelectorAll('#main img').length]") == [
        None,
        0,
    ]


@pytest.mark.long
def test_large_outputs_are_trimmed_in_the_browser(lab):
    image = base64.b64encode(b"x" * 3_000_000).decode()
    plot = {"output_type": "display_data", "data": {"image/png": image}, "metadata": {}}
    log = {"output_type": "stream", "name": "stdout", "text": "first\n" + "word " * 10**6 + "last"}
    large = {"cell_type": "code", "source": "", "execution_count": 1, "outputs": [log, *[plot] * 3]}
    read = f"""live = {LIVE}
log, *plots = live.cell('c2').outputs
print(log['text'][:5], log['text'][-4:], len(log['text']) < 60_000)
sizes = [len(plot["data"]["image/png"]) for plot in plots]
print(sizes, len(str(live.cells(outputs=True))) < 10**5)
"""
    tab = lab.open([LOAD, read, large])
    tab.run(0)
    assert tab.run(1).split("\n")[:2] == ["first last True", "[4000000, 0, 0] True"]


@pytest.mark.long
def test_a_page_that_stops_answering_is_given_up_and_found_again(lab):
    ask = f"""import ipyopair.ui.lab_link as link, time
link.REPLY_SECONDS, live = 1, {LIVE}
print('ready', flush=True)
while True: live.cells()"""
    tab = lab.open([LOAD, ask, f"print(len({LIVE}.cells()))"])
    tab.run(0)
    tab.start(1)
    expect(tab.cell(1).locator(".jp-OutputArea")).to_contain_text("ready")
    tab.js("(end => { while (Date.now() < end); })(Date.now() + 4000)")
    tab.finish()
    assert "did not answer" in tab.text(1)
    assert tab.run(2).strip() == "3"


@pytest.mark.long
def test_an_extension_loaded_by_the_config_file_is_found(lab, server, isolated):
    with (isolated / "ipython/profile_default/ipython_config.py").open("a") as config:
        config.write("c.InteractiveShellApp.extensions = ['ipyopair']\n")
    server.script(call("insert_cell", source="made = 1"), "Done.")
    tab = lab.open(["%%agent\nGo"])
    expect(Panel(tab).open().sidebar).to_be_visible()
    tab.start(0)
    press(tab, "Approve")
    tab.finish()
    assert tab.sources()[1] == "made = 1"


@pytest.mark.long
def test_a_kernel_without_ipyopair_is_sent_nothing_of_ours(lab):
    tab = lab.open(["import sys; print('ipyopair' in sys.modules, len(In))"])
    tab.js(
        "void (nb.sent = [], nb.sessionContext.session.kernel.anyMessage.connect("
        "(_, {msg}) => JSON.stringify(msg.content).includes('\"ipyopair\"')"
        " && nb.sent.push(msg.header.msg_type)))"
    )
    tab.page.keyboard.press("Alt+Shift+P")
    expect(Panel(tab).button("Load ipyopair")).to_be_visible()
    tab.restart()
    assert tab.run(0).strip() == "False 2"
    assert set(tab.js("nb.sent")) == {"comm_info_request"}
