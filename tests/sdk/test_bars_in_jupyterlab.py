from tests.support.lab import browser, jupyter, lab  # noqa: F401

JOB = """%load_ext ipyopair
import threading, time
from ipyopair import command, report_progress
step, go = 1, threading.Event()

@command(async_enabled=True, progress_label="Scoring <b>rows</b>")
def score():
    while not go.wait(0.02):
        report_progress("<img src=x> batch", step, total=10)
    print("printed by the task")
    return {"rows": 1234}
"""


def test_a_bar_advances_survives_a_reload_and_cancels(lab):  # noqa: F811
    from playwright.sync_api import expect

    tab = lab.open([JOB, "/score", "step += 1", "/score --wait", "/score", "go.set()"])
    for index in (0, 1, 2):
        tab.run(index)
    expect(tab.cell(1)).to_contain_text("2/10")
    expect(tab.cell(1)).to_contain_text("Scoring <b>rows</b>")
    expect(tab.cell(1)).to_contain_text("<img src=x> batch")
    tab.save()
    tab.reload()
    tab.wait_ready()
    tab.run(2)
    expect(tab.cell(1)).to_contain_text("3/10")
    tab.cell(1).get_by_role("button", name="Cancel").click()
    expect(tab.cell(1)).to_contain_text("cancelled after")

    tab.start(3)
    tab.cell(3).get_by_role("button", name="Cancel").click()
    tab.finish()
    assert "was cancelled" in tab.text(3)

    tab.run(4)
    tab.run(5)
    expect(tab.cell(4)).to_contain_text("1234")
    saved = [str(cell["outputs"]) for cell in tab.save()["cells"]]
    assert "done in" in saved[4] and "printed by the task" in saved[4] and "widget" not in saved[4]
    assert saved[5] == "[]"
