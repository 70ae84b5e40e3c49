"""From a name like `frames["train"].age` to its value. Nothing in the name is ever evaluated."""

import ast
from collections.abc import Mapping
from typing import Any

from ipyopair.core.errors import OpairError
from ipyopair.core.text import did_you_mean, one_line
from ipyopair.kernel import kinds
from ipyopair.kernel.kinds import Kind
from ipyopair.kernel.summaries import public_attributes

_LONGEST_PATH = 500


def look_up(path: str, namespace: Mapping[str, Any]) -> tuple[str, str, Any]:
    """The variable that the path starts at, the last name in it, and the value at its end."""
    root, *steps = _parse(path.strip().removeprefix("@"))
    if root not in namespace:
        names = [name for name in namespace if type(name) is str and not name.startswith("_")]
        raise OpairError(
            f"There is no variable {root}.{did_you_mean(root, names)}\n"
            "list_variables gives the ones that exist."
        )
    name, value = root, namespace[root]
    for step in steps:
        try:
            value = _step(value, step)
        except LookupError, TypeError:
            raise OpairError(
                f"{name} has no {step!r} that can be read without running code.\n"
                f"Inspect {root} itself, or use run_code."
            ) from None
        name = step if isinstance(step, str) else name
    return root, name, value


def _parse(path: str) -> list[Any]:
    steps: list[Any] = []
    try:
        node = ast.parse(path if len(path) < _LONGEST_PATH else "", mode="eval").body
        while isinstance(node, ast.Attribute | ast.Subscript):
            steps.append(
                node.attr if isinstance(node, ast.Attribute) else ast.literal_eval(node.slice)
            )
            node = node.value
        if isinstance(node, ast.Name):
            return [node.id, *reversed(steps)]
    except SyntaxError, ValueError, TypeError:
        pass
    raise OpairError(
        f"{one_line(path)} is no variable's name, and nothing is evaluated here.\n"
        'Give a name, with plain steps such as .coef_, ["train"] or [0] at most; else use run_code.'
    )


def _step(value: Any, key: Any) -> Any:
    kind, base = kinds.kind_of(value), kinds.base_of(value)
    if kind is Kind.DICT and base.__contains__(value, key):  # so that a defaultdict adds nothing
        return base.__getitem__(value, key)
    if kind in (Kind.SEQUENCE, Kind.ARRAY, Kind.TENSOR) and type(key) is int:
        return base.__getitem__(value if kind is Kind.SEQUENCE else kinds.plain(value), key)
    if kind is Kind.PANDAS and base.__name__ == "DataFrame":
        frame = kinds.plain(value)
        is_axis = key in ("index", "columns") and key not in frame.columns
        return getattr(frame, key) if is_axis else frame[key]
    if kind in (Kind.POLARS, Kind.ARROW, Kind.XARRAY) and type(key) is str:
        try:
            return kinds.plain(value)[key]
        except Exception:  # each library has its own error for a missing column
            raise KeyError(key) from None
    return public_attributes(value)[key]
