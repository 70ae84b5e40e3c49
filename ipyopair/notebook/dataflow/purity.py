"""Whether a function is there only for its result, and not for what it does on the way."""

import ast
import re

from ipyopair.notebook.dataflow import syntax

_CONVERSIONS = frozenset(
    {"int", "float", "str", "bool", "len", "list", "sum", "min", "max", "round", "abs"}
    | {"strip", "lstrip", "rstrip", "lower", "upper", "title", "capitalize", "replace", "split"}
    | {"format", "startswith", "endswith", "strptime", "strftime", "isinstance", "sub", "findall"}
    | {"log", "log1p", "sqrt", "ceil", "floor", "mean", "median", "std", "fillna", "astype"}
    | {"isna", "isnull", "to_datetime", "to_numeric", "to_dict", "fit_transform"}
    | {"notna", "notnull", "isnan", "exp", "any", "all", "set", "sorted", "range", "zip", "group"}
    | {"dict", "tuple", "enumerate", "reversed", "isdigit", "isalpha", "count", "lemmatize", "stem"}
    | {"Timestamp", "Timedelta", "Series", "word_tokenize", "translate", "maketrans", "zfill"}
)
_COMPUTING_MODULES = ("re", "math", "np")
_EFFECTS = re.compile(r"save|seed|shuffle|put|place|copyto|fill_|set|^at$")


class Purity:
    """Given the statements in order, it learns which of the user's functions only compute."""

    def __init__(self) -> None:
        self._is_pure: dict[str, bool] = {}

    def learn(self, node: ast.stmt) -> None:
        match node:
            case ast.FunctionDef(name):
                self._is_pure[name] = _only_returns(node) and self._calls_only_compute(node)
            case ast.ImportFrom(_, aliases):
                for alias in aliases:
                    self._is_pure[alias.asname or alias.name] = alias.name in _CONVERSIONS
            case ast.Assign([ast.Name(name)], ast.Lambda() as function):
                self._is_pure[name] = self.only_computes(function)

    def only_computes(self, function: ast.expr, *, may_be_table: bool = False) -> bool:
        """Where it `may_be_table`, as in `column.map(codes)`, an unknown name is taken for one."""
        match function:
            case ast.Name(name) if name in self._is_pure:
                return self._is_pure[name]
            case ast.Dict() | ast.Name() if may_be_table:
                return syntax.last_word(function) not in ("print", "display")
            case ast.Call() if may_be_table:
                return syntax.called_name(function) in ("dict", "to_dict")
            case ast.Lambda(_, body):
                return self._calls_only_compute(body)
            case ast.Attribute(ast.Name("os"), _):
                return False
            case ast.Attribute(ast.Constant(str()), "join"):
                return True
            case ast.Attribute(ast.Name(module), name) if module in _COMPUTING_MODULES:
                return not _EFFECTS.search(name)
        return syntax.last_word(function) in _CONVERSIONS

    def _calls_only_compute(self, code: ast.AST) -> bool:
        calls = {node for node in ast.walk(code) if isinstance(node, ast.Call)}
        return all(self.only_computes(call.func) for call in calls - _own_appends(code))


def _own_appends(code: ast.AST) -> set[ast.Call]:
    """The calls that only fill a list which this code itself began."""
    lists, calls = set[str](), set[ast.Call]()
    for node in ast.walk(code):
        match node:
            case ast.Assign([ast.Name(name)], ast.List()):
                lists.add(name)
            case ast.Call(ast.Attribute(ast.Name(name), "append" | "extend")) if name in lists:
                calls.add(node)
    return calls


def _only_returns(function: ast.FunctionDef) -> bool:
    """Whether it gives a value, and neither sets nor calls anything for the effect."""
    nodes, appends = list(ast.walk(function)), _own_appends(function)
    for node in nodes:
        match node:
            case ast.Expr(ast.Call() as call) if call not in appends:
                return False
            case ast.Global() | ast.Delete() | ast.Assert() | ast.Raise():
                return False
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                return False
    return any(isinstance(node, ast.Return) and node.value for node in nodes)
