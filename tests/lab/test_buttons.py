import json

import pytest
from playwright.sync_api import expect

from tests.support.kernel import wait_until
from tests.support.model_server import call
from tests.support.panel import LOAD, Panel, press, prompt

WIDGETS = "@jupyter-widgets/jupyterlab-manager"


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_run_all_waits_for_clicks_and_keeps_its_order(lab, server, app):
    server.script(
        call("insert_cell", source="kept = 1"),
        call("insert_cell", source="kept = 2"),
        call("run_code", code="order.append('pair')"),
        call("run_code", code="order.append('unwanted')"),
        call("ask_user", question="Which column?"),
        "Done.",
    )
    later = [f"order.append({n})" for n in range(30)]
    tab = lab.open([LOAD, "order = []", "%%agent\nGo", *later, "print(order)"], app=app)
    tab.start_all()

    expect(prompt(tab)).to_be_in_viewport()
    press(tab, "Always for this notebook's cells")
    expect(tab.cell(2)).to_contain_text("order.append('pair')")
    press(tab, "Approve")
    prompt(tab).get_by_role("textbox").fill("Not <b>that</b> one")
    press(tab, "Decline")
    expect(prompt(tab).get_by_role("textbox")).to_be_focused()
    tab.page.keyboard.type("price")
    tab.page.keyboard.press("Enter")
    tab.finish()

    assert tab.sources()[3:6] == ["kept = 1", "kept = 2", "order.append(0)"]
    assert tab.text(35).strip() == str(["pair", *range(30)])
    assert "Not <b>that</b> one" in server.last.tool_results[3]
    assert "price" in server.last.tool_results[4]
    assert "Declined: Not <b>that</b> one" in tab.text(2)
    saved = tab.save()
    assert "widget" not in json.dumps(saved)
    assert all(output.get("data", True) for output in saved["cells"][2]["outputs"])


def test_keys_interrupts_and_a_reload_during_a_question(lab, server):
    server.default = lambda request: call("run_code", code="runs.append(1)")
    tab = lab.open([f"{LOAD}\nruns = []", "%%agent\nGo", "print(runs)"])
    keys = tab.page.keyboard
    tab.run(0)
    sources = tab.sources()

    tab.start(1)
    expect(prompt(tab)).to_be_focused()
    for stray in ("Shift+Enter", "Enter", "Space", "Tab", "Shift+Enter", "y", "a", "d", "d"):
        keys.press(stray)
    expect(prompt(tab).get_by_role("button", name="Approve")).to_be_focused()
    keys.press("Escape")
    tab.finish()
    assert "Interrupted" in tab.text(1)
    assert (tab.sources(), tab.run(2).strip()) == (sources, "[]")

    tab.start(1)
    expect(prompt(tab)).to_be_focused()
    keys.press("Tab")
    keys.press("Enter")
    expect(tab.cell(1)).to_contain_text("Approved")
    prompt(tab)
    tab.interrupt()
    tab.finish()
    expect(tab.page.locator(".ipyopair-prompt")).to_have_count(0)
    assert tab.run(2).strip() == "[1]"

    tab.start(1)
    prompt(tab)
    tab.reload()
    expect(tab.page.get_by_text("This page was away")).to_be_visible()
    tab.wait_ready()
    assert tab.run(2).strip() == "[1]"
    server.script(call("insert_cell", source="after = 'reload'"), "Done.")
    tab.start(1)
    press(tab, "Approve")
    tab.finish()
    assert tab.sources()[2] == "after = 'reload'"

    # Shift+Enter in the last cell leaves the focus in a new, empty one.
    server.script(call("run_code", code="runs.append(2)"), "Fine.")
    tab.set_source(3, "%%agent\nAgain")
    tab.cell(3).locator(".cm-content").click()
    keys.press("Shift+Enter")
    expect(prompt(tab)).to_be_focused()
    keys.type("not now")
    keys.press("Enter")
    tab.finish()
    assert "Declined: not now" in tab.text(3)
    expect(tab.cell(4).locator(".cm-content")).to_be_focused()


def test_without_the_plugin_buttons_work_and_cells_are_only_offered(lab, server):
    server.script(call("insert_cell", source="offered = 1"), "Done.")
    tab = lab.open([LOAD, "%%agent\nGo"], without=["ipyopair"])
    tab.start_all()
    press(tab, "Approve")
    tab.finish()
    assert "No cell was inserted" in server.last.tool_results[0]
    assert "offered = 1" in tab.sources()
    assert "widget" not in json.dumps(tab.save())


@pytest.mark.long
def test_without_the_plugin_a_reload_ends_the_question(lab, server):
    server.script(call("run_code", code="1"))
    tab = lab.open([LOAD, "%%agent\nGo"], without=["ipyopair"])
    tab.start_all()
    expect(tab.page.get_by_role("button", name="Approve")).to_be_visible()
    tab.reload()
    tab.set_source(0, "print(1 + 1)")
    tab.wait_ready()
    assert tab.run(0).strip() == "2"


@pytest.mark.long
def test_without_widgets_in_the_browser_the_question_is_typed(lab, server):
    server.script(call("run_code", code="a = 1"), call("run_code", code="b = 2"), "Done.")
    tab = lab.open([LOAD, "%%agent\nGo", "print(a + b)"], without=[WIDGETS])
    tab.start_all()
    for code in ("a = 1", "b = 2"):
        expect(tab.cell(1)).to_contain_text(code)
        expect(tab.page.locator(".jp-Stdin-input")).to_have_count(1)
        tab.page.locator(".jp-Stdin-input").last.fill("y")
        tab.page.keyboard.press("Enter")
    tab.finish()
    assert tab.text(2).strip() == "3"


@pytest.mark.long
def test_a_secret_is_typed_and_a_question_whose_cell_is_cleared_ends(lab, server):
    ask = "from ipyopair.ui.screens import open_screen\nwith open_screen(get_ipython()) as s:\n"
    tab = lab.open([LOAD, ask + "    print(len(s.ask('Token?', secret=True)))", "%%agent\nGo"])
    tab.run(0)
    tab.start(1)
    tab.page.locator(".jp-Stdin-input[type=password]").fill("hunter2")
    tab.page.keyboard.press("Enter")
    tab.finish()
    assert tab.text(1).strip().endswith("7")
    assert "hunter2" not in json.dumps(tab.save())

    server.script(call("run_code", code="1"))
    tab.start(2)
    prompt(tab)
    tab.js("nb.model.cells.get(2).outputs.clear()")
    tab.finish()
    assert "no longer on screen" in tab.text(2)


def test_a_tab_closed_during_a_question_ends_the_turn(lab, server, project):
    server.script(call("run_code", code="1"))
    note = (
        "get_ipython().events.register('post_run_cell', lambda r: open('end', 'a').write(str(r)))"
    )
    tab = lab.open([f"{LOAD}\n{note}", "%%agent\nGo"])
    tab.start_all()
    prompt(tab)
    tab.page.close()
    wait_until(lambda: "no longer on screen" in (project / "end").read_text())


def test_a_plain_client_is_asked_by_input_with_no_comm_or_output(kernel, server):
    server.script(call("run_code", code="x = 1"), "Done.")
    result = kernel.say("Go", ["y"], cell_id="c1").check()
    assert len(result.prompts) == 1
    assert not [message for message in result.messages if message["msg_type"].startswith("comm")]
    assert all(output.get("data", True) for output in result.outputs)


@pytest.mark.long
def test_where_the_kernel_cannot_be_tapped_questions_are_typed_and_the_panel_works(lab, server):
    hidden = "import ipyopair.ui.comms as comms; comms._stream = lambda shell: None"
    server.script(call("insert_cell", source="offered = 1"), "Done.")
    tab = lab.open([hidden, LOAD])
    tab.run_all()
    panel = Panel(tab).open()
    panel.send("Go")
    tab.page.locator(".jp-Stdin-input").fill("y")
    tab.page.keyboard.press("Enter")
    tab.finish()
    assert "No cell was inserted" in server.last.tool_results[0]
