"""The names that one piece of code reads, binds and changes in place. It knows no other cell."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ipyopair.notebook.dataflow import syntax

_CHANGING_METHODS = frozenset(
    {"append", "extend", "insert", "pop", "remove", "clear", "update", "sort", "reverse", "add"}
    | {"discard", "setdefault", "fill", "fit", "partial_fit", "fit_transform", "set_params"}
)
_DEFINING_CALLS = frozenset({"exec", "execfile", "init_session", "var"})
_NAMESPACES = ("globals", "locals", "vars")
_ONLY_READING = frozenset(
    {"print", "pprint", "display", "len", "list", "set", "sorted", "dict", "eval", "format_map"}
    | {"timeit", "Timer", "sqldf", "query", "substitute", "safe_substitute", "render"}
)
_RANDOM_CALLS = frozenset(
    {"train_test_split", "sample", "shuffle", "permutation", "rand", "randn", "randint", "random"}
)
_GENERATORS = ("random", "rng")
_DRAWS = frozenset({"normal", "uniform", "choice", "integers", "binomial", "poisson"})
_INDEXERS = frozenset({"loc", "iloc", "at", "iat", "values"})


class Read(NamedTuple):
    """A use of a name, or of one `part` of it: a column, key or attribute.

    It is not `certain` where the code may never get there, or is ready for the name's absence.
    """

    name: str
    line: int
    part: str = ""
    certain: bool = True
    is_attribute: bool = False


class Invocation(NamedTuple):
    """A call of a plain name. `arguments` holds the variables passed, by position or keyword."""

    name: str
    line: int
    arguments: dict[int | str, str]
    certain: bool


@dataclass(slots=True)
class Usage:
    """What code does with the names around it. `reads` omits names that it bound beforehand."""

    reads: list[Read] = field(default_factory=list)
    binds: set[str] = field(default_factory=set)
    changes: set[tuple[str, str]] = field(default_factory=set)  # name, and part or ""
    deletes: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    calls: list[Invocation] = field(default_factory=list)
    functions: dict[str, Usage] = field(default_factory=dict)  # what calling each would do
    parameters: list[str] = field(default_factory=list)
    defines_unseen: bool = False
    is_random: bool = False


def usage_of(node: ast.AST) -> Usage:
    visitor = _Scope()
    visitor.visit(node)
    return visitor.usage


class _Scope(ast.NodeVisitor):
    """Visits one scope in the order that Python evaluates it."""

    def __init__(self, *, is_local: bool = False) -> None:
        self.usage = Usage()
        self.certain = True
        self.is_local = is_local
        self.globals: set[str] = set()
        self.only_read: set[ast.AST] = set()  # where `globals()` would define nothing

    def each(self, nodes: Iterable[ast.AST | None], *, certain: bool = True) -> None:
        before, self.certain = self.certain, self.certain and certain
        for node in filter(None, nodes):
            self.visit(node)
        self.certain = before

    def read(self, node: ast.Name, part: str = "", *, is_attribute: bool = False) -> None:
        if node.id not in self.usage.binds:
            self.usage.reads.append(Read(node.id, node.lineno, part, self.certain, is_attribute))

    def bind(self, name: str | None) -> None:
        if name:
            self.usage.binds.add(name)
            self.usage.deletes.discard(name)

    def change(self, target: ast.expr) -> None:
        match target:
            case ast.Subscript(ast.Subscript(_, ast.Compare())):
                return  # `df[df.a > 0]["b"] = 1` changes only a copy
        if name := syntax.root_name(target):
            self.usage.changes.add((name, _changed_part(target)))

    def absorb(self, inner: Usage, local: set[str], *, certain: bool = True) -> None:
        """Take on what an inner scope does with names that are not its own."""
        hidden, certain = local | self.usage.binds, certain and self.certain
        for read in inner.reads:
            if read.name not in hidden:
                self.usage.reads.append(read._replace(certain=read.certain and certain))
        for call in inner.calls:
            if call.name not in local:
                passed = {key: name for key, name in call.arguments.items() if name not in local}
                self.usage.calls.append(Invocation(*call[:2], passed, call.certain and certain))
        self.usage.changes |= {change for change in inner.changes if change[0] not in local}
        self.usage.defines_unseen |= inner.defines_unseen
        self.usage.is_random |= inner.is_random

    def visit_Constant(self, node: ast.Constant) -> None:
        pass

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self.bind(node.id)
            return
        self.read(node)
        if isinstance(node.ctx, ast.Del) and self.certain:
            self.usage.deletes.add(node.id)

    def visit_Compare(self, node: ast.Compare | ast.BinOp | ast.Expr) -> None:
        self.only_read.update(ast.iter_child_nodes(node))
        self.generic_visit(node)

    visit_BinOp = visit_Expr = visit_Compare

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if node.attr in ("keys", "values", "items", "get", "copy", "pop"):
            self.only_read.add(node.value)
        if isinstance(node.value, ast.Name):
            self.read(node.value, node.attr, is_attribute=isinstance(node.ctx, ast.Load))
        else:
            self.visit(node.value)
        if not isinstance(node.ctx, ast.Load):
            self.change(node)

    def visit_Subscript(self, node: ast.Subscript) -> None:
        if not isinstance(node.ctx, ast.Store):
            self.only_read.add(node.value)
        if isinstance(node.value, ast.Name) and (keys := syntax.strings(node.slice)):
            for key in keys:
                self.read(node.value, key)
        else:
            self.each([node.value, node.slice])
        if not isinstance(node.ctx, ast.Load):
            self.change(node)

    def visit_Call(self, node: ast.Call) -> None:
        name = syntax.called_name(node)
        reads_all = name in _ONLY_READING
        self.only_read.update(node.args if reads_all else ())
        self.only_read.update(word.value for word in node.keywords if reads_all or not word.arg)
        self.generic_visit(node)
        if isinstance(node.func, ast.Name):
            given = [*enumerate(node.args), *((word.arg, word.value) for word in node.keywords)]
            passed = {key or 0: value.id for key, value in given if isinstance(value, ast.Name)}
            self.usage.calls.append(Invocation(name, node.lineno, passed, self.certain))
            self.usage.defines_unseen |= self.defines_names(name, node)
        elif isinstance(node.func, ast.Attribute):
            if name in _CHANGING_METHODS or syntax.is_in_place(node):
                self.change(node.func.value)
            # SymPy's `var("x y")` defines names; NumPy's takes an array.
            self.usage.defines_unseen |= name == "var" and any(map(syntax.strings, node.args))
        is_draw = (
            name in _DRAWS and syntax.last_word(getattr(node.func, "value", node)) in _GENERATORS
        )
        if is_draw or name in _RANDOM_CALLS:
            self.usage.is_random |= not {"random_state", "seed", "shuffle"}.intersection(
                word.arg for word in node.keywords
            )

    def defines_names(self, function: str, call: ast.Call) -> bool:
        if function in _NAMESPACES:
            reaches_out = function == "globals" or not self.is_local
            return reaches_out and not call.args and call not in self.only_read
        return function in _DEFINING_CALLS

    def visit_Assign(self, node: ast.Assign) -> None:
        match node:
            case ast.Assign([ast.Name(name)], ast.Lambda(arguments, body)):
                self.define(name, self.function(arguments, [body]))
            case _:
                self.each([node.value, *node.targets])

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.each([node.value, node.target])

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            self.read(node.target)
        self.each([node.value, node.target])

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self.each([node.value, node.target])

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            self.bind(name := alias.asname or alias.name.partition(".")[0])
            self.usage.imports.add(name)

    visit_ImportFrom = visit_Import

    def visit_Global(self, node: ast.Global) -> None:
        self.globals.update(node.names)

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        self.only_read.add(node.iter)
        self.each([node.iter, node.target, *node.body, *node.orelse])

    visit_AsyncFor = visit_For

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        is_main = isinstance(node.test, ast.Compare) and syntax.root_name(node.test.left)
        self.each(node.body, certain=is_main == "__name__")
        self.each(node.orelse, certain=False)

    def visit_IfExp(self, node: ast.IfExp) -> None:
        self.visit(node.test)
        self.each([node.body, node.orelse], certain=False)

    def visit_BoolOp(self, node: ast.BoolOp) -> None:
        self.visit(node.values[0])
        self.each(node.values[1:], certain=False)

    def visit_Assert(self, node: ast.Assert) -> None:
        self.visit(node.test)
        self.each([node.msg], certain=False)

    def visit_Try(self, node: ast.Try | ast.TryStar) -> None:
        self.each([*node.body, *node.handlers, *node.orelse], certain=False)
        self.each(node.finalbody)

    visit_TryStar = visit_Try

    def visit_ExceptHandler(self, node: ast.ExceptHandler | ast.MatchAs | ast.MatchStar) -> None:
        self.bind(node.name)
        self.generic_visit(node)

    visit_MatchAs = visit_MatchStar = visit_ExceptHandler

    def visit_MatchMapping(self, node: ast.MatchMapping) -> None:
        self.bind(node.rest)
        self.generic_visit(node)

    def visit_ListComp(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> None:
        self.only_read.add(node.generators[0].iter)
        self.visit(node.generators[0].iter)
        inner, targets = _Scope(), set[str]()
        for index, loop in enumerate(node.generators):
            inner.each([loop.iter if index else None, loop.target, *loop.ifs])
            targets |= usage_of(loop.target).binds
        inner.each([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])
        self.absorb(inner.usage, targets)
        self.usage.binds |= inner.usage.binds - targets  # `:=` binds outside

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def visit_Lambda(self, node: ast.Lambda) -> None:
        body = self.function(node.args, [node.body])
        self.absorb(body, set(body.parameters), certain=False)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.each(node.decorator_list)
        body = self.function(node.args, node.body)
        # A decorator may turn the body into anything, and a coroutine waits until it is awaited.
        if node.decorator_list or isinstance(node, ast.AsyncFunctionDef):
            body = _perhaps_run([body])
        self.define(node.name, body)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self.each([*node.decorator_list, *node.bases, *node.keywords])
        inner = _Scope(is_local=True)
        inner.each(node.body)
        self.absorb(inner.usage, inner.usage.binds | _type_parameters(node))
        self.define(node.name, _perhaps_run(inner.usage.functions.values()))

    def define(self, name: str, body: Usage) -> None:
        self.bind(name)
        self.usage.functions[name] = body
        self.usage.defines_unseen |= body.defines_unseen

    def function(self, arguments: ast.arguments, body: Iterable[ast.AST]) -> Usage:
        """What a call would do. Changes to its parameters are kept, for the caller to match."""
        self.each([*arguments.defaults, *arguments.kw_defaults])
        inner, outer = _Scope(is_local=True), _Scope()
        inner.each(body)
        for nested in inner.usage.functions.values():
            inner.absorb(nested, set(nested.parameters), certain=False)
        names, rebound = syntax.parameters(arguments), inner.usage.binds
        outer.absorb(inner.usage, (rebound | set(names)) - inner.globals)
        outer.usage.parameters = names
        outer.usage.binds = rebound & inner.globals
        outer.usage.changes |= {
            change for change in inner.usage.changes if change[0] in set(names) - rebound
        }
        return outer.usage


def _perhaps_run(bodies: Iterable[Usage]) -> Usage:
    merged, binds = _Scope(), set[str]()
    for body in bodies:
        merged.absorb(body, set(body.parameters), certain=False)
        binds |= body.binds
    merged.usage.binds = binds
    return merged.usage


def _type_parameters(node: ast.ClassDef) -> set[str]:
    return {parameter.name for parameter in getattr(node, "type_params", ())}


def _changed_part(target: ast.expr) -> str:
    """The one column, key or attribute that a change to this target stays within, or ""."""
    match target:
        case ast.Subscript(ast.Name(), ast.Constant(str(key))):
            return key
        case ast.Subscript(ast.Attribute(ast.Name(), "loc" | "at"), ast.Tuple([_, column])):
            return text if isinstance(text := syntax.constant(column), str) else ""
        case ast.Attribute(ast.Name(), name):
            return "" if name in _INDEXERS else name
        case ast.Attribute(inner) | ast.Subscript(inner):
            return _changed_part(inner)
    return ""
