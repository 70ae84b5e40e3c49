"""Frames, series and arrays of any library behind one interface. Columns go by position."""

import re
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

from ipyopair.core.secrets import learn_secrets, names_a_secret
from ipyopair.kernel import kinds
from ipyopair.kernel.kinds import Kind

QUANTILES = {"min": 0.0, "25%": 0.25, "median": 0.5, "75%": 0.75, "max": 1.0}
_PRINTED_ROWS = 30  # at each end of a frame; libraries print no more by default
_COLUMNS_SEARCHED = 200


class Incomparable(Exception):
    """A column holds objects whose own code would have to run to compare them."""


class Table(ABC):
    height: int
    names: Sequence[Any]

    @abstractmethod
    def types(self, count: int) -> list[str]:
        """The types of the first `count` columns."""

    @abstractmethod
    def cells(self, column: int, start: int, stop: int) -> list[Any]: ...

    @abstractmethod
    def nulls(self, column: int, most: int) -> tuple[int, int]:
        """The nulls and the rows looked at, which are about `most` where looking takes time."""

    @abstractmethod
    def statistics(self, column: int) -> dict[str, Any]:
        """Empty for a column that holds neither numbers nor times."""

    @abstractmethod
    def counts(self, column: int, top: int) -> tuple[int, list[tuple[Any, int]]]:
        """How many values are distinct, and the commonest with their counts."""

    @abstractmethod
    def duplicates(self, columns: list[int]) -> int:
        """How many rows repeat an earlier one in these columns."""

    def labels(self, start: int, stop: int) -> list[Any]:
        return list(range(start, stop))


def table_of(value: Any) -> Table | None:
    kind = kinds.kind_of(value)
    if kind is Kind.PANDAS:
        overrides = kinds.base_of(value).__name__ == "Index" and kinds.is_users(type(value))
        return None if overrides else _Pandas(kinds.plain(value))
    if kind is Kind.POLARS:
        return _Polars(kinds.plain(value))
    if kind is Kind.ARROW:
        return _Arrow(value)
    if _is_pandas_array(type(value)):
        return _Pandas(sys.modules["pandas"].Series(value, dtype=value.dtype, copy=False))
    return _NumPy(kinds.plain(value)) if kind is Kind.ARRAY else None


def _is_pandas_array(cls: type) -> bool:
    """What `unique()` and `cut()` give."""
    bases = map(kinds.class_name, cls.__mro__)
    return kinds.package_of(cls) == "pandas" and "pandas.ExtensionArray" in bases


def learn_column_secrets(value: Any) -> None:
    """Remember the credentials in a frame's columns that printing the frame would show."""
    with suppress(Exception):
        if (table := table_of(value)) is None:
            return
        head = min(_PRINTED_ROWS, table.height)
        ends = (0, head), (max(head, table.height - head), table.height)
        if len(table.names) == 1:  # it may be a row, whose labels were the names of columns
            labelled = zip(table.labels(0, head), table.cells(0, 0, head), strict=True)
            learn_secrets({label: cell for label, cell in labelled if type(label) is str})
        for column, name in enumerate(table.names[:_COLUMNS_SEARCHED]):
            if type(name) is str and names_a_secret(name):
                learn_secrets({name: [cell for end in ends for cell in table.cells(column, *end)]})


def _check_comparable(cells: Any) -> None:
    if not kinds.are_all_atoms(set(map(type, cells))):
        raise Incomparable


class _Pandas(Table):
    def __init__(self, value: Any) -> None:
        self._data = value
        self._is_frame = value.ndim == 2
        self.height = len(value)
        self.names = value.columns if self._is_frame else [value.name]

    def _column(self, column: int) -> Any:
        if self._is_frame:
            return self._data.iloc[:, column]
        return self._data if hasattr(type(self._data), "iloc") else self._data.to_series()

    def _comparable(self, column: int) -> Any:
        if (series := self._column(column)).dtype == object:
            _check_comparable(series.to_numpy())
        return series

    def types(self, count: int) -> list[str]:
        dtypes = self._data.dtypes.iloc[:count] if self._is_frame else [self._data.dtype]
        # A sparse type's name holds the value that fills its gaps.
        return [re.sub(r"(?s)^(Sparse\[\w+),.*", r"\1]", str(dtype)) for dtype in dtypes]

    def labels(self, start: int, stop: int) -> list[Any]:
        index = self._data.index if hasattr(type(self._data), "iloc") else range(self.height)
        return list(index[start:stop])

    def cells(self, column: int, start: int, stop: int) -> list[Any]:
        return list(self._column(column).iloc[start:stop])

    def nulls(self, column: int, most: int) -> tuple[int, int]:
        series = self._column(column)
        if hasattr(series.array, "_pa_array"):
            return series.array.__arrow_array__().null_count, self.height
        if type(series.dtype).__module__.startswith("numpy") and series.dtype.kind in "iub":
            return 0, self.height
        if series.dtype.kind == "O" and most < self.height:
            most //= 4  # objects are slow to test
        sample = series.array[:: _step(self.height, most)]
        return int(sample.isna().sum()), len(sample)

    def statistics(self, column: int) -> dict[str, Any]:
        series = self._column(column)
        if series.dtype.kind in "Mm":
            return {"min": series.min(), "max": series.max()}
        if series.dtype == object:
            return _object_statistics(series.dropna().to_numpy())
        if series.dtype.kind not in "iuf":
            return {}
        return _number_statistics(series.dropna().to_numpy("float64"))

    def counts(self, column: int, top: int) -> tuple[int, list[tuple[Any, int]]]:
        counts = self._comparable(column).value_counts(dropna=False)
        return int((counts > 0).sum()), list(counts.iloc[:top].items())

    def duplicates(self, columns: list[int]) -> int:
        chosen = [self._comparable(column).reset_index(drop=True) for column in columns]
        frame = sys.modules["pandas"].DataFrame(dict(enumerate(chosen)), copy=False)
        return int(frame.duplicated().sum())


class _Polars(Table):
    def __init__(self, value: Any) -> None:
        self._frame = value if hasattr(type(value), "columns") else value.to_frame()
        self.height = self._frame.height
        self.names = self._frame.columns

    def _comparable(self, column: int) -> Any:
        if (series := self._frame.to_series(column)).dtype == sys.modules["polars"].Object:
            raise Incomparable
        return series

    def types(self, count: int) -> list[str]:
        columns = map(self._frame.to_series, range(min(count, len(self.names))))
        # An Enum's name lists its categories, which are values.
        return [re.sub(r"(?s)Enum\(.*", "Enum", str(series.dtype)) for series in columns]

    def cells(self, column: int, start: int, stop: int) -> list[Any]:
        return list(self._frame.to_series(column).slice(start, stop - start).to_list())

    def nulls(self, column: int, most: int) -> tuple[int, int]:
        return self._frame.to_series(column).null_count(), self.height

    def statistics(self, column: int) -> dict[str, Any]:
        series = self._frame.to_series(column).alias("value")  # a name may read as a pattern
        if series.dtype.is_temporal():
            return {"min": series.min(), "max": series.max()}
        if not series.dtype.is_numeric():
            return {}
        series = series.cast(float).drop_nans()
        points = {name: series.quantile(share, "linear") for name, share in QUANTILES.items()}
        return {"mean": series.mean(), "std": series.std(), **points}

    def counts(self, column: int, top: int) -> tuple[int, list[tuple[Any, int]]]:
        counts = self._comparable(column).alias("value").value_counts(sort=True)
        return counts.height, counts.head(top).rows()

    def duplicates(self, columns: list[int]) -> int:
        chosen = {f"c{column}": self._comparable(column) for column in columns}
        return int(self.height - type(self._frame)(chosen).n_unique())


class _Arrow(Table):
    def __init__(self, value: Any) -> None:
        self._pyarrow = sys.modules["pyarrow"]
        self._table = value if hasattr(type(value), "schema") else self._pyarrow.table({"": value})
        self.height = self._table.num_rows
        self.names = self._table.schema.names

    def types(self, count: int) -> list[str]:
        return [str(self._table.field(at).type) for at in range(min(count, len(self.names)))]

    def cells(self, column: int, start: int, stop: int) -> list[Any]:
        return list(self._table.column(column).slice(start, stop - start).to_pylist())

    def nulls(self, column: int, most: int) -> tuple[int, int]:
        return self._table.column(column).null_count, self.height

    def statistics(self, column: int) -> dict[str, Any]:
        compute, types = import_module("pyarrow.compute"), self._pyarrow.types
        data = self._table.column(column)
        if types.is_timestamp(data.type) or types.is_date(data.type):
            return dict(compute.min_max(data).as_py())
        if not (types.is_integer(data.type) or types.is_floating(data.type)):
            return {}
        data = data.filter(compute.invert(compute.is_nan(data)))
        points = compute.quantile(data, list(QUANTILES.values())).to_pylist()
        spread = {"mean": compute.mean(data).as_py(), "std": compute.stddev(data, ddof=1).as_py()}
        return spread | dict(zip(QUANTILES, points, strict=True))

    def counts(self, column: int, top: int) -> tuple[int, list[tuple[Any, int]]]:
        counts = self._table.column(column).value_counts()
        commonest = counts.sort("descending", by="counts").slice(0, top).to_pylist()
        return len(counts), [(row["values"], row["counts"]) for row in commonest]

    def duplicates(self, columns: list[int]) -> int:
        chosen = self._pyarrow.table({str(at): self._table.column(at) for at in columns})
        return int(self.height - chosen.group_by(chosen.column_names).aggregate([]).num_rows)


class _NumPy(Table):
    """A matrix by its columns, records by their fields, and any other array as one flat column."""

    def __init__(self, array: Any) -> None:
        self._numpy = sys.modules["numpy"]
        self._array = array = array.A if type(array) is self._numpy.matrix else array
        self._fields = array.dtype.names
        self._is_matrix = array.ndim == 2 and not self._fields
        self.height = len(array) if self._is_matrix else array.size
        self.names = self._fields or (range(array.shape[1]) if self._is_matrix else [""])

    def _column(self, column: int, rows: slice = slice(None)) -> Any:
        if self._is_matrix:
            return self._array[rows, column]
        array = self._array[self._fields[column]] if self._fields else self._array
        return array.reshape(-1)[rows] if array.flags.c_contiguous else array.flat[rows]

    def _comparable(self, column: int) -> list[Any]:
        cells = self._column(column).tolist()
        _check_comparable(cells)
        return [cell if cell == cell else None for cell in cells]  # NaNs are all alike here

    def types(self, count: int) -> list[str]:
        dtype = self._array.dtype
        return [str(dtype[name] if self._fields else dtype) for name in self.names[:count]]

    def cells(self, column: int, start: int, stop: int) -> list[Any]:
        return list(self._column(column, slice(start, stop)))

    def nulls(self, column: int, most: int) -> tuple[int, int]:
        sample = self._column(column, slice(None, None, _step(self.height, most)))
        if sample.dtype == object:
            gaps = (cell is None or (type(cell) is float and cell != cell) for cell in sample)
            return sum(gaps), len(sample)
        missing = self._numpy.isnan(sample) if sample.dtype.kind in "fcMm" else False
        masked = getattr(sample, "mask", False)
        return int(self._numpy.count_nonzero(missing | masked)), len(sample)

    def statistics(self, column: int) -> dict[str, Any]:
        data = self._column(column)
        if data.dtype.kind in "Mm":
            times = data[~self._numpy.isnat(data)]
            return {"min": times.min(), "max": times.max()} if len(times) else {}
        if data.dtype.kind not in "iuf":
            return {}
        numbers = self._numpy.ma.compressed(data).astype("float64")
        return _number_statistics(numbers[~self._numpy.isnan(numbers)])

    def counts(self, column: int, top: int) -> tuple[int, list[tuple[Any, int]]]:
        if (data := self._column(column)).dtype == object:
            counter = Counter(self._comparable(column))
            return len(counter), counter.most_common(top)
        values, counts = self._numpy.unique(data, return_counts=True)
        commonest = (-counts).argsort(kind="stable")[:top]
        return len(values), list(zip(values[commonest], counts[commonest], strict=True))

    def duplicates(self, columns: list[int]) -> int:
        return self.height - len(set(zip(*map(self._comparable, columns), strict=True)))


def _step(height: int, most: int) -> int:
    """An odd stride, which does not fall in with alternating rows, for about `most` rows."""
    return -(-height // max(most, 1)) | 1


def _object_statistics(cells: Any) -> dict[str, Any]:
    """Database drivers give amounts as `Decimal` and days as `date`."""
    classes = set(map(kinds.class_name, set(map(type, cells))))
    if classes == {"datetime.date"}:
        return {"min": min(cells), "max": max(cells)}
    if classes <= {"decimal.Decimal", "builtins.int", "builtins.float"}:
        return _number_statistics(cells.astype("float64"))
    return {}


def _number_statistics(numbers: Any) -> dict[str, Any]:
    if not len(numbers):
        return {}
    numpy = sys.modules["numpy"]
    with numpy.errstate(all="ignore"):
        points = numpy.quantile(numbers, list(QUANTILES.values())).tolist()
        points[0], points[-1] = float(numbers.min()), float(numbers.max())  # exact with infinities
        spread = {"std": float(numbers.std(ddof=1))} if len(numbers) > 1 else {}
        return {
            "mean": float(numbers.mean()),
            **spread,
            **dict(zip(QUANTILES, points, strict=True)),
        }
