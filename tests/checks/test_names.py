"""`order` and `hidden-state` in saved notebooks, and the reading of odd cells under them."""

import pytest

from ipyopair.core.cells import Cell
from tests.support.checks import found


@pytest.mark.parametrize(
    "cells",
    [
        ("print(x)", "x = 1"),
        ("print(x)\nx = 1", "y = 2\nx = y"),
        ("y = x.sum()", "import numpy as x"),
        ("def f():\n    return x\nf()", "x = 1"),
        ("def f():\n    return g()\ndef g():\n    return x", "f()", "x = 1"),
        ("f = lambda: x", "f()", "x = 1"),
        ("[n * x for n in range(3)]", "x = 1"),
        ("class A:\n    size = x", "x = 1"),
        ("%%time\nprint(x)", "x = !ls"),
        ("!ls\n%time y = x", "%%capture x\nprint(1)"),
        ("print x", "x = 1"),
        ("print(x)\n;", "x = 1"),
        ("# %load lost.py\n# Loaded:\n\nimport os", "print(x)", "x = 1"),
        ("x = 1", "del x", "print(x)"),
        ("x += 1", "x = 0"),
        ("print(f'{x}')", "x = 1"),
    ],
)
def test_a_name_used_above_its_definition(cells):
    [finding] = found(None, *cells)
    assert finding.source == "order"
    assert "`x`" in finding.message


@pytest.mark.parametrize(
    "cells",
    [
        ("def f():\n    return x", "x = 1", "f()"),
        ("class A:\n    def f(self):\n        return x", "a = A()", "x = 1"),
        ("def f(x):\n    return [x + n for n in x]", "f([])"),
        ("def f():\n    global x\n    x = 1", "f()", "x"),
        ("try:\n    x\nexcept NameError:\n    x = 1",),
        ("if 'x' in dir():\n    print(x)",),
        ("for n in range(3):\n    if n:\n        print(last)\n    last = n",),
        ("from numpy import *", "array(pi)", "pi = 3"),
        ("%run setup.py", "x"),
        ("%store -r x", "x"),
        ("%pylab inline", "plot(x)"),
        ("exec('x = 1')", "x"),
        ("globals()['x'] = 1", "x"),
        ("%%capture x\ny = 1", "x, y"),
        ("%%R -o x\nx <- 1", "x"),
        ("ls -l", "cd /content/data", "pip install thing"),
        ("println(x)", "f(x) = 1", "using Plots", "z .= 1"),
        ("%%bash\necho $missing",),
        ("%%writefile a.py\nprint(missing)",),
        ("%%cython\ncpdef int x(): return 1", "x()"),
        ("x = %sql select 1", "x.y?", "x"),
        ("!pip install \\\n  thing\nx = 1", "x"),
        ("x = (1 +\nbroken", "x"),
        ("%%agent\nWhy is missing wrong?", "/check", "%opair what is missing?"),
        ("%%agent --define\nclass A: pass", "A"),
        ("display(_, _3, In, Out, __file__)",),
        ("try:\n    x = xrange(3)\nexcept ValueError, e:\n    print e", "x"),
        ("if (x := 1) and [y := n for n in range(2)]: pass", "x, y"),
        ("match 1:\n    case [x, *y] | {1: x, **y}: print(x, y)",),
        ("import asyncio\nawait asyncio.sleep(0)",),
        ("x = " + "1 + " * 5000 + "1", "x"),
        ("x = '\0'", "x"),
        ("- price\n- size", "Columns\n* colour", "--verbose"),
        ("%store -r", "x"),
        ("locals().update(settings := {})", "x"),
        ("vars()['x'] = 1", "x"),
        ("import setup\nsetup.fill(globals())", "x"),
        ("def f():\n    globals()['x'] = 1", "x"),
        ("get_ipython().run_line_magic('run', 'setup.py')", "x"),
        ("get_ipython().run_line_magic('store', '-r x')", "x"),
        ("get_ipython().run_cell_magic('time', '', 'x = 1')", "x"),
        ("import pyforest", "pd"),
        ("# %load answer.py\n\n# Run that line.\n", "x"),
        ("dict(host=XXX, key=YOUR_KEY)",),
    ],
)
def test_sound_notebooks_are_left_alone(cells):
    assert found(None, *cells) == []


def test_a_finding_names_its_place_and_its_fix():
    [finding] = found("order", "y = 1", "\n%matplotlib inline\nprint(x)", "print(x)", "x = 1")
    assert (finding.cell, finding.line, finding.cell_id) == (2, 3, "c2")
    assert finding.fix == "Move cell 4 above this cell."


@pytest.mark.parametrize(
    "cells",
    [("y = x + 1",), ("x = x.dropna()", "x = x.head()"), ("[x for x in []]", "x"), ("print x",)],
)
def test_a_name_that_no_cell_defines(cells):
    [finding] = found(None, *cells, counts=range(2, 2 + len(cells)))
    assert finding.source == "hidden-state"
    assert "no longer in the notebook" in finding.message


@pytest.mark.parametrize(
    "above",
    [
        "print('%(a)s' % locals(), '{a}'.format(**globals()), len(vars()))",
        "if 'a' in globals():\n    del globals()['a']",
        "sizes = [len(name) for name in locals()], globals().get('a')",
        "import timeit\ntimeit.timeit('1', globals=globals())",
        "def f(log):\n    log(locals())",
        "%store x",
        "# from numpy import *",
        "get_ipython().run_line_magic('matplotlib', 'inline')",
    ],
)
def test_what_defines_nothing_hides_nothing(above):
    [finding] = found("hidden-state", above, "print(x)")
    assert "`x`" in finding.message


def test_no_deleted_code_can_have_run_before_the_first_cell():
    [finding] = found("hidden-state", "print(x)", counts=[1])
    assert "has no definition" in finding.message


def test_a_number_that_runs_into_a_word_raises_no_warning(recwarn):
    assert found(None, "y = 1.if True else 2") == []
    assert not recwarn


def test_an_error_on_show_is_not_repeated():
    error = {"output_type": "error", "ename": "NameError", "evalue": "", "traceback": []}
    assert found(None, Cell("", "code", "x", [error], 1)) == []


def test_only_code_cells_define_names():
    assert found("hidden-state", Cell("", "markdown", "x = 1"), "x")


@pytest.mark.parametrize(
    ("source", "left"),
    [
        ("df.dropna()  # opair: ignore[no-effect]\ndf.fillna(0)\nprint(1)", [2]),
        ("df.dropna(\n)  # opair: ignore[stale, no-effect]\ndf.fillna(0)\nprint(1)", [3]),
        ("# opair: ignore[no-effect]\ndf.dropna()\ndf.fillna(0)\nprint(1)", []),
        ("df.dropna()  # opair: ignore[leakage]\nprint(1)", [1]),
    ],
)
def test_a_comment_silences_one_check(source, left):
    assert [finding.line for finding in found("no-effect", source)] == left


@pytest.mark.parametrize("depth", [100, 250, 400, 3000])
def test_deep_code_never_breaks_the_checks(depth):
    cells = ["x" + ".dropna()" * depth + "\ny = 1", "y = x" + " - x" * depth, "x.dropna()\nx"]
    assert found("no-effect", *cells, counts=[1, 2, 3])[-1].cell == 3
