"""`stale`, `hidden-state` and `order` as cells are edited and run."""

import random
import re

import pytest

from tests.support.checks import Session, found

START = ("a: a = 1", "b: b = a + 1")


def checks(findings):
    return [finding.source for finding in findings]


@pytest.mark.parametrize(
    "runs",
    [
        (*START, "a: a = 2", "c: b"),
        (*START, "c: c = b * 2", "a: a = 2", "b: b = a + 1", "d: c"),
        ("a = 1", "b = a + 1", "a = 2", "b"),
        ("a = [1]", "b = len(a)", "a = list(range(3))\nprint(a)", "b"),
        (*START, "c: a = 2", "d: b"),
        (*START, "c: c = b * 2", "z: a = 2", "b: b = a + 1", "d: c"),
        ("a: a = [1]", "m: a.append(2)", "b: b = sum(a)", "m: a.append(3)", "c: b"),
        ("a: a = [1]\nz = a", "m: z.append(2)", "b: b = sum(a)", "m: z.append(3)", "c: b"),
        ("f: def f(): return 1", "b: b = f()", "f: def f(): return 2", "c: b"),
        ("a: a = 1", "f: def f(): return a", "b: b = f()", "a: a = 2", "c: b"),
        ("a: a = []\ndef f(x, n): x.append(n)", "m: f(a, 1)", "b: b = a[:]", "m: f(a, 2)", "c: b"),
        ("a: a = {}", "m: a['x'] = 1", "b: b = a['x']", "m: a['x'] = 2", "c: b"),
        ("import random", "a: a = random.random()", "b: b = a", "a: a = random.random()", "c: b"),
    ],
)
def test_stale(runs):
    assert checks(Session().play(*runs)) == ["stale"]


@pytest.mark.parametrize(
    "runs",
    [
        (*START, "a: a = 1  # the same", "c: b"),
        (*START, "a: a = 2", "b: b = a + 1", "c: b"),
        (*START, "a: a = 2", "a: a = 1", "c: b"),
        (*START, "c: a = abs(2)", "d: b"),
        (*START, "c: a = 2", "b: b = a + 1", "d: b"),
        (*START, "c: a = 2", "e: other = a * 2", "d: b"),
        ("a = abs(1)", "b = a + 1", *(f"{n}" for n in range(9)), "a = abs(2)", "b"),
        ("a = [1]", "z = [0]", "n = 1\nz[0] = 1", "n = 2", "z"),
        (*START, "a: a = 2", "c: b  # opair: ignore[stale]"),
        ("a: a = 1\nz = 1", "b: b = a + 1", "a: a = 1\nz = 2", "c: b"),
        ("a = [1, 2]", "b = len(a)", "a = a[1:]", "b"),
        ("k = 1", "first = abs(k)", "k = 2", "second = abs(k)", "first, second"),
        ("a: a = 'x '", "m: a = a.strip()", "b: b = len(a)", "m: a = a.strip()", "c: b"),
        ("a: a = {'x': 1}", "m: a['y'] = 1", "b: b = a['x']", "m: a['y'] = 2", "c: b"),
        ("a: import math", "b: b = math.pi", "a: import math, os", "c: b"),
        ("a: a = 1", "f: def f(): return a", "a: a = 2", "c: f()"),
    ],
)
def test_fresh(runs):
    assert Session().play(*runs) == []


def test_the_cells_to_rerun_are_named_in_order():
    session = Session()
    session.show({"a": "a = 1", "b": "b = a + 1", "z": "z = 0", "c": "c = b + z", "d": "c"})
    [finding] = session.play(*START, "z: z = 0", "c: c = b + z", "a: a = 2", "d: c")
    assert finding.fix == "Rerun cell 2 (In[2]), cell 4 (In[4]) and cell 5 (In[6])."
    assert (finding.cell, finding.cell_id) == (5, "d")


def test_a_cell_that_was_edited_but_not_run():
    session = Session()
    session.play(*START)
    session.show({"a": "a = 2", "b": "b = a + 1", "c": "b"})
    [finding] = session.run("b", "c")
    assert "edited" in finding.message
    assert finding.fix.startswith("Rerun cell 1 (In[1]), cell 2")


def test_without_ids_the_text_tells_a_second_cell_from_an_edit():
    session, sources = Session(), ["a = abs(1)", "b = a + 1", "a = abs(2)", "b"]
    session.show(dict(zip("wxyz", sources, strict=True)))
    assert session.play(*sources) == []


@pytest.mark.parametrize("first", ["a = 1", "import math as a"])
def test_a_definition_that_was_overwritten(first):
    assert checks(Session().play(f"a: {first}", "a: z = 1", "b: a")) == ["hidden-state"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"c": "b"}, ["hidden-state"]),
        ({"b": "b = [1]", "c": "b"}, ["hidden-state"]),
        ({"merged": "b = [1]\nb.append(2)", "c": "b"}, []),
        ({"c": "b", "b": "b = [1]", "m": "b.append(2)"}, ["order"]),
    ],
)
def test_cells_that_were_deleted_merged_or_moved(cells, expected):
    session = Session()
    session.play("b: b = [1]", "m: b.append(2)")
    session.show(cells)
    assert checks(session.run("b", "c")) == expected


def test_a_cell_that_is_not_saved_yet_is_not_deleted():
    session = Session()
    session.show({"c": "b"})
    assert session.play("b: b = 1", "c: b") == []


@pytest.mark.parametrize(
    ("counts", "cell"),
    [([4, 2, 5], 3), ([4, 2, 3], 3), ([1, 2, 3], None), ([4, 5, 6], None), ([2, 1, 2], None)],
)
def test_saved_counts_are_evidence(counts, cell):
    findings = found("stale", "a = 1", "b = a + 1", "print(b)", counts=counts)
    assert [finding.cell for finding in findings] == ([cell] if cell else [])


def test_a_saved_notebook_may_override_a_setting():
    assert found("stale", "a = 1", "b = a + 1", "a = 2", "b", counts=[1, 2, 3, 4]) == []


@pytest.mark.parametrize(
    ("cells", "counts", "expected"),
    [
        (["from math import *", "print(total)", "total = 1"], [1, 3, 2], ["order"]),
        (["from math import *", "print(pi)", "pi = 3"], [1, 2, 3], []),
        (["df = open('a')", "df['b']", "df['b'] = df['a']"], [1, 3, 2], ["order"]),
        (["df = open('a')", "df['b']", "df['b'] = df['a']"], [1, 2, 3], []),
        (["df = open('a')", "df['b']", "df['b'] = df['b'] * 2"], [1, 3, 2], []),
        (["df = {'b': 1}", "df['b']", "df['b'] = 2"], [1, 3, 2], []),
        (["print(x)", "%%R\nx <- 1"], [], []),
        (["print(sc)", "sc = 1"], [2, 1], ["order"]),
        (["history.plot()", "history = 1"], [], ["order"]),
        (["history", "history = 1"], [], []),
        (["print(x)\nx = 1"], [], ["order"]),
        (["assert 1, f'{typo}'"], [], []),
        (["library(DBI)", "conn = dbConnect()"], [], []),
    ],
)
def test_names_that_may_come_from_elsewhere(cells, counts, expected):
    assert checks(found(None, *cells, counts=counts)) == expected


def test_a_saved_cell_that_was_rerun_for_another_look():
    cells = ["import a\ndf = a.read()\ndf.head()", "n = len(df)", "print(n)", "1", "2"]
    assert found("stale", *cells, counts=[4, 2, 5, 6, 7]) == []


@pytest.mark.parametrize(
    ("first", "counts", "is_stale"),
    [
        ("a = open('a').read()", [9, 2, 3, 4, 12], False),
        ("class a: pass", [9, 2, 3, 11, 12], False),
        ("a = open('a').read()", [9, 2, 3, 11, 10], False),
        ("a = 1", [9, 2, 4, 3, 12], False),
        ("a = 1", [9, 2, 4, 3, 5], False),
        ("a = open('a').read()", [9, 2, 3, 4, 10], True),
        ("a = 1", [9, 2, 4, 3, 10], True),
        ("a = 1", [9, 2, 3, 4, 12], True),
        ("import random\na = random.random()", [9, 2, 4, 3, 12], True),
    ],
)
def test_a_saved_rerun_needs_two_signs_of_an_edit(first, counts, is_stale):
    findings = found("stale", first, "b = [a]", "1", "2", "print(b)", counts=counts)
    assert bool(findings) == is_stale


@pytest.mark.parametrize("counts", [[4, 2, 3], [9, 2, 3], [4, 2, 6]])
def test_a_saved_rerun_of_a_key_is_no_edit(counts):
    cells = ["client = connect(key)", "client.ask()"]
    assert found("stale", "key = '...'", *cells, counts=counts) == []
    assert len(found("stale", "key = 3", *cells, counts=counts)) == 1


def random_cell(generator, index):
    """A cell whose value spells out all that it was computed from."""
    inputs = [f"v{n}" for n in range(index) if generator.random() < 0.4]
    return f"v{index} = ({index}, {generator.random()}, {', '.join(inputs)})"


def from_the_top(cells):
    namespace = {}
    exec("\n".join(cells.values()), namespace)
    return namespace


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.parametrize("sees_text", [False, True])
def test_stale_agrees_with_rerunning_from_the_top(seed, sees_text):
    generator, session = random.Random(seed), Session()
    cells = {f"c{n}": random_cell(generator, n) for n in range(6)}
    session.play(*(f"{n}: {source}" for n, source in enumerate(cells.values())))
    cells = {key[1:]: source for key, source in cells.items()} | {"z": ""}
    for _ in range(25):
        key, name = str(generator.randrange(6)), f"v{generator.randrange(6)}"
        if generator.random() < 0.5:
            cells[key] = random_cell(generator, int(key))
        cells["z"] = name
        if sees_text:
            session.show(cells)
        if not sees_text or generator.random() < 0.7:  # only the text shows an edit that is not run
            session.run(cells[key], key)

        findings = session.run(name, "z")
        is_stale = session.namespace[name] != from_the_top(cells)[name]
        assert checks(findings) == ["stale"] * is_stale
        if is_stale and sees_text and generator.random() < 0.5:
            for number in re.findall(r"cell (\d)", findings[0].fix):
                session.run(*list(cells.items())[int(number) - 1][::-1])
            assert session.namespace[name] == from_the_top(cells)[name]


@pytest.mark.parametrize("seed", range(60))
def test_a_run_from_the_top_is_never_stale(seed):
    generator, session = random.Random(seed), Session()
    forms = ["{} = [len({})]", "{}.append(len({}))", "{} = {}", "{} = {}[:]"]
    lines = [generator.choice(forms).format(*generator.choices("xyz", k=2)) for _ in range(12)]
    cells = ["x, y, z = [], [], []", *lines]
    for index in [*range(13), *generator.choices(range(13), k=10)]:
        session.run(cells[index], f"c{index}")
    for index, source in enumerate(cells):
        assert session.run(source, f"c{index}") == []
    assert session.checks.everything() == []


@pytest.mark.parametrize(("seed", "findings"), [("", 1), ("np.random.seed(0)\n", 0)])
def test_a_saved_rerun_of_a_seeded_draw_changes_nothing(seed, findings):
    cells = ["import numpy as np", f"{seed}a = np.random.rand()", "b = a + 1", "print(b)"]
    assert len(found("stale", *cells, counts=[1, 5, 3, 9])) == findings
