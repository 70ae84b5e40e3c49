"""With the plugin, the checks see the notebook as it is in the browser, saved or not."""

import time

import pytest

from tests.support.lab import browser, jupyter, lab  # noqa: F401


@pytest.mark.long
def test_unsaved_edits_and_deletions_are_seen(lab, configure):  # noqa: F811
    tab = lab.open(["%load_ext ipyopair", "/navigator", "b", "a = 1", "b = a + 1", "print(b)"])
    for index in (0, 1, 3, 4):
        tab.run(index)
    assert tab.run(5) == "2\n"

    def soon(index):
        time.sleep(0.6)  # text that is younger than this is not fetched again
        return tab.run(index)

    assert "is used before cell 5" in soon(2)
    tab.set_source(3, "a = 2")
    assert "before it was edited" in soon(5)
    tab.js("nb.model.sharedModel.deleteCell(4)")
    assert "no longer in the notebook" in soon(4)
