import re

import pytest
from playwright.sync_api import expect

from tests.support.kernel import wait_until
from tests.support.model_server import call, stall
from tests.support.panel import LOAD, Panel, prompt

HAS_PAIR = "print('ipyopair.pair.pair' in __import__('sys').modules)"


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_the_panel_loads_the_pair_and_comes_back(lab, server, app):
    tab = lab.open(["x = 41"], app=app)
    panel = Panel(tab)
    tab.page.keyboard.press("Alt+Shift+P")
    panel.button("Load ipyopair").click()
    expect(panel.box).to_be_focused()
    expect(panel.sidebar).to_be_visible()

    server.script("The answer is 42.")
    panel.send("What is {x}?")
    expect(tab.cell(2)).to_contain_text("The answer is 42.")
    assert tab.sources() == [LOAD, "x = 41", "%%agent\nWhat is {x}?"]
    expect(panel.box).to_be_focused()
    panel.wait_busy(False)
    panel.button("Navigator").click()
    expect(panel.mode).to_have_text("Navigator")
    panel.picker.select_option("lab/m2")
    expect(panel.notice).to_contain_text("lab/m2")

    tab.save()
    tab.reload()
    expect(panel.sidebar).to_be_visible()
    expect(panel.mode).to_have_text("Navigator")
    expect(panel.picker).to_have_value("lab/m2")

    tab.restart()
    expect(panel.button("Load ipyopair")).to_be_visible()
    tab.run_all()
    expect(panel.sidebar).to_be_visible()
    expect(panel.mode).to_have_text("Driver")
    assert len(tab.sources()) == 3

    tab.set_source(1, "%unload_ext ipyopair")
    tab.run(1)
    tab.set_source(0, f"{LOAD}\nraise SystemError('not asked for')")
    panel.button("Load ipyopair").click()
    expect(panel.sidebar).to_be_visible()
    assert (len(tab.sources()), tab.outputs(0)) == (3, [])


def test_keys_and_menu(lab, server):
    tab = lab.open([LOAD, HAS_PAIR, "%opair Why is the join empty", "/new", "frame = 1"])
    tab.run(0)
    assert tab.run(1).strip() == "False"  # a hidden panel costs nothing
    tab.run_all()
    panel, keys = Panel(tab).open(), tab.page.keyboard
    sources = tab.sources()

    panel.type("/")
    expect(panel.menu.filter(has_text="/compact")).to_have_count(1)
    keys.type("review-")
    expect(panel.menu).to_have_text(["/review-commit", "/review-diff", "/review-pr"])
    for key, item in [("ArrowUp", "pr"), ("ArrowDown", "commit"), ("ArrowDown", "diff")]:
        keys.press(key)
        expect(panel.highlighted).to_have_text(f"/review-{item}")
    keys.press("Tab")
    expect(panel.box).to_have_value("/review-diff ")

    panel.type("/re")
    keys.press("Escape")
    expect(panel.menu).to_have_count(0)
    expect(panel.box).to_have_value("/re")
    keys.press("Escape")
    expect(panel.box).to_have_value("")
    panel.type("see /")
    expect(panel.menu).to_have_count(0)
    panel.type("see @fra")
    expect(panel.menu).to_have_text(["@frame"])

    panel.type("/navi")
    keys.press("Enter")
    expect(panel.box).to_have_value("/navigator")
    expect(panel.mode).to_have_text("Driver")
    keys.press("Enter")
    expect(panel.mode).to_have_text("Navigator")
    keys.press("Shift+Tab")
    expect(panel.mode).to_have_text("Driver")

    panel.type("/resume ")
    expect(panel.menu).to_have_text([re.compile("why-is-the-join-empty")])
    keys.type("x")
    expect(panel.menu).to_have_count(0)
    keys.press("Backspace")
    keys.type("2")
    slug = panel.highlighted.inner_text()
    keys.press("Tab")
    expect(panel.box).to_have_value(f"/resume {slug} ")

    panel.type("/modle")
    keys.press("Enter")
    expect(panel.notice).to_contain_text("Did you mean /model?")
    expect(panel.box).to_have_value("/modle")
    panel.type("/model m2")
    keys.press("Enter")
    expect(panel.picker).to_have_value("lab/m2")

    panel.type("one")
    keys.press("Shift+Enter")
    keys.type("two")
    for key in ("Control+a", "Control+c", "End", "Control+v"):
        keys.press(key)
    expect(panel.box).to_have_value("one\ntwoone\ntwo")
    keys.press("Control+c")
    expect(panel.box).to_have_value("")
    expect(panel.notice).not_to_contain_text("Session ended")

    for quitting in (["Control+c"], ["Control+d"], [*"/quit", "Enter"]):
        keys.press("Shift+Tab")
        expect(panel.mode).to_have_text("Navigator")
        for key in quitting:
            keys.press(key)
        expect(panel.notice).to_contain_text("Session ended")
        expect(panel.mode).to_have_text("Driver")

    keys.press("Alt+Shift+P")  # back to the notebook, where those keys are JupyterLab's
    expect(panel.box).not_to_be_focused()
    keys.press("Shift+Tab")
    panel.send("/help")
    tab.wait("nb.model.cells.length === 6")
    assert tab.sources() == [*sources, "/help"]
    expect(panel.mode).to_have_text("Driver")


def test_busy_rules(lab, server, configure, project):
    configure(allow=["run_code"])
    tab = lab.open([LOAD])
    tab.run(0)
    panel, keys = Panel(tab).open(), tab.page.keyboard

    def begin(reply):
        server.script(reply)
        asked = len(server.requests)
        panel.send(f"Turn {asked}")
        wait_until(lambda: tab.js("true") and len(server.requests) > asked)
        panel.wait_busy()

    begin(stall("Thinking"))
    for refused in ("/compact", "/model m2", "/resume x", "Another message"):
        panel.send(refused)
        expect(panel.notice).to_contain_text("busy")
        expect(panel.box).to_have_value(refused)
    keys.press("Shift+Tab")
    expect(panel.notice).to_be_hidden()
    keys.press("Escape")
    panel.wait_busy(False)
    expect(panel.box).to_have_value("Another message")
    expect(panel.mode).to_have_text("Driver")
    assert len(tab.sources()) == 2

    begin(stall("Thinking"))
    panel.button("Stop").click()
    panel.wait_busy(False)

    sleep = "open('began', 'w').close(); import time; time.sleep(600)"
    for reply, has_begun in [
        (stall("Thinking"), lambda: True),
        (call("ask_user", question="Which?"), lambda: prompt(tab)),
        (call("run_code", code=sleep), (project / "began").exists),
    ]:
        tab.finish()
        begin(reply)
        wait_until(has_begun)
        panel.send("/quit")
        expect(panel.notice).to_contain_text("Session ended")
        panel.wait_busy(False)

    tab.finish()
    server.script(call("ask_user", question="Which?"), "Still here.")
    panel.send("Hello")
    expect(prompt(tab).get_by_role("textbox")).to_be_focused()
    keys.type("That one\n")
    expect(tab.cell(6)).to_contain_text("Still here.")
    expect(panel.box).to_be_focused()
    assert "Turn" not in server.last.text


def test_fix_findings_and_the_palette(lab, server):
    filler = ["pass"] * 40
    thrown_away = "text = ' a '\ntext.strip()\nprint(text)"
    tab = lab.open(["1 / 0", LOAD, thrown_away, *filler, "1 / 0", "%opair", "/nonsense"])
    fix = tab.page.get_by_role("button", name="Fix", exact=True)
    tab.run(0)
    expect(fix).to_have_count(0)
    for index in (1, 2, 44, 45):
        tab.run(index)
    expect(fix).to_have_count(0)

    panel = Panel(tab)
    expect(panel.sidebar).to_be_visible()
    tab.run(43)
    assert "Fix" not in str(tab.save())
    server.script("You divide by zero.")
    fix.click()
    expect(tab.cell(44)).to_contain_text("You divide by zero.")
    assert tab.sources()[44] == "/fix"
    assert "ZeroDivisionError" in server.last.text
    tab.finish()

    panel.sidebar.get_by_role("button", name="Go to cell").first.click()
    expect(tab.cell(2)).to_be_in_viewport()
    assert tab.js("nb.content.activeCellIndex") == 2

    tab.page.keyboard.press("Control+Shift+C")
    tab.page.keyboard.type("Pair: Switch")
    tab.page.locator(".lm-CommandPalette-item", has_text="Driver and Navigator").click()
    expect(panel.mode).to_have_text("Navigator")
