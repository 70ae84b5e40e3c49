"""Taking a run back, on a plain namespace."""

import tracemalloc
from types import SimpleNamespace

import pytest

from ipyopair.kernel import memory
from ipyopair.kernel.reach import reach_of
from ipyopair.kernel.snapshot import Snapshot

IMPORTS = """
import collections, random, sqlite3
import numpy as np, pandas as pd, polars as pl, scipy.sparse, xarray as xr
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
X, y = np.arange(12.0).reshape(6, 2), np.arange(6.0)
"""
FRAME = """v = pd.DataFrame({
    "a": [1.0, None, 3.0], "b": ["x", "y", "z"], "c": pd.Categorical(["p", "q", "p"]),
    "d": pd.array([1, None, 3], "Int64"), "e": pd.date_range("2020", periods=3),
    "f": [[1], [2], []],
})"""
FRAME_STATE = "v.to_csv(), v.dtypes.to_dict(), v.index.name, v.attrs"


def namespace_of(setup):
    namespace = {"__name__": "__main__"}
    exec(IMPORTS + setup, namespace)
    return namespace


def plan(namespace, code):
    shell = SimpleNamespace(user_ns=namespace, user_ns_hidden={})
    return Snapshot(shell, reach_of(code, namespace))


def run(namespace, code):
    snapshot = plan(namespace, code)
    snapshot.take()
    exec(code, namespace)
    snapshot.settle()
    return snapshot


@pytest.mark.parametrize(
    ("setup", "code", "state"),
    [
        (FRAME, "v.dropna(inplace=True)", FRAME_STATE),
        (FRAME, "v['new'] = 1; del v['b']; v.index.name = 'i'; v.attrs['k'] = 1", FRAME_STATE),
        (FRAME, "v.loc[0, list('abcde')] = [9, 'w', 'q', 9, v.e[2]]", FRAME_STATE),
        (FRAME, "v.f[0].append(5); v.columns = list('uvwxyz')", FRAME_STATE),
        ("v = pd.Series([1, 2], name='n')", "v[0] = 5; v.name = 'm'", "v.name, v.tolist()"),
        ("v = pl.DataFrame({'a': [1, 2]})", "v[0, 'a'] = 7; v.extend(v.head(1))", "v.rows()"),
        ("v = pl.Series([2, 1])", "v.sort(in_place=True); v[0] = 9", "v.to_list()"),
        ("base = np.arange(6); v = base[::2]", "v += 1", "base.tolist(), v.base is base"),
        ("v = np.arange(6); view = v[:2]", "v[:] = 0; v.shape = (2, 3)", "view.tolist(), v.shape"),
        ("v = np.ma.masked_array([1, 2], [0, 1])", "v[1] = 5", "v.tolist()"),
        ("v = [[1], {'a': {2}}]; inner = v[0]", "v[0].clear(); v[1]['a'].add(3)", "v, inner"),
        ("v = collections.OrderedDict(a=1, b=2)", "v.move_to_end('a')", "v"),
        ("v = collections.Counter('aab')", "v.update('bc')", "v"),
        ("v = collections.deque([1], 2)", "v.extend([2, 3])", "v"),
        ("v = []; v.append(v)", "v.append(1)", "len(v)"),
        ("v = Ridge()", "v.fit(X, y)", "sorted(vars(v))"),
        ("v = SGDRegressor().partial_fit(X, y)", "v.partial_fit(X, -y)", "v.predict(X)"),
        ("v = RandomForestRegressor(2).fit(X, y)", "v.fit(X, -y)", "v.predict(X)"),
        ("v = make_pipeline(StandardScaler(), Ridge()).fit(X, y)", "v.fit(-X, y)", "v.predict(X)"),
        ("v = xr.Dataset({'t': ('x', y)})", "v['u'] = v.t; v.t[0] = 9", "v.to_dict()"),
        ("v = scipy.sparse.csr_matrix(X)", "v *= 2", "v.toarray()"),
        ("v = np.random.default_rng(0)", "v.random()", "v.bit_generator.state"),
        ("v = random.Random(0)", "v.random()", "v.getstate()"),
        ("class v:\n rate = 1", "v.rate = 2", "v.rate"),
        ("v = []\ndef add(): v.append(1)\nsteps = [lambda: add()]", "steps[0]()", "v"),
        ("v = []\nclass A:\n def go(self): v.append(1)\na = A()", "a.go()", "v"),
        ("v = []; add = v.append", "add(1)", "v"),
        ("v = []", "globals()['v'].append(1)", "v"),
    ],
    ids=lambda text: text[:24],
)
def test_a_change_in_place_is_taken_back_in_place(setup, code, state):
    namespace = namespace_of(setup)
    original, before = namespace["v"], repr(eval(state, namespace))
    snapshot = run(namespace, code)
    assert repr(eval(state, namespace)) != before
    assert snapshot.conflict() == ""
    assert snapshot.restore() == []
    assert namespace["v"] is original
    assert repr(eval(state, namespace)) == before


def test_names_come_back_and_go_away_but_imports_stay():
    namespace = namespace_of("a = b = [1]; gone = 2")
    snapshot = run(namespace, "import json; a.append(2); a = 5; new = 1; del gone")
    assert (snapshot.changed, snapshot.created, snapshot.deleted) == (["a"], ["new"], ["gone"])
    snapshot.restore()
    assert eval("a, a is b, gone, 'new' in dir(), 'json' in dir()", namespace) == (
        ([1], True, 2, False, True)
    )


def test_the_users_later_work_is_left_alone():
    namespace = namespace_of("a, b = [1], [1]")
    snapshot = run(namespace, "a.append(2); b.append(2)")
    exec("a.append(3)", namespace)
    assert snapshot.restore() == ["a (you have changed it since)"]
    assert eval("a, b", namespace) == ([1, 2, 3], [1])

    snapshot = run(namespace, "b = 2")
    exec("b = 3", namespace)
    assert snapshot.conflict() == "you have changed b since"


def test_what_cannot_be_kept_is_named():
    namespace = namespace_of("db = sqlite3.connect(':memory:'); numbers = iter([1, 2])")
    lost = run(namespace, "db.execute('create table t(a)'); next(numbers)").restore()
    assert sorted(name.split()[0] for name in lost) == ["db", "numbers"]


def test_data_out_of_reach_is_not_copied():
    namespace = namespace_of("data = np.ones(5_000_000)\ndef size(x): return x.data.nbytes")
    run(namespace, "pass")  # its imports are not to be counted
    tracemalloc.start()
    run(namespace, "n = size(X)")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < namespace["data"].nbytes / 10


def test_snapshots_stay_within_a_quarter_of_free_memory(monkeypatch):
    monkeypatch.setattr(memory, "free_bytes", lambda: 4_000_000)
    namespace = namespace_of("big = np.ones(200_000); a, b = np.ones(80_000), np.ones(80_000)")
    assert plan(namespace, "big += 1; a += 1").too_large == ["big"]
    first = run(namespace, "big += 1; a += 1")
    second = run(namespace, "b += 1")
    assert second.restore() == []
    assert first.restore() == [
        "big (it was too large to keep)",
        "a (its copy made room for a later one)",
    ]
    assert eval("big[0], a[0], b[0]", namespace) == (2, 2, 1)


def test_a_cgroup_above_the_process_limits_free_memory(tmp_path):
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "self").write_text("0::/job/step\n")
    for folder, limit in (("job", "1000\n"), ("job/step", "max\n")):
        (tmp_path / folder / "memory.max").write_text(limit)
        (tmp_path / folder / "memory.current").write_text("700\n")
        (tmp_path / folder / "memory.stat").write_text("anon 500\ninactive_file 200\n")
    assert list(memory.cgroup_room(tmp_path, tmp_path / "self")) == [500]
