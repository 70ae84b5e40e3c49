"""`join`: a merge multiplied rows through keys repeated on both sides, or matched nothing.

It looks at live pandas and polars frames, and at no more than a sample of their keys.
"""

import ast
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ipyopair.notebook.checks.problem import Problem, listed
from ipyopair.notebook.dataflow import syntax
from ipyopair.notebook.dataflow.graph import Graph, Run, Slot
from ipyopair.notebook.dataflow.steps import Statement

_SAMPLE = 20_000
_KINDS = ("inner", "left", "right", "outer", "full")
_KEEPS_ROWS = ("copy", "rename_axis", "sort_values", "sort_index", "reset_index", "sort")


@dataclass(frozen=True)
class _Side:
    """One operand's rows by key, as far as they are known. `size` is None if it is gone."""

    keys: Counter[Any]
    size: int | None
    is_whole: bool


def check(run: Run, graph: Graph, namespace: Mapping[str, Any]) -> Iterator[Problem]:
    if "merge" not in run.step.source and "join" not in run.step.source:
        return
    for statement in run.step.completed:
        for call in _merges(statement.node):
            if found := _Merge(call, statement, run, graph, namespace).problem():
                subject = run.step.key, ast.dump(call), found
                yield Problem("join", "high", run.step, call.lineno, *found, subject)


def _merges(statement: ast.stmt) -> list[ast.Call]:
    """Those in a branch, a loop or a function may have had other operands, or not run at all."""
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr):
        return []
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
    return [call for call in calls if syntax.called_name(call) in ("merge", "join")]


@dataclass
class _Merge:
    call: ast.Call
    statement: Statement
    run: Run
    graph: Graph
    namespace: Mapping[str, Any]

    def problem(self) -> tuple[str, str] | None:
        operands, options = self._arguments()
        if len(operands) != 2 or "validate" in options or _same_table(*operands):
            return None
        left, right = map(self._operand, operands)
        columns = self._key_columns(options, left, right)
        result, how = self._result(), options.get("how", "inner")
        if how not in _KINDS or not columns:
            return None
        sides = [_side(frame, on) for frame, on in zip((left, right), columns, strict=True)]
        if result is not None and bool(sides[0]) != bool(sides[1]):
            gone = sides.index(None)
            kept = how in (("left", "right")[gone], "inner")
            sides[gone] = _deduce(result, columns, gone, sides[1 - gone]) if kept else None
        one, other = sides
        if not (one and other):
            return None
        keys = listed([f"`{name}`" for name in dict.fromkeys([*columns[0], *columns[1]])])
        rows = None if result is None else len(result)
        if _multiplied(one, other, rows):
            return (
                f"This merge multiplied rows: values of {keys} repeat on both sides.",
                "Make the key unique on one side (`drop_duplicates`, a group-by or more key "
                'columns), or say that it is meant with `validate="m:m"`.',
            )
        if _unmatched(one, other, rows, how):
            return (
                f"This merge matched nothing: the two sides share no value of {keys}.",
                "Compare the keys' types, case and spaces on both sides.",
            )
        return None

    def _arguments(self) -> tuple[list[ast.expr], dict[str, Any]]:
        call, owner = self.call, getattr(self.call.func, "value", None)
        is_method = owner and not (isinstance(owner, ast.Name) and owner.id in self.graph.modules)
        given = [owner, *call.args] if owner and is_method else list(call.args)
        named = {word.arg or "validate": word.value for word in call.keywords}
        operands = given[:2] + [named[n] for n in ("left", "right", "other") if n in named]
        order = ("on", "how") if syntax.called_name(call) == "join" else ("how", "on")
        named |= dict(zip(order, given[2:], strict=False))
        return operands, {name: self._literal(node) for name, node in named.items()}

    def _literal(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name) and self._is_unchanged(node.id):
            value = self.namespace.get(node.id)
            return value if type(value) in (str, list, tuple) else None
        return syntax.constant(node) or list(syntax.strings(node))

    def _key_columns(self, options: dict[str, Any], left: Any, right: Any) -> list[list[Any]]:
        """The keys of each side; None among them stands for a pandas index."""
        library = _library(left) or _library(right)
        if library == "pandas" and syntax.called_name(self.call) == "join":
            options.setdefault("how", "left")
            return [_as_list(options.get("on", [None])), [None]]
        found = [
            [None] if options.get(f"{side}_index") else options.get(f"{side}_on", options.get("on"))
            for side in ("left", "right")
        ]
        if not options.keys() & {"on", "left_on", "left_index"} and _library(left) == _library(
            right
        ):
            plain = all(isinstance(operand, ast.Name) for operand in self._arguments()[0])
            found = (
                [[n for n in left.columns if n in right.columns]] * 2 if library and plain else []
            )
        return [_as_list(keys) for keys in found] if all(found) else []

    def _operand(self, node: ast.expr) -> Any:
        match node:
            case ast.Subscript(inner, ast.List() as index) if syntax.strings(index):
                return self._operand(inner)
            case ast.Name(name) if self._is_unchanged(name):
                return frame if _library(frame := self.namespace.get(name)) else None
        return None

    def _is_unchanged(self, name: str) -> bool:
        """Whether the variable still holds what the merge saw."""
        line = self.statement.node.lineno
        slots = [Slot(name, part) for part in ("", *self.graph.parts(name))]
        return all(
            (value.time, value.statement.node.lineno) < (self.run.time, line)
            for value in filter(None, map(self.graph.current, slots))
        )

    def _result(self) -> Any:
        match self.statement.node:
            case ast.Assign([ast.Name(name)], node) | ast.AnnAssign(ast.Name(name), _, node):
                while isinstance(node, ast.Call) and syntax.called_name(node) in _KEEPS_ROWS:
                    node = getattr(node.func, "value", None)
                value = self.graph.current(Slot(name))
                if node is self.call and value and value.statement is self.statement:
                    return frame if _library(frame := self.namespace.get(name)) else None
        return None


def _multiplied(one: _Side, other: _Side, rows: int | None) -> bool:
    if any(count > 1 and other.keys[key] > 1 for key, count in one.keys.items()):
        return True
    # Where each key is unique on one side or the other, no join gives more rows than this.
    return bool(rows and one.size and other.size and rows > one.size + other.size)


def _unmatched(one: _Side, other: _Side, rows: int | None, how: str) -> bool:
    if one.size == 0 or other.size == 0:
        return False
    if how == "inner" and rows is not None:
        return rows == 0
    return one.is_whole and other.is_whole and not one.keys.keys() & other.keys.keys()


def _deduce(result: Any, columns: list[list[Any]], gone: int, other: _Side | None) -> _Side | None:
    """The side that `df = df.merge(...)` replaced, from the result and the other side."""
    joined = _side(result, columns[gone]) if None not in columns[gone] else None
    if not (joined and other and other.is_whole):
        return None
    keys = Counter({key: count // max(other.keys[key], 1) for key, count in joined.keys.items()})
    return _Side(keys, None, joined.is_whole)


def _side(frame: Any, columns: list[Any]) -> _Side | None:
    if frame is None or not all(name is None or name in frame.columns for name in columns):
        return None
    if _library(frame) == "polars":  # there a missing key matches nothing
        keys = frame.head(_SAMPLE).select(columns).drop_nulls().rows()
    else:
        lists = [(frame.index if n is None else frame[n].array)[:_SAMPLE] for n in columns]
        if any(each.dtype.kind in "mM" for each in lists):  # timestamps are slow to unpack
            lists = [e.to_numpy("M8[ns]") if e.dtype.kind == "M" else e for e in lists]
        missing = sys.modules["pandas"].isna
        keys = zip(*(_with_none(each.tolist(), missing(each)) for each in lists), strict=True)
    return _Side(Counter(keys), len(frame), len(frame) <= _SAMPLE)


def _with_none(values: list[Any], missing: Any) -> list[Any]:
    if not missing.any():
        return values
    return [None if absent else value for value, absent in zip(values, missing, strict=True)]


def _library(value: object) -> str:
    """Only eager frames count: a lazy one would have to be computed."""
    for name in ("pandas", "polars"):
        if (module := sys.modules.get(name)) and issubclass(type(value), module.DataFrame):
            return name
    return ""


def _as_list(keys: Any) -> list[Any]:
    return list(keys) if isinstance(keys, list | tuple) else [keys]


def _same_table(left: ast.expr, right: ast.expr) -> bool:
    """A table is joined with itself to make pairs."""
    return syntax.root_name(left) == syntax.root_name(right) != ""
