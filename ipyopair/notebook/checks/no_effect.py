"""`no-effect`: a result that is thrown away, or an assignment that lands on a temporary copy."""

import ast
import re
from collections.abc import Iterator

from ipyopair.notebook.checks.problem import Problem
from ipyopair.notebook.dataflow import syntax
from ipyopair.notebook.dataflow.steps import Step
from ipyopair.notebook.read import joined

# Methods that return a changed copy. These names mean that wherever they appear,
_COPYING = frozenset(
    {"dropna", "fillna", "drop_duplicates", "sort_values", "sort_index", "reset_index", "astype"}
    | {"set_index", "reindex", "ffill", "bfill", "drop_nulls", "fill_null", "with_columns"}
    | {"withColumn", "withColumnRenamed", "dropDuplicates", "rename_axis", "reshape"}
)
# and these only on what is known to be a data frame.
_COPYING_ON_FRAMES = frozenset(
    {"drop", "rename", "replace", "merge", "join", "assign", "query", "filter", "select", "clip"}
    | {"round", "interpolate", "melt", "explode", "sort", "where", "mask", "transpose", "cast"}
    | {"sample"}
)
_FRAME_KEYWORDS = frozenset({"columns", "axis", "on", "how", "left_on", "to_replace", "frac"})
_TEXT_METHODS = frozenset({"strip", "lstrip", "rstrip", "lower", "upper"})
_CONVERSIONS = _TEXT_METHODS | {"int", "float", "str", "round", "abs", "log", "log1p", "replace"}
_FUNCTIONS = {
    "pd": {"concat", "merge", "to_datetime", "to_numeric", "get_dummies"},
    "np": {"append", "concatenate", "delete", "sort", "reshape", "vstack", "hstack"},
}
_FRAME_MAKER = re.compile(
    r"DataFrame|(?:read|scan)_(?:csv|excel|parquet|sql\w*|table|feather|stata|fwf)|to_frame"
    r"|pivot_table|to_pandas|toPandas"
)
_PANDAS_MAKERS = ("concat", "merge", "get_dummies", "read_json", "json_normalize", "melt")
_ONLY_ON_FRAMES = ("reset_index", "set_index", "dropna", "fillna", "drop_duplicates", "sort_values")
_KEEPS_FRAME = _COPYING | _COPYING_ON_FRAMES | {"copy", "head", "tail"}
_FRAME_NAME = re.compile(r"(?!.*(?:list|dict|by_))(?:df\d*|df_\w+|\w+_df)")
# Code that uses one of these on a variable shows that it holds a frame.
_FRAME_USE = re.compile(r"(?<![\w.])(\w+)\.(?:i?loc\[|head\(\d*\)|groupby\(|dropna\(|isnull\()")
_INDEXERS = ("loc", "iloc", "at", "iat", "ix")


class NoEffect:
    """Given the cells in order, it learns which names hold data frames."""

    def __init__(self) -> None:
        self._is_frame: dict[str, bool] = {}
        self._is_pure: dict[str, bool] = {}  # by function
        self._own_methods: set[str] = set()
        self._shows_all = False

    def check(self, step: Step, *, has_outputs: bool = True) -> Iterator[Problem]:
        """`has_outputs` says that a warning from pandas would be among the cell's outputs."""
        self._shows_all |= bool(re.search(r"ast_node_interactivity\W+all", step.source))
        top = [statement.node for statement in step.code.statements]
        shown = set(top if self._shows_all or self._is_transcript(top) else top[-1:])
        errors = (each for each in step.outputs if each.get("name") == "stderr")
        warned = any("hained" in joined(each.get("text")) for each in errors)
        worked = has_outputs and bool(step.count) and not warned
        for name in _FRAME_USE.findall(step.source):
            self._is_frame.setdefault(name, True)
        lines = re.split(r"\r\n?|\n", step.source)
        for node in self._statements(top):
            found = self._chained(node, worked) or (node not in shown and self._discarded(node))
            if found and "%time" not in lines[node.lineno - 1]:
                subject = step.key, ast.dump(node)
                yield Problem("no-effect", "medium", step, node.lineno, *found, subject)
            self._learn(node)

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
        if any(isinstance(value, ast.Name) for value in values):
            return True
        return len(values) > 1 and bool(self._discarded(body[-1]))

    def _learn(self, node: ast.stmt) -> None:
        match node:
            case ast.FunctionDef(name):
                self._is_pure[name] = _only_returns(node)
            case ast.Assign([ast.Name(name)], ast.Dict() | ast.List() | ast.DictComp()):
                self._is_frame[name] = False
            case ast.Assign(
                [ast.Name(name)],
                ast.Call(ast.Attribute(ast.Name("np")) | ast.Name("dict" | "defaultdict")),
            ):
                self._is_frame[name] = False
            case ast.Assign([ast.Name(name)], value) if self._frame(value):
                self._is_frame[name] = True
            case ast.Assign([ast.Name(name)]):
                self._is_frame.pop(name, None)

    def _frame(self, node: ast.expr) -> bool:
        match node:
            case ast.Name(name):
                return self._is_frame.get(name, bool(_FRAME_NAME.fullmatch(name)))
            case ast.Call(ast.Attribute(ast.Name("pd"), method)):
                return method in _PANDAS_MAKERS or bool(_FRAME_MAKER.fullmatch(method))
            case ast.Call(ast.Attribute(ast.Name("sns"), "load_dataset")):
                return True
            case ast.Call(ast.Attribute(_, method)) if method in _ONLY_ON_FRAMES:
                return True
            case ast.Call(ast.Attribute(owner, method)) if method in _KEEPS_FRAME:
                return self._frame(owner)
            case ast.Call():
                return bool(_FRAME_MAKER.fullmatch(syntax.called_name(node)))
            case ast.Subscript(ast.Attribute(owner, "loc") | owner, index):
                return _selects_copy(index) and self._frame(owner)
        return False

    def _column(self, node: ast.expr) -> bool:
        match node:
            case ast.Attribute(owner, name):
                return name not in (*_INDEXERS, "values", "attrs", "style") and self._frame(owner)
            case ast.Subscript(owner, ast.Constant(str()) | ast.Name()):
                return self._frame(owner)
        return False

    def _discarded(self, node: ast.stmt) -> tuple[str, str] | None:
        match node:
            case ast.Expr(ast.Call(ast.Attribute(owner, method)) as call):
                name = syntax.root_name(owner, through_calls=True)
                given = {w.arg for w in call.keywords if syntax.constant(w.value) is not False}
                if not name or given & {"inplace", "out", None}:
                    return None
                if isinstance(owner, ast.Name) and method in _FUNCTIONS.get(name, ()):
                    return _thrown_away(f"`{name}.{method}`", "result")
                if method not in self._own_methods and self._copies(owner, method, call):
                    kept_as = name if isinstance(owner, ast.Name) else "result"
                    return _thrown_away(f"`{method}`", kept_as)
            case ast.Expr(ast.Subscript(_, index) as rows) if not isinstance(index, ast.List):
                if self._is_selection(rows):
                    return _thrown_away("Selecting rows", syntax.root_name(rows) or "result")
            case ast.Expr(ast.Call(ast.Name("sorted"))):
                return _thrown_away("`sorted`", "result")
        return None

    def _copies(self, owner: ast.expr, method: str, call: ast.Call) -> bool:
        if method in _COPYING or (method in _TEXT_METHODS and not call.args):
            return True
        if isinstance(owner, ast.Attribute) and owner.attr == "str":
            return method in ("replace", "title", "strip")
        if method in ("apply", "map") and call.args:
            is_column = self._column(owner) or bool(syntax.strings(getattr(owner, "slice", None)))
            return is_column and self._only_computes(method, call.args[0])
        if method == "replace" and len(call.args) == 2 and syntax.last_word(owner) != "os":
            return self._frame(owner) or self._column(owner) or bool(syntax.strings(call.args[0]))
        if method not in _COPYING_ON_FRAMES or (method == "sort" and not call.args):
            return False
        if method == "drop" and call.args and syntax.strings(call.args[0]):
            return True
        keywords = {word.arg for word in call.keywords}
        if (
            method in ("drop", "rename", "merge", "replace", "sample")
            and keywords & _FRAME_KEYWORDS
        ):
            return True
        return self._frame(owner) or self._column(owner)

    def _only_computes(self, method: str, function: ast.expr) -> bool:
        """Whether what is applied to a column is surely not there for its side effects."""
        match function:
            case ast.Name(name) if name in self._is_pure:
                return self._is_pure[name]
            case ast.Dict() | ast.Name() if method == "map":
                return syntax.last_word(function) not in ("print", "display")
            case ast.Lambda(_, ast.Call() as call):
                return syntax.called_name(call) in _CONVERSIONS
            case ast.Lambda(_, body):
                return not isinstance(body, ast.ListComp | ast.IfExp) or "Call(" not in ast.dump(
                    body
                )
        return syntax.last_word(function) in _CONVERSIONS

    def _chained(self, node: ast.stmt, worked: bool) -> tuple[str, str] | None:
        match node:
            case ast.Assign([target]) | ast.AugAssign(target) if self._is_chained(target):
                name = syntax.root_name(target, through_calls=True)
                return (
                    f"This chained assignment writes to a temporary copy, not to `{name}`"
                    + _ending(always=self._is_copy(target)),
                    f"Assign in one step: `{name}.loc[rows, column] = value`.",
                )
            case ast.Expr(ast.Call(ast.Attribute(owner, method)) as call):
                # Before pandas 3, a change to a single column did reach its frame.
                if syntax.is_in_place(call) and (
                    self._is_selection(owner) or (self._column(owner) and not worked)
                ):
                    name = syntax.root_name(owner, through_calls=True)
                    return (
                        f"`{method}(inplace=True)` changes a temporary selection, not `{name}`"
                        + _ending(always=self._is_selection(owner)),
                        f"Drop `inplace=True` and assign the result back to that part of `{name}`.",
                    )
        return None

    def _is_chained(self, target: ast.expr) -> bool:
        if self._is_copy(target):
            return True
        match target:
            case ast.Subscript(ast.Subscript(ast.Attribute(_, "loc" | "iloc"), row), column):
                return not isinstance(row, ast.Tuple) and bool(syntax.strings(column))
            case ast.Subscript(ast.Attribute(owner, indexer)) if indexer in _INDEXERS:
                return self._column(owner)
            case ast.Subscript(ast.Subscript(ast.Name(name), ast.Constant(str())), ast.Compare()):
                return self._is_frame.get(name, True)
            case ast.Subscript(owner):
                return self._column(owner)
        return False

    def _is_copy(self, target: ast.expr) -> bool:
        match target:
            case ast.Subscript(ast.Attribute(owner, indexer)) if indexer in _INDEXERS:
                return self._is_selection(owner)
            case ast.Subscript(owner) | ast.Attribute(owner):
                return self._is_selection(owner)
        return False

    def _is_selection(self, node: ast.expr) -> bool:
        """Whether this takes rows by a mask or columns by a list, which always makes a copy."""
        match node:
            case ast.Subscript(ast.Attribute(_, "loc"), ast.Tuple([rows, _]) | rows):
                return _selects_copy(rows)
            case ast.Subscript(owner, ast.Name(name)) if re.search("mask|cond", name):
                return self._frame(owner)
            case ast.Subscript(owner, index) if _selects_copy(index):
                mentioned = {each.id for each in ast.walk(index) if isinstance(each, ast.Name)}
                return self._frame(owner) or syntax.root_name(owner) in mentioned
        return isinstance(node, ast.Call) and syntax.called_name(node) in ("query", "dropna")


def _selects_copy(index: ast.expr) -> bool:
    match index:
        case ast.Compare() | ast.List() | ast.UnaryOp(ast.Invert()):
            return True
        case ast.BinOp(_, ast.BitAnd() | ast.BitOr()):
            return _selects_copy(index.left)
        case ast.Call(ast.Attribute(_, method)):
            return method in ("isna", "isnull", "notna", "notnull", "isin", "between", "contains")
    return False


def _only_returns(function: ast.FunctionDef) -> bool:
    """Whether it gives a value, and neither sets nor calls anything for the effect."""
    nodes = list(ast.walk(function))
    for node in nodes:
        match node:
            case ast.Expr(ast.Call()) | ast.Global() | ast.Assert() | ast.Raise():
                return False
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                return False
    return any(isinstance(node, ast.Return) and node.value for node in nodes)


def _ending(*, always: bool) -> str:
    return "." if always else " (always so from pandas 3)."


def _thrown_away(what: str, name: str) -> tuple[str, str]:
    return (
        f"{what} returns a new object and changes nothing, and its result is thrown away.",
        f"Keep it, as in `{name} = ...`, or remove the line.",
    )
