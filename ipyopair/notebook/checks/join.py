"""`join`: a merge multiplied rows through keys repeated on both sides, or matched nothing.

The code says which variables were merged, and on what. They are looked at after the cell has run.
"""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ipyopair.notebook.checks.keys import Keys, library
from ipyopair.notebook.checks.problem import Problem, listed
from ipyopair.notebook.dataflow import syntax
from ipyopair.notebook.dataflow.graph import Graph, Run, Slot
from ipyopair.notebook.dataflow.names import usage_of
from ipyopair.notebook.dataflow.steps import Statement

_KINDS = ("inner", "left", "right", "outer", "full")
_KEEPS_ROWS = ("copy", "sort_values", "sort_index", "sort", "reset_index")
_UNSURE = (ast.ListComp, ast.DictComp, ast.GeneratorExp, ast.Lambda, ast.IfExp)
_MULTIPLIED = (
    "This merge multiplied rows: values of {} repeat on both sides.",
    "Make the key unique on one side (drop duplicates, aggregate, or add a key column), "
    'or say that it is meant with `validate="m:m"`.',
)
_UNMATCHED = (
    "This merge matched nothing: the two sides share no value of {}.",
    "Compare the keys' types, case and spaces on both sides.",
)


def check(run: Run, graph: Graph, namespace: Mapping[str, Any]) -> Iterator[Problem]:
    for statement in run.step.completed:
        scope = _Scope(statement, run, graph, namespace)
        for line, merge in _merges(scope):
            if found := merge.problem():
                subject = run.step.key, statement.digest, found
                yield Problem("join", "high", run.step, line, *found, subject)


@dataclass
class _Scope:
    """The values that a statement saw and left, as far as they are still there."""

    statement: Statement
    run: Run
    graph: Graph
    namespace: Mapping[str, Any]

    def before(self, name: str) -> Any:
        here = self.run.time, self.statement.node.lineno
        values = (self.graph.current(Slot(name, part)) for part in ("", *self.graph.parts(name)))
        if all((each.time, each.statement.node.lineno) < here for each in values if each):
            return self.namespace.get(name)
        return None

    def result(self, call: ast.Call) -> Any:
        match self.statement.node:
            case ast.Assign([ast.Name(name)], node) | ast.AnnAssign(ast.Name(name), _, node):
                value = self.graph.current(Slot(name))
                if _same_rows(node) is call and value and value.statement is self.statement:
                    return self.namespace.get(name)
        return None


def _merges(scope: _Scope) -> Iterator[tuple[int, "_Merge"]]:
    """The merges in a statement, and those in the user's functions that it calls."""
    called = (scope.graph.current(Slot(call.name)) for call in scope.statement.usage.calls)
    sources = [scope.run.step.source, *(value.step.source for value in called if value)]
    if not any(".merge" in source or ".join" in source for source in sources):
        return
    for call in _calls(scope.statement.node):
        if _is_merge(call):
            yield call.lineno, _Merge(call, scope, scope.result(call))
        elif isinstance(call.func, ast.Name) and (value := scope.graph.current(Slot(call.func.id))):
            yield from ((call.lineno, each) for each in _inside(value.statement.node, call, scope))


def _inside(function: ast.stmt, call: ast.Call, scope: _Scope) -> Iterator["_Merge"]:
    if not isinstance(function, ast.FunctionDef):
        return
    names = syntax.parameters(function.args)
    local = {name: syntax.argument(call, index, name) for index, name in enumerate(names)}
    for node in function.body:
        for merge in filter(_is_merge, _calls(node)):
            is_result = isinstance(node, ast.Return) and _same_rows(node.value) is merge
            yield _Merge(merge, scope, scope.result(call) if is_result else None, dict(local))
        usage = usage_of(node)
        local |= dict.fromkeys([*usage.binds, *(name for name, _ in usage.changes)])


@dataclass
class _Merge:
    """`local` says what a function's names stand for in the cell; None where that is not known."""

    call: ast.Call
    scope: _Scope
    result: Any
    local: dict[str, ast.expr | None] = field(default_factory=dict)

    def problem(self) -> tuple[str, str] | None:
        operands, options = self._arguments()
        if len(operands) != 2 or "validate" in options or _same_table(*operands):
            return None
        frames = [self._frame(operand) for operand in operands]
        is_join = syntax.called_name(self.call) == "join"
        if is_join and "pandas" in map(library, [*frames, self.result]):
            options = {"how": "left", "left_index": "on" not in options, **options}
            options["right_index"] = True
        how = options.get("how", "inner")
        if how not in _KINDS or not (columns := _key_columns(options, operands, frames)):
            return None
        left, right = map(Keys.of, frames, columns)
        if left and right:
            verdict = _judge(left, right, len(self.result) if library(self.result) else None, how)
        else:  # `df = df.merge(...)` has replaced one side, but its keys live on in the result
            gone = 1 if left else 0
            joined = None if None in columns[gone] else Keys.of(self.result, columns[gone])
            known, is_kept = left or right, how in ("inner", ("left", "right")[gone])
            verdict = _judge_result(joined, known) if joined and known and is_kept else None
        names = [f"`{name}`" if name else "the index" for name in columns[0] + columns[1]]
        return verdict and (verdict[0].format(listed(list(dict.fromkeys(names)))), verdict[1])

    def _arguments(self) -> tuple[list[ast.expr], dict[str, Any]]:
        call, owner = self.call, getattr(self.call.func, "value", None)
        is_function = isinstance(owner, ast.Name) and owner.id in {"pd", *self.scope.graph.modules}
        given = [owner, *call.args] if owner and not is_function else list(call.args)
        # `**options` may hold anything, so it counts as the user's own validation.
        named = {word.arg or "validate": word.value for word in call.keywords}
        operands = given[:2] + [named[name] for name in ("left", "right", "other") if name in named]
        order = ("on", "how") if syntax.called_name(call) == "join" else ("how", "on")
        named |= dict(zip(order, given[2:], strict=False))
        return operands, {name: self._option(node) for name, node in named.items()}

    def _option(self, node: ast.expr) -> Any:
        value = self._value(node)
        return value if type(value) in (str, list, tuple, bool) else None

    def _frame(self, node: ast.expr) -> Any:
        match node:
            case ast.Call(ast.Attribute(inner)) if _index_set(node):
                return self._frame(inner)
            case ast.Subscript(inner, columns) if syntax.strings(columns):
                return self._frame(inner)
        return self._value(node)

    def _value(self, node: ast.expr | None) -> Any:
        if isinstance(node, ast.Name):
            node = self.local.get(node.id, node)
        if isinstance(node, ast.Name):
            return self.scope.before(node.id)
        return syntax.constant(node) or list(syntax.strings(node))


def _key_columns(
    options: dict[str, Any], operands: list[ast.expr], frames: list[Any]
) -> list[list[Any]]:
    found: list[Any]
    if options.keys() & {"on", "left_on", "left_index"}:
        found = [
            (_index_set(operand) or [None])
            if options.get(f"{side}_index")
            else options.get(f"{side}_on", options.get("on"))
            for side, operand in zip(("left", "right"), operands, strict=True)
        ]
    elif all(map(library, frames)) and all(isinstance(node, ast.Name) for node in operands):
        found = [[name for name in frames[0].columns if name in frames[1].columns]] * 2
    else:
        return []
    return [[keys] if isinstance(keys, str) else list(keys) for keys in found] if all(found) else []


def _judge(left: Keys, right: Keys, rows: int | None, how: str) -> tuple[str, str] | None:
    small, large = sorted((left, right), key=lambda side: side.size)
    if not small.size:
        return None
    if rows == 0 and how == "inner":
        return _UNMATCHED
    if large.is_whole and not small.counts.keys() & large.counts.keys():
        return _UNMATCHED
    # Where each key is unique on one side or the other, no join gives more rows than this.
    if rows and rows > small.size + large.size:
        return _MULTIPLIED
    if not large.is_whole and rows is not None and rows <= large.size:
        return None  # nothing grew, so a search is not worth its time
    repeated = _repeated(small.repeated())
    counts = large.among(repeated).counts if repeated else {}
    return _MULTIPLIED if any(counts.get(key, 0) > 1 for key in repeated) else None


def _judge_result(joined: Keys, known: Keys) -> tuple[str, str] | None:
    both_whole = joined.is_whole and known.is_whole
    if not joined.size or (both_whole and not joined.counts.keys() & known.counts.keys()):
        return _UNMATCHED if known.size else None
    # A key that the other side had once occurs as often as on the known side, if that is exact.
    known = known.repeated()
    repeated = _repeated(known) if known.is_whole else {}
    counts = joined.among(repeated).counts if repeated else {}
    return _MULTIPLIED if any(counts.get(key, 0) > n for key, n in repeated.items()) else None


def _repeated(side: Keys) -> dict[tuple[Any, ...], int]:
    return {key: count for key, count in side.counts.items() if count > 1}


def _calls(statement: ast.stmt) -> list[ast.Call]:
    """Those in a branch or a loop may have had other operands, or not run at all."""
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return):
        return []
    nodes = list(ast.walk(statement))
    inner = (node for node in nodes if isinstance(node, _UNSURE))
    unsure = {each for node in inner for each in ast.walk(node)}
    return [node for node in nodes if isinstance(node, ast.Call) and node not in unsure]


def _is_merge(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Attribute) and call.func.attr in ("merge", "join")


def _same_rows(node: ast.expr | None) -> ast.expr | None:
    while isinstance(node, ast.Call) and syntax.called_name(node) in _KEEPS_ROWS:
        node = getattr(node.func, "value", None)
    return node


def _index_set(node: ast.expr) -> list[str]:
    """The columns in `frame.set_index(...)`."""
    match node:
        case ast.Call(ast.Attribute(_, "set_index"), [columns]):
            return list(syntax.strings(columns))
    return []


def _same_table(left: ast.expr, right: ast.expr) -> bool:
    """A table is joined with itself to make pairs."""
    return syntax.root_name(left) == syntax.root_name(right) != ""
