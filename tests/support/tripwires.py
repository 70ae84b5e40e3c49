"""Values that note in `tripped` when their own code runs, or when something lazy is computed."""

import dask
import duckdb
import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator

tripped = []
_METHODS = "repr str len eq iter getitem getattr bool array dir format sizeof reduce_ex getstate"


def _wire(name):
    def method(*arguments, **options):
        tripped.append(name)
        raise RuntimeError(name)

    return method


def wired(base=object):
    """A subclass whose every hook is a tripwire."""
    members = {f"__{name}__": _wire(name) for name in _METHODS.split()}
    members |= {name: property(_wire(name)) for name in ("shape", "dtypes", "size", "area")}
    members |= {name: _wire(name) for name in ("items", "keys", "head", "get_params")}
    return type("Wired", (base,), members | {"__hash__": object.__hash__, "__module__": "__main__"})


def _counting():
    tripped.append("generator")
    yield 1


def strange_values():
    odd = wired()()
    cells = np.empty(2, object)
    cells[0] = cells[1] = odd
    frame, series = pd.DataFrame({"a": [1.0, None]}), pd.Series([1.0, None])
    polars_frame = pl.DataFrame({"a": [1, None]})
    for value in (frame, series, polars_frame):
        object.__setattr__(value, "__class__", wired(type(value)))
    values = {
        "odd": odd,
        "odd_list": wired(list)([odd]),
        "odd_dict": wired(dict)(a=odd),
        "odd_text": wired(str)("text"),
        "odd_array": np.arange(3.0).view(wired(np.ndarray)),
        "odd_frame": frame,
        "odd_series": series,
        "odd_polars": polars_frame,
        "odd_model": wired(BaseEstimator)(),
        "holder": {"a": [odd], odd: {odd}},
        "cells": cells,
        "boxed": pd.DataFrame({"a": cells, "b": [1, 2]}),
        "stream": _counting(),
        "delayed": dask.delayed(_wire("dask"))(),
        "plan": pl.LazyFrame({"a": [1]}).map_batches(_wire("polars")),
        "relation": duckdb.sql("select error('computed')"),
    }
    tripped.clear()
    return values
