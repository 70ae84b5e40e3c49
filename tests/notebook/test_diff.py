import random

import pytest

from ipyopair.notebook.diff import diff_cells
from ipyopair.notebook.read import parse_notebook, read_notebook
from tests.support.desk import KEY
from tests.support.needs import shared
from tests.support.notebooks import code, picture, printed, raised, saved, shown


def compare(old, new):
    return diff_cells(*(parse_notebook(saved(*cells), "n").cells for cells in (old, new)))


def changed(changes):
    return [(change.old_number, change.new_number) for change in changes if change.matters]


def public(before, after):
    folder = shared("data/notebooks")
    return diff_cells(*(read_notebook(folder / f"{name}.ipynb").cells for name in (before, after)))


def test_ids_come_before_similarity():
    old = [code("x = load()", id="a"), code("plot(x)", id="b")]
    new = [code("x = load(1)", id="c"), code("something else", id="a"), code("plot(x)", id="b")]
    assert changed(compare(old, new)) == [(0, 1), (1, 2)]


def test_ids_that_nbstripout_renumbered_do_not_mislead():
    old, new = ["x = load(a)", "plot(x)"], ["import os", "x = load(b)", "plot(x)"]
    numbered = [[code(source, id=str(i)) for i, source in enumerate(side)] for side in (old, new)]
    assert changed(compare(*numbered)) == [(0, 1), (1, 2)]


def test_a_move_is_one_change():
    (change,) = [change for change in compare("abcd", "bcda") if change.matters]
    assert (change.old_number, change.new_number, change.moved) == (1, 4, True)


def test_every_cell_of_both_sides_appears_once():
    rng = random.Random(3)
    sources = ["", "df.head()", "df.tail()", "x = f(a, b)", "x = f(a, c)", "import os"]
    for _ in range(500):
        old, new = (
            [code(rng.choice(sources), id=rng.choice([None, *"abc"])) for _ in range(count)]
            for count in (rng.randrange(9), rng.randrange(9))
        )
        changes = compare(old, new)
        assert [c.new_number for c in changes if c.new] == list(range(1, len(new) + 1))
        assert sorted(c.old_number for c in changes if c.old) == list(range(1, len(old) + 1))
        assert not changed(compare(old, old))


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ([picture("A")], [picture("B")], []),
        ([printed("a\n"), printed("b\n")], [printed("a\nb\n")], []),
        ([printed("<F at 0x7f1>\nWall time: 1 s")], [printed("<F at 0x7e2>\nWall time: 2 s")], []),
        ([printed("n\nR2 0.91")], [printed("n\nR2 0.45")], ["stdout changed: R2 0.91 → R2 0.45"]),
        ([printed("a\nb")], [printed("b\na")], ["stdout has its lines in another order"]),
        ([printed("a")], [printed("a\na")], ["stdout changed: a"]),
        ([], [raised("KeyError", "'x'")], ["new error: KeyError: 'x'"]),
        ([raised("E", "m")], [picture()], ["error gone: E: m", "1 picture, before 0"]),
        ([printed("private")], [], ["outputs cleared"]),
        ([], [shown({"text/plain": KEY})], ["new result: [secret hidden]"]),
    ],
)
def test_only_outputs_that_matter_get_a_line(old, new, lines):
    (change,) = compare([code("f()", *old, count=1)], [code("f()", *new, count=2)])
    assert [line.text for line in change.outputs] == lines


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("single_cell_nb", "single_cell_nb--changed_ec", []),
        ("single_cell_nb", "single_cell_nb--changed_metadata", []),
        ("single_cell_nb", "single_cell_nb--changed_output", [(1, 1)]),
        ("single_cell_nb", "single_cell_nb--changed_source", [(1, 1)]),
        ("attachment", "attachment--change_attachment", []),
        ("empty", "single_cell_nb", [(0, 1), (0, 2)]),
        ("unicode--1", "unicode--2", [(1, 1)]),
    ],
)
def test_public_pairs(before, after, expected):
    assert changed(public(f"nbdime/{before}", f"nbdime/{after}")) == expected


def test_real_commits():
    fix = public("history/one-line-fix.before", "history/one-line-fix.after")
    (edited,) = [change for change in fix if change.source_changed]
    assert edited.old.source.replace("np.infty", "np.inf") == edited.new.source
    update = public("history/pandas-update.before", "history/pandas-update.after")
    assert sum(c.new is None for c in update) - sum(c.old is None for c in update) == 2
    assert not any(change.moved for change in update)
