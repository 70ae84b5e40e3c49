"""`no-effect`: a result that is thrown away, or an assignment that lands on a temporary copy."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

from ipyopair.notebook.checks.problem import Problem
from ipyopair.notebook.dataflow import syntax
from ipyopair.notebook.dataflow.frames import COPYING, COPYING_ON_FRAMES, INDEXERS, Frames
from ipyopair.notebook.dataflow.purity import Purity
from ipyopair.notebook.dataflow.steps import Step
from ipyopair.notebook.read import joined

_FRAME_KEYWORDS = frozenset({"columns", "axis", "on", "how", "left_on", "to_replace"})
_TEXT_METHODS = frozenset({"strip", "lstrip", "rstrip", "lower", "upper"})
_ACCESSORS = {
    "str": r"replace|title|capitalize|strip|[lr]strip|zfill|pad|slice|remove\w+|split|extract",
    "cat": r"\w+_categories|as_ordered",
    "dt": r"strftime|normalize|to_period|floor",
}
_CLOCKS = ("time", "perf_counter", "process_time", "default_timer", "timer")
_GROUPINGS = frozenset({"groupby", "resample", "rolling"})
_TRANSFORMS = ("log", "log1p", "log10", "sqrt", "clip", "round")
_FUNCTIONS = {
    "pd": {"concat", "merge", "to_datetime", "to_numeric", "get_dummies", "cut", "qcut"},
    "np": {"append", "concatenate", "delete", "sort", "reshape", "vstack", "hstack"},
}
_TRANSFORMER = re.compile(r"(?i:scaler|imputer|encoder|vectori[sz]er|pca|selector)")
_ALTERNATIVE = re.compile(r"\s*#\W*(?:or|alternative\w*|another way|equivalent\w*)\b", re.I)


class NoEffect:
    """Given the cells in order, it follows their data frames and functions."""

    def __init__(self) -> None:
        self._frames = Frames()
        self._purity = Purity()
        self._own_methods: set[str] = set()
        self._shows_all = False

    def check(self, step: Step, *, would_warn: bool) -> Iterator[Problem]:
        """With `would_warn`, outputs that hold no warning from pandas show that a change worked."""
        self._shows_all |= bool(re.search(r"ast_node_interactivity\W+all", step.source))
        top = [statement.node for statement in step.code.statements]
        lines = re.split(r"\r\n?|\n", step.source)
        shown = set(top if self._shows_all or self._is_transcript(top) else _shown(top, lines))
        errors = (each for each in step.outputs if each.get("name") == "stderr")
        warned = any("hained" in joined(each.get("text")) for each in errors)
        worked = would_warn and bool(step.count) and not warned
        self._frames.notice_uses(step.source)
        for node in self._statements(top):
            found = self._chained(node, worked) or (node not in shown and self._discarded(node))
            if found and "%time" not in lines[node.lineno - 1] and not _is_tried_out(node, top):
                subject = step.key, ast.dump(node)
                yield Problem("no-effect", "medium", step, node.lineno, *found, subject)
            self._frames.learn(node)
            self._purity.learn(node)

    def _statements(self, body: list[ast.stmt]) -> Iterator[ast.stmt]:
        for node in body:
            yield node
            match node:
                case ast.ClassDef():
                    self._own_methods.update(getattr(each, "name", "") for each in node.body)
                case ast.Try() if len(node.body) == 1 and isinstance(node.body[0], ast.Expr):
                    continue  # run to see whether it raises
                case ast.With() if "aises" in ast.dump(node.items[0]):
                    continue
            yield from self._statements([*getattr(node, "body", ()), *getattr(node, "orelse", ())])

    def _is_transcript(self, body: list[ast.stmt]) -> bool:
        """Whether the cell lists expressions as a book does, each meant to be looked at."""
        values = [node.value for node in body[:-1] if isinstance(node, ast.Expr)]
        if any(isinstance(value, ast.Name | ast.BinOp) for value in values):
            return True
        shared = _operations(body[-2]) & _operations(body[-1]) if values else set()
        if values and self._discarded(body[-1]):
            return len(values) > 1 or bool(shared)
        return bool(shared & _GROUPINGS)

    def _discarded(self, node: ast.stmt) -> tuple[str, str] | None:
        match node:
            case ast.Expr(ast.Call(ast.Attribute(owner, method)) as call):
                name = syntax.root_name(owner, through_calls=True)
                given = {w.arg for w in call.keywords if syntax.constant(w.value) is not False}
                if not name or given & {"inplace", "out", None}:
                    return None
                if isinstance(owner, ast.Name) and method in _FUNCTIONS.get(name, ()):
                    return _thrown_away(f"`{name}.{method}`", "result")
                is_transform = name == "np" and method in _TRANSFORMS and call.args
                if is_transform and self._frames.is_column(call.args[0]):
                    return _thrown_away(f"`np.{method}`", "result")
                if method not in self._own_methods and self._copies(owner, method, call):
                    kept_as = name if isinstance(owner, ast.Name) else "result"
                    return _thrown_away(f"`{method}`", kept_as)
            case ast.Expr(ast.Attribute(owner, method)) if method in COPYING:
                if self._frames.is_frame(owner):
                    return f"`{method}` is never called.", "Call it, and keep its result."
            case ast.Expr(ast.Subscript(_, index) as rows) if not isinstance(index, ast.List):
                if self._frames.is_selection(rows):
                    return _thrown_away("Selecting rows", syntax.root_name(rows) or "result")
            case ast.Expr(ast.Call(ast.Name("sorted"))):
                return _thrown_away("`sorted`", "result")
        return None

    def _copies(self, owner: ast.expr, method: str, call: ast.Call) -> bool:
        if method in COPYING or (method in _TEXT_METHODS and not call.args):
            return True
        if isinstance(owner, ast.Attribute) and owner.attr in _ACCESSORS:
            return bool(re.fullmatch(_ACCESSORS[owner.attr], method))
        if method == "transform":
            return bool(_TRANSFORMER.search(syntax.last_word(owner)))
        is_table = self._frames.is_frame(owner) or self._frames.is_column(owner)
        if method == "eval" and call.args:
            return is_table and bool(re.match(r"\s*\w+ *=[^=]", str(syntax.constant(call.args[0]))))
        if method == "append":
            return bool(syntax.keyword(call, "ignore_index"))
        if method in ("apply", "map", "applymap") and call.args:
            function, columns = call.args[0], syntax.strings(getattr(owner, "slice", None))
            if columns or is_table:
                return self._purity.only_computes(function, may_be_table=method == "map")
            if self._frames.is_styler(owner):
                return False
            return isinstance(function, ast.Dict) or (
                isinstance(function, ast.Lambda) and self._purity.only_computes(function)
            )
        if method == "replace" and len(call.args) == 2 and syntax.last_word(owner) != "os":
            return is_table or bool(syntax.strings(call.args[0]))
        if method not in COPYING_ON_FRAMES or (method == "sort" and not call.args):
            return False
        if method == "drop" and call.args and syntax.strings(call.args[0]):
            return True
        keywords = {word.arg for word in call.keywords}
        if method == "sample":  # a few rows are only for a look, as with `head`
            return "frac" in keywords
        if method in ("drop", "rename", "merge", "replace") and keywords & _FRAME_KEYWORDS:
            return True
        return is_table

    def _chained(self, node: ast.stmt, worked: bool) -> tuple[str, str] | None:
        match node:
            case ast.Assign([target]) | ast.AugAssign(target) if self._is_chained(target):
                name = syntax.root_name(target, through_calls=True)
                return (
                    f"This chained assignment writes to a temporary copy, not to `{name}`"
                    + _ending(always=self._is_copy(target)),
                    f"Assign in one step: `{name}.loc[rows, column] = value`.",
                )
            case ast.For(
                ast.Tuple([_, ast.Name(row)]), ast.Call(ast.Attribute(owner, "iterrows")), body
            ) if _only_sets(row, body):
                name = syntax.root_name(owner, through_calls=True)
                return (
                    f"This loop writes to `{row}`, a copy of each row, not to `{name}`"
                    + _ending(always=False),
                    f"Assign to the frame: `{name}.loc[index, column] = value`.",
                )
            case ast.Expr(ast.Call(ast.Attribute(ast.Attribute(_, "index" | "columns")))):
                return None  # these are the frame's own, not copies
            case ast.Expr(ast.Call(ast.Attribute(owner, method)) as call):
                # Before pandas 3, a change to a single column did reach its frame.
                if syntax.is_in_place(call) and (
                    self._frames.is_selection(owner)
                    or (self._frames.is_column(owner) and not worked)
                ):
                    name = syntax.root_name(owner, through_calls=True)
                    return (
                        f"`{method}(inplace=True)` changes a temporary selection, not `{name}`"
                        + _ending(always=self._frames.is_selection(owner)),
                        f"Drop `inplace=True` and assign the result back to that part of `{name}`.",
                    )
        return None

    def _is_chained(self, target: ast.expr) -> bool:
        if self._is_copy(target):
            return True
        match target:
            case ast.Subscript(ast.Subscript(ast.Attribute(_, "loc" | "iloc"), row), column):
                return not isinstance(row, ast.Tuple) and bool(syntax.strings(column))
            case ast.Subscript(ast.Attribute(owner, indexer)) if indexer in INDEXERS:
                return self._frames.is_column(owner)
            case ast.Subscript(ast.Subscript(ast.Name(name), ast.Constant(str())), ast.Compare()):
                return self._frames.may_be_frame(name)
            case ast.Subscript(owner):
                return self._frames.is_column(owner)
        return False

    def _is_copy(self, target: ast.expr) -> bool:
        match target:
            case ast.Subscript(ast.Attribute(owner, indexer)) if indexer in INDEXERS:
                return self._frames.is_selection(owner)
            case ast.Subscript(owner) | ast.Attribute(owner):
                return self._frames.is_selection(owner)
        return False


def _shown(body: list[ast.stmt], lines: list[str]) -> Iterator[ast.stmt]:
    """The last statement, unless a semicolon hides it, and those that an alternative follows."""
    for node, following in pairwise(body):
        if any(map(_ALTERNATIVE.match, lines[node.end_lineno : following.lineno - 1])):
            yield node
    if body and not lines[(body[-1].end_lineno or 1) - 1].rstrip().endswith(";"):
        yield body[-1]


def _is_tried_out(node: ast.stmt, body: list[ast.stmt]) -> bool:
    """Whether an expression is there to be timed, or is a draft that a later line builds on."""
    if not isinstance(node, ast.Expr) or node not in body or "inplace" in ast.dump(node):
        return False
    index, draft = body.index(node), ast.dump(node.value)
    match body[index - 1] if index else None:
        case ast.Assign(_, ast.Call() as call) if syntax.called_name(call) in _CLOCKS:
            return True
    name = syntax.root_name(node.value, through_calls=True)
    for later in body[index + 1 :]:
        if isinstance(later, ast.Assign):
            if draft in ast.dump(later.value):
                return True
            if name in map(syntax.root_name, later.targets):
                break
    return False


def _operations(node: ast.stmt) -> set[str]:
    """What an expression calls. The functions of a library count as one."""
    nodes = ast.walk(node) if isinstance(node, ast.Expr) else ()
    calls = (each for each in nodes if isinstance(each, ast.Call))
    named = ((syntax.root_name(call.func), syntax.called_name(call)) for call in calls)
    return {root if root in _FUNCTIONS else name for root, name in named}


def _only_sets(row: str, body: list[ast.stmt]) -> bool:
    """Whether a loop sets cells of its row, and does nothing else with them."""
    nodes = [node for statement in body for node in ast.walk(statement)]
    if any(isinstance(node, ast.Expr | ast.Return) for node in nodes):
        return False
    targets = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    return bool(targets) and all(
        isinstance(each, ast.Subscript) and syntax.last_word(each.value) == row for each in targets
    )


def _ending(*, always: bool) -> str:
    return "." if always else " (always so from pandas 3)."


def _thrown_away(what: str, name: str) -> tuple[str, str]:
    return (
        f"{what} returns a new object and changes nothing, and its result is thrown away.",
        f"Keep it, as in `{name} = ...`, or remove the line.",
    )
