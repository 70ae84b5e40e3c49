"""What a model is told about a variable. Names, types and shapes are shared; the rest is values."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from typing import Any

from ipyopair.core.messages import Text
from ipyopair.core.text import plural
from ipyopair.kernel import kinds
from ipyopair.kernel.kinds import Kind
from ipyopair.kernel.preview import entries, label, listed, preview, shape_of
from ipyopair.kernel.tables import table_of

_NAMES = 12


def summary(name: str, value: object, columns: int = 60) -> Text:
    """One line, which names at most `columns` columns."""
    kind = kinds.kind_of(value)
    try:
        facts, data = _DESCRIBERS.get(kind, _other)(value, name, columns)
    except Exception:  # a half-built object, or a library version that differs
        facts, data = "", ""
    line = f"{name}: {type_name(value)}{facts}"
    return Text(line + data, line if data else None)


def type_name(value: object) -> str:
    cls = type(value)
    return (
        cls.__name__ if kinds.package_of(cls) in ("builtins", "__main__") else kinds.class_name(cls)
    )


def _atom(value: Any, name: str, columns: int) -> tuple[str, str]:
    if value is None:
        return "", ""
    shown = preview(value, name, width=100)
    is_cut = type(value) in (str, bytes) and shown.endswith("…")
    return f" of length {len(value):,}" if is_cut else "", f" = {shown}"


def _container(value: Any, name: str, columns: int) -> tuple[str, str]:
    return (
        f" of {plural(shape_of(value)[0], 'item')}",
        f" = {preview(value, name, width=30, depth=1)}",
    )


def _array(value: Any, name: str, columns: int) -> tuple[str, str]:
    return f", shape {shape_of(value)}, {kinds.plain(value).dtype}", ""


def _table(value: Any, name: str, columns: int) -> tuple[str, str]:
    table = table_of(value)
    if table is None:
        return "", ""
    shape, types = shape_of(value), table.types(columns)
    if len(shape) == 1:  # the name of a series may be a row's label, and so a value
        called = preview(table.names[0])
        named = "" if called in ("None", "''") else f", named {called}"
        return f", shape {shape}, {types[0]}", named
    typed = (f"{label(column)} {dtype}" for column, dtype in zip(table.names, types, strict=False))
    return f", shape {shape}{_index(value)}; columns: {listed(typed, shape[1], columns)}", ""


def _index(frame: Any) -> str:
    if kinds.kind_of(frame) is not Kind.PANDAS:
        return ""
    index = kinds.plain(frame).index
    names = ", ".join(label(name) for name in index.names if name is not None)
    if type(index).__name__ == "RangeIndex" and not names:
        return ""
    return f", {type(index).__name__} ({names or index.dtype})"


def _xarray(value: Any, name: str, columns: int) -> tuple[str, str]:
    value = kinds.plain(value)
    sizes = ", ".join(f"{label(dimension)}: {size}" for dimension, size in value.sizes.items())
    coordinates = listed(map(label, value.coords), len(value.coords), _NAMES) or "none"
    about = f", dimensions ({sizes}); coordinates: {coordinates}"
    if kinds.base_of(value).__name__ == "DataArray":
        return f"{about}; {_xarray_type(value.variable)}", ""
    held = (
        f"{label(key)} ({', '.join(map(label, variable.dims))}) {_xarray_type(variable)}"
        for key in value.data_vars
        for variable in [value.variables[key]]
    )
    return f"{about}; variables: {listed(held, len(value.data_vars), columns)}", ""


def _xarray_type(variable: Any) -> str:
    return f"{variable.dtype}{'' if variable._in_memory else ' (not loaded)'}"


def _tensor(value: Any, name: str, columns: int) -> tuple[str, str]:
    tensor = kinds.plain(value)
    tracked = ", requires grad" if tensor.requires_grad else ""
    return f", shape {tuple(tensor.shape)}, {tensor.dtype}, on {tensor.device}{tracked}", ""


def _network(value: Any, name: str, columns: int) -> tuple[str, str]:
    own = kinds.attributes(value)
    modules, weights = [own], dict[int, Any]()
    for module in modules:
        weights |= {id(each): each for each in module["_parameters"].values() if each is not None}
        modules += [
            kinds.attributes(each) for each in module["_modules"].values() if each is not None
        ]
    count = sum(kinds.plain(each).numel() for each in weights.values())
    layers = (f"{key} {type(layer).__name__}" for key, layer in own["_modules"].items())
    facts = f", a torch module with {plural(count, 'parameter')}"
    facts += f", in {'training' if own['training'] else 'eval'} mode"
    return f"{facts}; layers: {listed(layers, len(own['_modules']), _NAMES) or 'none'}", ""


def _estimator(value: Any, name: str, columns: int) -> tuple[str, str]:
    own = kinds.attributes(value)
    steps = own.get("steps") or own.get("transformers")
    steps = [step for step in steps if type(step) is tuple] if type(steps) is list else []
    facts = ", fitted" if _is_fitted(steps[-1][1] if "steps" in own else value) else ", not fitted"
    if type(features := own.get("n_features_in_")) is int:
        facts += f" on {plural(features, 'feature')}"
    if steps:
        named = (f"{label(step[0])} {type(step[1]).__name__}" for step in steps)
        return f"{facts}; steps: {listed(named, len(steps), _NAMES)}", ""
    settings = _settings(value, own)
    return facts, f"; set: {{{entries(settings, _NAMES)}}}" if settings else ""


def _is_fitted(estimator: object) -> bool:
    return any(key.endswith("_") and key[0] != "_" for key in kinds.attributes(estimator))


def _settings(estimator: object, own: dict[str, Any]) -> dict[str, Any]:
    """The parameters that differ from their defaults."""
    signature = inspect.signature(type(estimator).__init__, annotation_format=Format.STRING)
    return {
        key: own[key]
        for key, parameter in signature.parameters.items()
        if key in own and preview(own[key]) != preview(parameter.default)
    }


def _sparse(value: Any, name: str, columns: int) -> tuple[str, str]:
    if kinds.package_of(type(value)) != "scipy":
        return "", ""
    return f", shape {value.shape}, {value.dtype}, {value.nnz:,} stored", ""


def _function(value: Any, name: str, columns: int) -> tuple[str, str]:
    arguments = inspect.getargs(value.__code__)
    extras = [
        star + key for star, key in (("*", arguments.varargs), ("**", arguments.varkw)) if key
    ]
    return f"({', '.join([*arguments.args, *extras])})", ""


def _class(value: Any, name: str, columns: int) -> tuple[str, str]:
    members = [key for key in vars(value) if not key.startswith("_")]
    return f" (a class); members: {listed(members, len(members), _NAMES) or 'none'}", ""


def _lazy(value: Any, name: str, columns: int) -> tuple[str, str]:
    return ", lazy: not computed or consumed", ""


def _other(value: Any, name: str, columns: int) -> tuple[str, str]:
    if not (shown := preview(value, name)).startswith("<"):  # a kind of string, or an enum's member
        return "", f" = {shown}"
    if table := table_of(value):
        return f", shape ({table.height},), {table.types(1)[0]}", ""
    held = list(public_attributes(value))
    return f"; attributes: {listed(held, len(held), _NAMES)}" if held else "", ""


def public_attributes(value: object) -> dict[str, Any]:
    """What a plain object stores. A client's or a connection's insides are not looked at."""
    cls = type(value)
    if not (kinds.is_users(cls) or kinds.is_library_data(cls)):
        return {}
    held = kinds.attributes(value).items()
    return {key: each for key, each in held if type(key) is str and not key.startswith("_")}


# Each gives what may always be shared, and then what counts as values.
_DESCRIBERS: dict[Kind, Callable[[Any, str, int], tuple[str, str]]] = {
    Kind.ATOM: _atom,
    **dict.fromkeys((Kind.SEQUENCE, Kind.SET, Kind.DICT), _container),
    Kind.ARRAY: _array,
    **dict.fromkeys((Kind.PANDAS, Kind.POLARS, Kind.ARROW), _table),
    Kind.XARRAY: _xarray,
    Kind.TENSOR: _tensor,
    Kind.NETWORK: _network,
    Kind.ESTIMATOR: _estimator,
    Kind.SPARSE: _sparse,
    Kind.FUNCTION: _function,
    Kind.CLASS: _class,
    Kind.LAZY: _lazy,
}
