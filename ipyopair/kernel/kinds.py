"""Telling what a value is from its class alone, so that none of its own code runs.

`isinstance` will not do: it asks the value for `__class__`, which proxies answer by loading.
No data library is imported here. A value of its type proves that the user has done so.
"""

import os
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from typing import Any, cast

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})


class Kind(Enum):
    ATOM = auto()  # an immutable value of a known class, whose `repr` is safe
    SEQUENCE = auto()
    SET = auto()
    DICT = auto()
    ARRAY = auto()
    PANDAS = auto()
    POLARS = auto()
    ARROW = auto()
    XARRAY = auto()
    TENSOR = auto()
    NETWORK = auto()
    ESTIMATOR = auto()
    SPARSE = auto()
    FUNCTION = auto()
    CLASS = auto()
    MODULE = auto()
    LAZY = auto()
    OTHER = auto()


# By package and class name. A subclass is of the kind of its nearest base that is listed.
_BASES = {
    Kind.SEQUENCE: "builtins.list builtins.tuple collections.deque",
    Kind.SET: "builtins.set builtins.frozenset",
    Kind.DICT: "builtins.dict builtins.frozendict",
    Kind.ARRAY: "numpy.ndarray",
    Kind.PANDAS: "pandas.DataFrame pandas.Series pandas.Index",
    Kind.POLARS: "polars.DataFrame polars.Series",
    Kind.ARROW: "pyarrow.Table pyarrow.RecordBatch pyarrow.Array pyarrow.ChunkedArray",
    Kind.XARRAY: "xarray.Dataset xarray.DataArray",
    Kind.TENSOR: "torch.Tensor",
    Kind.NETWORK: "torch.Module",
    Kind.ESTIMATOR: "sklearn.BaseEstimator",
    Kind.SPARSE: "scipy._spbase scipy.spmatrix",
    Kind.FUNCTION: "builtins.function",
    Kind.CLASS: "builtins.type",
    Kind.MODULE: "builtins.module",
    Kind.LAZY: "polars.LazyFrame pyarrow.Dataset pyarrow.RecordBatchReader pyarrow.Scanner",
}
_KIND_OF_BASE = {name: kind for kind, names in _BASES.items() for name in names.split()}
_SIMPLE_CLASSES = frozenset(
    {"builtins.range", "decimal.Decimal", "fractions.Fraction", "uuid.UUID"}
    | {"datetime.date", "datetime.datetime", "datetime.time", "datetime.timedelta"}
    | {"pathlib.PosixPath", "pathlib.WindowsPath", "pathlib.PurePosixPath"}
    | {"pandas.Timestamp", "pandas.Timedelta", "pandas.Period", "pandas.Interval"}
    | {"pandas.NAType", "pandas.NaTType"}
)
_LAZY_PACKAGES = frozenset(
    {"dask", "dask_expr", "distributed", "duckdb", "_duckdb", "ibis", "modin", "pyspark", "ray"}
    | {"snowflake", "vaex"}
)
# Their objects are plain data, so what such an object holds is all that there is to it.
_DATA_PACKAGES = frozenset(
    {"numpy", "pandas", "scipy", "sklearn", "xarray", "torch", "statsmodels", "imblearn"}
    | {"xgboost", "lightgbm", "catboost", "networkx", "shapely", "pytz", "dateutil", "zoneinfo"}
    | {"argparse", "array", "collections", "datetime", "functools", "random", "re", "types"}
)
_LIBRARY_FOLDER = os.path.dirname(os.__file__)


def _once_per_class[T](function: Callable[[type], T]) -> Callable[[type], T]:
    return lru_cache(maxsize=1024)(function)


def package_of(cls: Any) -> str:
    """The top-level package that defines a class or a function."""
    module = cls.__module__
    return module.partition(".")[0] if type(module) is str else ""


def class_name(cls: type) -> str:
    """A name like "pandas.DataFrame", which stays the same when a library moves the class."""
    return f"{package_of(cls)}.{cls.__name__}"


@_once_per_class
def _classify(cls: type) -> tuple[Kind, Any]:
    names = {class_name(base): base for base in cls.__mro__}
    numpy_scalar = package_of(cls) == "numpy" and "numpy.generic" in names
    if cls in ATOMS or class_name(cls) in _SIMPLE_CLASSES:
        return Kind.ATOM, cls
    if numpy_scalar and "numpy.void" not in names:
        return Kind.ATOM, cls
    for name, base in names.items():
        if package_of(base) in _LAZY_PACKAGES:
            return Kind.LAZY, base
        if name in _KIND_OF_BASE:
            return _KIND_OF_BASE[name], base
    is_iterator = any("__next__" in vars(base) or "__anext__" in vars(base) for base in cls.__mro__)
    return Kind.LAZY if is_iterator else Kind.OTHER, cls


def kind_of(value: object) -> Kind:
    return _classify(type(value))[0]


def are_all_atoms(classes: Iterable[type]) -> bool:
    return all(_classify(cls)[0] is Kind.ATOM for cls in classes)


def base_of(value: object) -> Any:
    """The listed class that the value's class derives from, whose methods are safe to call."""
    return _classify(type(value))[1]


def plain(value: Any) -> Any:
    """An array or a frame as its library's own class, sharing its data, without any overrides."""
    kind, base = _classify(type(value))
    if package_of(type(value)) == package_of(base):
        return value
    if kind is Kind.ARRAY:
        return base.view(value, base)
    if kind is Kind.PANDAS and base.__name__ != "Index":
        data = attributes(value)
        view = base._from_mgr(data["_mgr"], data["_mgr"].axes)
        if base.__name__ == "Series":
            view.name = data.get("_name")
        return view
    if kind in (Kind.POLARS, Kind.XARRAY):
        view = object.__new__(base)
        for name, held in attributes(value).items():
            with suppress(AttributeError):  # the subclass has slots of its own
                object.__setattr__(view, name, held)
        return view
    if kind is Kind.TENSOR:
        with sys.modules["torch"]._C.DisableTorchFunctionSubclass():
            return base.as_subclass(value, base)
    return value


def items_of(container: Any) -> Iterable[Any]:
    """The items of a sequence or a set, or the values of a dict."""
    base = base_of(container)
    items = base.values(container) if base in (dict, frozendict) else base.__iter__(container)
    return cast(Iterable[Any], items)


def attributes(value: object) -> dict[str, Any]:
    """What is stored on the instance, in its `__dict__` or in slots. No property runs."""
    found = dict(instance_dict(value) or {})
    for name, slot in slots_of(type(value)).items():
        with suppress(AttributeError):
            found[name] = slot.__get__(value)
    return found


def instance_dict(value: object) -> dict[str, Any] | None:
    for base in type(value).__mro__:
        getter = vars(base).get("__dict__")
        if type(getter) in (types.GetSetDescriptorType, types.MemberDescriptorType):
            held = getter.__get__(value)  # type: ignore[union-attr]
            return held if type(held) is dict else None
    return None


@_once_per_class
def slots_of(cls: type) -> dict[str, Any]:
    return {
        name: member
        for base in reversed(cls.__mro__)
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if type(member) is types.MemberDescriptorType
    }


def is_users(defined: Any) -> bool:
    """Whether a class or a function comes from the notebook or the user's own modules."""
    name = defined.__module__
    if name == "__main__":
        return True
    module = sys.modules.get(name) if type(name) is str else None
    file = (instance_dict(module) or {}).get("__file__")
    installed = type(file) is not str or file.startswith(_LIBRARY_FOLDER) or "-packages" in file
    return not installed and package_of(defined) != "ipyopair"


def is_library_data(cls: type) -> bool:
    return package_of(cls) in _DATA_PACKAGES


@_once_per_class
def is_users_data(cls: type) -> bool:
    """Whether a class is the user's own, and derives from nothing that hides some state."""
    harmless = ("builtins.object", "abc.ABC", "typing.Generic", "pydantic.BaseModel")
    return is_users(cls) and all(
        is_users(base)
        or is_library_data(base)
        or class_name(base) in harmless
        or class_name(base) in _KIND_OF_BASE
        for base in cls.__mro__
    )


def is_imported(value: object) -> bool:
    """Whether this is a module, or a library's function or class, rather than data."""
    kind = kind_of(value)
    if type(value) is types.LazyImportType:
        return True
    if kind in (Kind.FUNCTION, Kind.CLASS):
        return not is_users(value)
    if kind is Kind.OTHER and not is_users(type(value)):
        name = type(value).__name__
        return package_of(type(value)) == "typing" or "function" in name.lower() or name == "ufunc"
    return kind is Kind.MODULE


def user_variables(shell: Any, *, private: bool = False) -> dict[str, Any]:
    """The user's variables, in the order they were made, without IPython's own."""
    hidden: Mapping[str, Any] = shell.user_ns_hidden
    return {
        name: value
        for name, value in list(shell.user_ns.items())
        if type(name) is str
        and not name.startswith(("__", "_exit_code") if private else "_")
        and type(type(value)).__hash__ is not None  # else its class cannot even be looked up
        and not (name in hidden and hidden[name] is value)
    }


def data_variables(shell: Any) -> dict[str, Any]:
    """The user's variables without what was only imported."""
    return {name: value for name, value in user_variables(shell).items() if not is_imported(value)}
