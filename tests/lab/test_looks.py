"""The picture in the README. To renew it, run this with `--basetemp` and copy `Light.png`."""

import pytest
from playwright.sync_api import expect

from tests.support.model_server import call
from tests.support.panel import LOAD, Panel, prompt

DATA = """import pandas as pd

orders = pd.DataFrame({"customer": [1, 1, 2, 3, 3, 3], "amount": [20, 35, 12, 50, 8, 41]})
regions = pd.DataFrame({"customer": [1, 1, 2, 3, 3], "region": ["N", "N", "S", "W", "W"]})"""
JOIN = 'sales = orders.merge(regions, on="customer")\nprint(sales["amount"].sum())'
REPAIRED = JOIN.replace('regions, on="customer"', 'regions.drop_duplicates(), on="customer"')


@pytest.mark.long
@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_a_question_and_the_panel_fit_in_both_themes(lab, server, configure, tmp_path, app):
    scripted = {"api": "openai-chat", "base_url": server.base_url, "models": ["demo"]}
    configure(model="scripted/demo", providers={"scripted": scripted})
    server.script(call("read_notebook"), call("edit_cell", cell="c2", source=REPAIRED))
    question = "%%agent\nThe orders add up to 166. Why is my total higher? Please fix it."
    tab = lab.open([LOAD, DATA, JOIN, question], "sales.ipynb", app, ["nbdime-jupyterlab"])
    tab.page.set_viewport_size({"width": 1280, "height": 700})
    if app == "lab":
        tab.command("application:toggle-left-area")
    tab.run(0)
    panel = Panel(tab).open()
    for index in (1, 2, 3):
        tab.start(index)
    expect(prompt(tab)).to_be_in_viewport(ratio=1)
    expect(panel.sidebar).to_contain_text("multiplied rows")

    for theme in ("Light", "Dark"):
        tab.theme(theme)
        prompt(tab).focus()
        tab.screenshot(tmp_path / f"{theme}.png")
        panel.type("/re")
        expect(panel.node.get_by_role("listbox")).to_be_in_viewport(ratio=1)
        tab.screenshot(tmp_path / f"{theme}-menu.png")
        panel.box.fill("")
