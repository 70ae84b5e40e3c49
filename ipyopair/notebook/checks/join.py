"""`join`: a merge multiplied rows through keys repeated on both sides, or matched nothing.

The code says which variables were merged, and on what. They are looked at after the cell has run.
"""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ipyopair.notebook.checks import verdict
from ipyopair.notebook.checks.keys import Keys, library
from ipyopair.notebook.checks.problem import Problem, listed
from ipyopair.notebook.dataflow import syntax
from ipyopair.notebook.dataflow.graph import Graph, Run, Slot
from ipyopair.notebook.dataflow.names import usage_of
from ipyopair.notebook.dataflow.steps import Statement

_KINDS = ("inner", "left", "right", "outer", "full")
_KEEPS_ROWS = ("copy", "sort_values", "sort_index", "sort", "reset_index")
_ADDS_NO_ROWS = ("dropna", "drop_nulls", "drop", "drop_duplicates", "query", "filter", "fillna")
_KEY_OPTIONS = {"on", "left_on", "left_index"}
_UNSURE = (ast.ListComp, ast.DictComp, ast.GeneratorExp, ast.Lambda, ast.IfExp)


def check(run: Run, graph: Graph, namespace: Mapping[str, Any]) -> Iterator[Problem]:
    for statement in run.step.completed:
        scope = _Scope(statement, run, graph, namespace)
        for line, merge in _merges(scope):
            if found := merge.problem():
                subject = run.step.key, statement.digest, found
                yield Problem("join", "high", run.step, line, *found, subject)


class _Result(NamedTuple):
    """A frame with some of a merge's rows, each at most once; with them all if it `is_exact`."""

    frame: Any = None
    is_exact: bool = False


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

    def result(self, call: ast.Call) -> _Result:
        name, node = _assignment(self.statement)
        value = self.graph.current(Slot(name))
        if not (value and value.time == self.run.time and self._source(node, call) is call):
            return _Result()
        statements = self.run.step.completed
        for later in statements[statements.index(self.statement) + 1 :]:
            if name in later.usage.binds or (name, "") in later.usage.changes:
                target, source = _assignment(later)
                start = replace(self, statement=later)._source(source, call)
                if not (isinstance(start, ast.Name) and start.id == target == name):
                    return _Result()
        frame, is_last = self.namespace.get(name), value.statement is self.statement
        return _Result(frame, bool(library(frame)) and is_last and _same_rows(node) is call)

    def _source(self, node: ast.expr | None, merge: ast.Call) -> ast.expr | None:
        """Where an expression's rows come from, through steps that repeat none of them."""
        while isinstance(node := _same_rows(node), ast.Call) and node is not merge:
            if syntax.called_name(node) in _ADDS_NO_ROWS:
                node = getattr(node.func, "value", None)
            elif _is_merge(node) and (lookup := _Merge(node, self, _Result())).adds_no_rows():
                node = lookup.left_side()
            else:
                break
        return node


def _merges(scope: _Scope) -> Iterator[tuple[int, _Merge]]:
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


def _inside(function: ast.stmt, call: ast.Call, scope: _Scope) -> Iterator[_Merge]:
    if not isinstance(function, ast.FunctionDef):
        return
    names = syntax.parameters(function.args)
    local = {name: syntax.argument(call, index, name) for index, name in enumerate(names)}
    for node in function.body:
        for merge in filter(_is_merge, _calls(node)):
            is_result = isinstance(node, ast.Return) and _same_rows(node.value) is merge
            yield _Merge(merge, scope, scope.result(call) if is_result else _Result(), dict(local))
        usage = usage_of(node)
        local |= dict.fromkeys([*usage.binds, *(name for name, _ in usage.changes)])


@dataclass
class _Merge:
    """`local` says what a function's names stand for in the cell; None where that is not known."""

    call: ast.Call
    scope: _Scope
    result: _Result
    local: dict[str, ast.expr | None] = field(default_factory=dict)

    def problem(self) -> verdict.Verdict | None:
        operands, options = self._arguments()
        if len(operands) != 2 or "validate" in options or _same_table(*operands):
            return None
        frames = [self._frame(operand) for operand in operands]
        is_join = syntax.called_name(self.call) == "join"
        if is_join and "pandas" in map(library, [*frames, self.result.frame]):
            options = {"how": "left", "left_index": "on" not in options, **options}
            options["right_index"] = True
        if (how := options.get("how", "inner")) not in _KINDS:
            return None
        shown = list(map(_columns, operands, frames, strict=True))
        if not (columns := _key_columns(options, operands, shown)):
            is_natural = not options.keys() & _KEY_OPTIONS and how in ("inner", "left")
            return self._on_shared_columns(frames[1], shown[1]) if is_natural else None
        by_index = options.get("left_index") and options.get("right_index")
        if by_index and columns[0] != columns[1] and max(map(len, columns)) > 1:
            return None  # pandas pairs the levels by their names
        left, right = map(Keys.of, frames, columns, strict=True)
        if left and right:
            rows = len(self.result.frame) if self.result.is_exact else None
            found = verdict.of_sides(left, right, rows, how)
        else:  # `df = df.merge(...)` has replaced one side, but its keys live on in the result
            gone = 1 if left else 0
            is_kept = how in ("inner", "outer", ("left", "right")[gone])
            joined = None if None in columns[gone] else Keys.of(self.result.frame, columns[gone])
            found = self._by_result(joined, left or right) if is_kept else None
        return _worded(found, columns[0] + columns[1])

    def adds_no_rows(self) -> bool:
        """Whether it looks each row up in a table whose keys are unique."""
        operands, options = self._arguments()
        is_lookup = options.get("how", "inner") in ("inner", "left")
        if len(operands) != 2 or not is_lookup or syntax.called_name(self.call) != "merge":
            return False
        columns = _key_columns(options, operands, [[], []])
        right = Keys.of(self._frame(operands[1]), columns[1]) if columns else None
        return bool(right and right.is_whole and len(right.counts) == right.size)

    def left_side(self) -> ast.expr:
        return self._arguments()[0][0]

    def _by_result(self, joined: Keys | None, known: Keys | None) -> verdict.Verdict | None:
        found = verdict.of_result(joined, known) if joined and known else None
        return found if self.result.is_exact or found is verdict.MULTIPLIED else None

    def _on_shared_columns(self, right: Any, shown: list[Any]) -> verdict.Verdict | None:
        """`df = df.merge(other)` names no keys, and the frame that would tell them is gone."""
        if not (self.result.is_exact and library(right) == library(self.result.frame) == "pandas"):
            return None
        for keys in verdict.possible_keys(list(self.result.frame.columns), shown):
            joined, known = Keys(self.result.frame, keys), Keys(right, keys)
            found = verdict.of_result(joined, known)
            if found is not verdict.MULTIPLIED:
                return _worded(found, keys if joined.size else [])
            if verdict.pairs_every_row(joined, known, shown):
                return _worded(found, keys)
        return None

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
            case ast.Call(ast.Attribute(inner, "copy")):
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
    options: dict[str, Any], operands: list[ast.expr], shown: list[list[Any]]
) -> list[list[Any]]:
    found: list[Any]
    if options.keys() & _KEY_OPTIONS:
        found = [
            (_index_set(operand) or [None])
            if options.get(f"{side}_index")
            else options.get(f"{side}_on", options.get("on"))
            for side, operand in zip(("left", "right"), operands, strict=True)
        ]
    else:
        found = [[name for name in shown[0] if name in shown[1]]] * 2
    return [[keys] if isinstance(keys, str) else list(keys) for keys in found] if all(found) else []


def _columns(operand: ast.expr, frame: Any) -> list[Any]:
    """The columns that an operand brings to the merge, where they are known."""
    if isinstance(operand, ast.Subscript):
        return list(syntax.strings(operand.slice))
    return list(frame.columns) if library(frame) and isinstance(operand, ast.Name) else []


def _worded(found: verdict.Verdict | None, keys: list[Any]) -> verdict.Verdict | None:
    names = dict.fromkeys(f"`{name}`" if name else "the index" for name in keys)
    return found and (found[0].format(listed([*names] or ["their common columns"])), found[1])


def _assignment(statement: Statement) -> tuple[str, ast.expr | None]:
    match statement.node:
        case ast.Assign([ast.Name(name)], node) | ast.AnnAssign(ast.Name(name), _, node):
            return name, node
    return "", None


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
    first, second = (syntax.root_name(_same_rows(side) or side) for side in (left, right))
    return first == second != ""
