import json

import pytest

from ipyopair.core import limits
from ipyopair.core.errors import OpairError
from ipyopair.notebook.outputs import cells_text
from ipyopair.notebook.read import parse_notebook, read_notebook
from tests.support.needs import shared
from tests.support.notebooks import saved


@pytest.mark.filterwarnings("ignore")
def test_public_notebooks_read_as_nbformat_reads_them():
    import nbformat

    paths = sorted(shared("data/notebooks").rglob("*.ipynb"))
    assert paths
    for path in paths:
        cells = read_notebook(path).cells
        theirs = nbformat.convert(nbformat.reader.reads(path.read_text("utf-8")), 4).cells
        expected = [(c.cell_type, c.get("source", ""), len(c.get("outputs", []))) for c in theirs]
        assert [(c.kind, c.source, len(c.outputs)) for c in cells] == expected, path.name
        assert cells == read_notebook(path).cells
        assert "iVBOR" not in cells_text(cells).text


def test_byte_order_mark_and_line_ends_make_no_difference():
    plain = saved("a\nb")
    windows = b"\xef\xbb\xbf" + saved("a\r\nb").replace(b"\n", b"\r\n")
    assert parse_notebook(windows, "n") == parse_notebook(plain, "n")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "it is empty"),
        (b"{\nnope", "not valid JSON at line 2"),
        (b'{"cells": "caf\xe9"}', "not UTF-8"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[]", "no list of cells"),
        (b'{"cells": [1]}', "no list of cells"),
        (b'{"nbformat": 3, "worksheets": 1}', "old format"),
        (b'{\n<<<<<<< HEAD\n"cells": []\n=======\n>>>>>>> b\n}', "merge conflict"),
    ],
    ids=range(8),
)
def test_what_is_no_notebook_says_why(data, reason):
    with pytest.raises(OpairError, match=f"n.ipynb .*{reason}"):
        parse_notebook(data, "n.ipynb")


def test_fields_of_the_wrong_type_are_tolerated():
    outputs = [1, {"data": 2}, {"output_type": "error", "traceback": 3}, {"output_type": "stream"}]
    document = {"cells": [{}, {"source": ["x"], "outputs": outputs}], "metadata": {"kernelspec": 1}}
    notebook = parse_notebook(json.dumps(document).encode(), "n")
    assert "Cell 2 (raw)\n```\nx\n```" in cells_text(notebook.cells).text


def test_a_notebook_past_the_limit_is_refused_unread(tmp_path):
    with (path := tmp_path / "big.ipynb").open("wb") as file:
        file.truncate(limits.NOTEBOOK_BYTES + 1)
    with pytest.raises(OpairError, match="larger than 200 MB"):
        read_notebook(path)
