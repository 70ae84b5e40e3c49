import json

import pytest

from ipyopair.core.errors import OpairError
from ipyopair.notebook.edit import delete_cell, edit_cell, insert_cell
from ipyopair.notebook.read import parse_notebook
from tests.support.needs import shared
from tests.support.notebooks import code, printed, saved

SOURCE = 'print("é \\ ]}")\n\nx = 1'
BASE = saved(code("a", printed("out")), "b", "c")
LAYOUTS = {
    "jupyter": lambda data: data,
    "windows": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "tabs": lambda data: json.dumps(json.loads(data), indent="\t", ensure_ascii=False).encode(),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_an_edit_gives_the_bytes_that_saving_would(layout):
    first = code("a", printed("out"))
    assert edit_cell(layout(BASE), 0, SOURCE) == layout(saved(code(SOURCE, printed("out")), *"bc"))
    assert insert_cell(layout(BASE), 1, SOURCE, "code") == layout(saved(first, SOURCE, *"bc"))
    assert insert_cell(layout(BASE), 3, SOURCE, "code") == layout(saved(first, *"bc", SOURCE))
    assert insert_cell(layout(saved()), 0, "a", "code") == layout(saved("a"))
    assert delete_cell(layout(BASE), 0) == layout(saved(*"bc"))
    assert delete_cell(layout(BASE), 2) == layout(saved(first, "b"))
    assert delete_cell(layout(saved("a")), 0) == layout(saved())


def test_edits_of_public_notebooks_round_trip():
    paths = [p for p in shared("data/notebooks").rglob("*.ipynb") if p.name != "test3.ipynb"]
    assert paths
    for data in (path.read_bytes() for path in paths):
        cells = parse_notebook(data, "n").cells
        for index in {0, len(cells) // 2, len(cells)}:
            longer = insert_cell(data, index, "x", "markdown")
            edited = edit_cell(longer, index, SOURCE)
            after = parse_notebook(edited, "n").cells
            assert after.pop(index).source == SOURCE
            assert after == cells
            assert edit_cell(edited, index, "x") == longer
            assert delete_cell(edited, index) == data


@pytest.mark.parametrize("cell", [code("a"), code("a", id="first")], ids=["4.4", "4.5"])
def test_a_new_cell_is_valid_in_the_files_format(cell):
    import nbformat

    data = json.dumps(json.loads(saved(cell))).encode()
    for kind in ("code", "markdown", "raw"):
        data = insert_cell(data, 1, "x", kind)
    assert nbformat.validator.isvalid(json.loads(data))
    assert b"\n" not in data


def test_refusals():
    old = {"nbformat": 3, "nbformat_minor": 0, "metadata": {}, "worksheets": [{"cells": []}]}
    for attempt, reason in [
        (lambda: edit_cell(BASE, 3, ""), "no cell 4"),
        (lambda: delete_cell(BASE, -1), "no cell 0"),
        (lambda: insert_cell(BASE, 4, "", "code"), "no cell 5"),
        (lambda: insert_cell(BASE, 0, "", "sql"), "no cell kind"),
        (lambda: edit_cell(BASE.decode().encode("utf-16"), 0, ""), "not UTF-8"),
        (lambda: insert_cell(json.dumps(old).encode(), 0, "", "code"), "old format"),
    ]:
        with pytest.raises(OpairError, match=reason):
            attempt()
