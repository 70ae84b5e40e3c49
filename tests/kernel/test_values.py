"""Summaries, answers and fingerprints of values, which need no kernel."""

import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xarray as xr
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ipyopair.core.errors import OpairError
from ipyopair.kernel.fingerprint import fingerprint
from ipyopair.kernel.lookup import look_up
from ipyopair.kernel.parts import parts_of, save, size_of
from ipyopair.kernel.questions import answer, glance
from ipyopair.kernel.summaries import summary
from ipyopair.kernel.tables import learn_column_secrets
from tests.support.tripwires import strange_values, tripped

QUESTIONS = ("overview", "rows", "statistics", "value_counts", "nulls", "duplicates")
DATA = {"city": ["Oslo", "Rome", "Oslo", None], "price": [1.0, 3.0, 1.0, None]}
X, Y = np.arange(6.0).reshape(3, 2), [1, 2, 3]


def ask(value, question="overview", columns=(), start=0, count=10):
    return answer("v", value, question, columns, start, count).text


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (pd.DataFrame({"a": [1], "b c": [0.5]}), "shape (1, 2); columns: a int64, 'b c' float64"),
        (pd.DataFrame({"a": [1], "b": [2]}).set_index("a"), "Index (a); columns: b int64"),
        (pd.Series([1.0], name="age"), "pandas.Series, shape (1,), float64, named 'age'"),
        (pl.DataFrame(DATA), "polars.DataFrame, shape (4, 2); columns: city String, price Float64"),
        (pa.table(DATA), "pyarrow.Table, shape (4, 2); columns: city string, price double"),
        (X, "numpy.ndarray, shape (3, 2), float64"),
        (
            xr.Dataset({"t": (("x", "y"), X)}),
            "(x: 3, y: 2); coordinates: none; variables: t (x, y)",
        ),
        (xr.DataArray(X, dims=("x", "y")).chunk(), "float64 (not loaded)"),
        (scipy.sparse.eye(4).tocsr(), "shape (4, 4), float64, 4 stored"),
        (Ridge(alpha=3), "sklearn.Ridge, not fitted; set: {'alpha': 3}"),
        (Ridge().fit(X, Y), "fitted on 2 features"),
        (make_pipeline(StandardScaler(), Ridge()).fit(X, Y), "Pipeline, fitted; steps: standards"),
        (list(range(100)), "list of 100 items = [0, 1, 2, 3, 4, 5, … 94 more]"),
        (10**5000, "<int of 16,610 bits>"),
        (0.1 + 0.2, "float = 0.30000000000000004"),
        (lambda a, *rest: 1, "function(a, *rest)"),
        (pl.LazyFrame(DATA), "lazy"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_summaries(value, expected):
    assert expected in summary("v", value).text


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_each_library_gives_the_same_answers(make):
    frame = make(DATA)
    assert "1 | 'Rome' | 3.0" in ask(frame, "rows", start=-3, count=1)
    assert "Nulls: city 1, price 1" in ask(frame, "nulls")
    assert "price: mean 1.666666667, std 1.154700538, min 1.0, 25% 1.0, median 1.0, 75% 2.0" in ask(
        frame
    )
    assert "city (3 distinct): 'Oslo' ×2" in ask(frame, "value_counts", ["city"])
    assert "1 row the same as an earlier one in all columns" in ask(frame, "duplicates")
    with pytest.raises(OpairError, match="Did you mean price"):
        ask(frame, "rows", ["prize"])


@pytest.mark.parametrize(
    "value",
    [
        pd.DataFrame(),
        pd.DataFrame(DATA).iloc[:0],
        pd.DataFrame([[1, 2], [1, 2]], columns=["a", "a"], index=[7, 7]),
        pd.DataFrame(X, columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 2)])),
        pd.DataFrame(DATA).convert_dtypes().astype({"city": "category"}),
        pd.DataFrame({"t": pd.date_range("2020", periods=2, tz="UTC"), "l": [[1], [2]]}),
        pd.DataFrame({"x": [np.inf, 1.0], "c": [1j, 2j], "p": pd.period_range("2020", periods=2)}),
        pd.MultiIndex.from_tuples([("a", 1)]),
        pd.Index(["a", None]),
        pl.DataFrame({"l": [[1], [2]], "s": [{"a": 1}, None], "n": [None, None]}),
        pl.DataFrame(DATA).clear(),
        pl.Series(["a"], dtype=pl.Categorical),
        pa.table({"l": [[1], [2]], "d": pa.array(["a", "b"]).dictionary_encode()}),
        pa.record_batch(DATA),
        pa.array([1, None]),
        np.array(3.0),
        np.zeros((0, 3)),
        np.zeros((2, 3, 4)).T,
        np.ma.masked_array([1, 2], [True, False]),
        np.array([(1, "a")], dtype=[("n", int), ("s", "U1")]),
        np.array(["2020-01-01", "NaT"], "datetime64[D]"),
        xr.DataArray(X),
        scipy.sparse.csr_matrix(X).todense(),
        pd.cut([1, 2, 3], 2),
        pl.DataFrame({"^a.*$": [1, 2], "*": [1, 1]}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_awkward_tables_answer_every_question(value):
    for question in QUESTIONS:
        assert ask(value, question).startswith("v: ")
    assert fingerprint(value)


def test_columns_that_share_a_name_are_all_answered_for():
    frame = pd.DataFrame([[1, None], [None, 5], [None, 6]], columns=["a", "a"])
    assert "Nulls: a 2, a 1" in ask(frame, "nulls", ["a"])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (pd.Series(["x", "y", "x"], dtype="string").unique(), "shape (2,), string"),
        (pd.array([1, 3, None]), "mean 2.0"),
        (pd.Series([Decimal("1.5"), None, Decimal("2.5")]), "mean 2.0"),
        (pd.Series([date(2021, 1, 1), date(2020, 1, 1), None]), "min 2020-01-01, max 2021"),
        (np.array(["2020-01-01", "NaT"], "datetime64[D]"), "min 2020-01-01, max 2020"),
    ],
)
def test_less_usual_columns_are_described(value, expected):
    assert expected in ask(value)


def test_a_wide_frame_is_hashed_by_its_whole_content():
    frame = pd.DataFrame(np.zeros((3, 300))).astype({5: int, 6: object, 7: "category"})
    in_pieces = pd.concat([frame.iloc[:, :150], frame.iloc[:, 150:]], axis=1)
    in_pieces.columns = frame.columns
    assert fingerprint(frame) and fingerprint(in_pieces) == fingerprint(frame)
    for column in (0, 5, 6, 299):
        changed = frame.copy()
        changed.iloc[2, column] = 1
        assert fingerprint(changed) != fingerprint(frame)


def test_no_code_of_the_values_runs_and_nothing_lazy_is_computed():
    for name, value in strange_values().items():
        assert summary(name, value).text.startswith(name)
        glance(name, value)
        learn_column_secrets(value)
        fingerprint(value)
        for part in parts_of(value, never=None):
            size_of(part)
            save(part)
        for question in QUESTIONS:
            with suppress(OpairError):
                ask(value, question)
        for path in ("v.area", "v[0]", "v['a']", "v.shape"):
            with suppress(OpairError):
                look_up(path, {"v": value})
        assert tripped == [], name
    assert "Nulls: a 1" in glance("v", strange_values()["odd_frame"]).text


def test_a_sampled_null_count_says_so_and_the_tool_counts_all():
    frame = pd.DataFrame({"a": np.tile([1.0, np.nan], 500_000)})
    assert "a 100,000 in a sample of 200,000 rows" in glance("v", frame).text
    assert "a 500,000" in ask(frame, "nulls")


def test_credentials_are_hidden_by_their_names():
    frame = pd.DataFrame({"user": ["ann"], "password": ["abc"], "key": ["customer_id"]})
    assert "'ann' | [secret hidden] | 'customer_id'" in ask(frame)
    assert "abc" not in ask(frame) + ask(frame["password"]) + ask({"db": {"password": "abc"}})


@pytest.mark.parametrize(
    "value",
    [
        pd.DataFrame({"a": ["MARK"]}, index=["MARK"]),
        pd.Series([1], name="MARK"),
        pl.DataFrame({"a": ["MARK"]}, schema={"a": pl.Enum(["MARK"])}),
        xr.DataArray(["MARK"], coords={"x": ["MARK"]}),
        {"MARK": "MARK"},
        "MARK" * 100,
        Ridge(solver="MARK"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_form_without_values_holds_none(value):
    for text in (glance("v", value), answer("v", value, "overview", (), 0, 10)):
        assert "MARK" in text.text
        assert "MARK" not in text.without_values


def test_a_name_is_looked_up_and_never_evaluated():
    counts = defaultdict(int)
    names = {"s": {"train": [pd.DataFrame(DATA)]}, "m": Ridge().fit(X, Y), "c": counts, "sys": sys}
    assert look_up("s['train'][-1].price", names)[2].sum() == 5
    assert look_up("m.coef_", names)[2].shape == (2,)
    for path in ("s.clear()", "c['x']", "sys.modules", "m.__class__", "s[len(s)]", "1+1", "", "no"):
        with pytest.raises(OpairError):
            look_up(path, names)
    assert names["s"]
    assert not counts


VALUES = """
import dataclasses, datetime, pathlib, re
import numpy as np, pandas as pd, polars as pl, pyarrow as pa, scipy.sparse, xarray as xr
from sklearn.ensemble import RandomForestRegressor
from ipyopair.kernel.fingerprint import fingerprint

@dataclasses.dataclass
class Settings:
    rate: float

def values(n):
    data = {"a": [1.5, None, n], "b": ["x", None, "y"]}
    numbers = np.arange(12.0).reshape(4, 3) * n
    return [
        n, {"x", "y", str(n)}, {"a": [n]}, numbers, numbers.T[::2], pd.DataFrame(data),
        pd.DataFrame(data).convert_dtypes(), pd.Series([str(n)], dtype="category"),
        pd.DataFrame({"a": [1]}, index=[n]), pl.DataFrame(data), pa.table(data),
        pl.Series([str(n)], dtype=pl.Categorical), xr.DataArray(numbers),
        scipy.sparse.csr_matrix(numbers), Settings(n), eval(f"lambda x: x + {n}"),
        RandomForestRegressor(2, random_state=0).fit(numbers, numbers[:, 0]),
        datetime.date(2020, 1, n), pathlib.Path(str(n)), np.random.default_rng(n),
        re.compile(str(n)), [{"a": [(1, {"b": n})]}],
    ]
for n in (1, 2):
    print(*map(fingerprint, values(n)))
"""


def test_fingerprints_follow_the_content_across_restarts(monkeypatch):
    def run(seed):
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        lines = subprocess.check_output([sys.executable, "-c", VALUES], text=True).splitlines()
        return [line.split() for line in lines]

    ones, twos = run("1")
    assert [ones, twos] == run("2")
    assert "None" not in ones
    assert len({*ones, *twos}) == 2 * len(ones)


def test_one_changed_value_among_millions_changes_the_fingerprint():
    frame = pd.DataFrame({"a": np.zeros(2_000_000)})
    before = fingerprint(frame)
    frame.loc[1_234_567, "a"] = 1
    assert fingerprint(frame) != before


def test_no_value_gets_out_as_a_type_or_a_suggestion():
    sparse = pd.DataFrame({"a": pd.arrays.SparseArray([1], fill_value=918273)})
    assert "918273" not in summary("sparse", sparse).text
    with pytest.raises(OpairError, match=r"no column 'MARK'\.\n"):
        answer("row", pd.Series([1], name="MARKER"), "rows", ["MARK"], 0, 1)


def test_shared_and_circular_lists_are_hashed_once():
    shared, circular = [1], []
    for _ in range(10):
        shared = [shared] * 100
    circular.append(circular)
    assert fingerprint(shared) and fingerprint(circular)


def test_what_cannot_be_read_has_no_fingerprint():
    values = strange_values()
    unreadable = [values[name] for name in ("stream", "delayed", "plan", "relation")]
    unreadable += [[values["plan"]], sys.stdout, xr.DataArray(X).chunk()]
    assert [fingerprint(value) for value in unreadable] == [None] * len(unreadable)
