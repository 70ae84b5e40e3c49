"""Follows things through assignments, indexing and the user's functions, without running them."""

import ast
from abc import ABC, abstractmethod
from collections import ChainMap
from copy import copy
from dataclasses import replace

from ipyopair.notebook.dataflow import syntax
from ipyopair.notebook.dataflow.rows import (
    Columns,
    Data,
    Fit,
    Function,
    Role,
    Thing,
    derived,
    flatten,
    role_of,
)
from ipyopair.notebook.dataflow.steps import Step

_DEEPEST_CALL = 4
_CALLS_PER_CELL = 40
_LONGEST_LITERAL = 100
_MOST_FITS = 100
_MEASURES = frozenset({"shape", "size", "ndim", "dtype", "dtypes"})
_RETURNED = "return"  # a key that no variable can have


class Walker(ABC):
    """A subclass says what calls and arithmetic mean, and hears of each part that is split off."""

    step: Step

    def __init__(self) -> None:
        self.names: ChainMap[str, Thing] = ChainMap({"np": None, "pd": None})
        # In a function, whether a branch is taken often depends on which rows it was given.
        self.is_sure = True
        self._calls_left = 0
        self._true_names: dict[str, str] = {}  # of what was imported under another
        self._unpacked: tuple[ast.expr, list[ast.expr]] | None = None

    @abstractmethod
    def call(self, node: ast.Call, owner: Thing, arguments: tuple[Thing, ...]) -> Thing: ...

    @abstractmethod
    def arithmetic(self, node: ast.BinOp | ast.AugAssign, left: Thing, right: Thing) -> Thing: ...

    @abstractmethod
    def chosen(self, data: Data, columns: Columns, line: int) -> Data: ...

    @abstractmethod
    def filled(self, data: Data, statistic: Fit, line: int) -> Data: ...

    @abstractmethod
    def fit_of(self, estimator: Thing) -> Fit | None: ...

    @abstractmethod
    def split_off(self, part: Data, line: int) -> None: ...

    def walk(self, step: Step) -> None:
        self.step, self._calls_left = step, _CALLS_PER_CELL
        self._block([statement.node for statement in step.completed])

    def receivers(self, call: ast.Call) -> list[str]:
        """The names that the results of the call being walked are unpacked into."""
        match self._unpacked:
            case ast.Call(args=arguments), targets if arguments is call.args:  # it may be a copy
                return [syntax.last_word(target) for target in targets]
        return []

    def _block(self, body: list[ast.stmt]) -> None:
        for node in body:
            if self.is_sure and _RETURNED in self.names.maps[0]:
                return
            self._statement(node)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign([ast.Name(name)], ast.Lambda() as value):
                self.names[name] = self._function(value)
            case ast.Assign(targets, value):
                if isinstance(targets[0], ast.Tuple):
                    self._unpacked = value, targets[0].elts
                thing = self.value(value)
                for target in targets:
                    self.assign(target, thing)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.value(value))
            case ast.AugAssign(target, _, value):
                self.assign(target, self.arithmetic(node, self.value(target), self.value(value)))
            case ast.Expr(ast.Call(ast.Attribute(ast.Name() as items, "append"), [item])):
                if (added := derived(self.value(item))) and added.fits:
                    self.assign(items, Data(added.rows.subset(), added.fits))
            case ast.Expr(value):
                self.value(value)
            case ast.Return(value):
                self.names[_RETURNED] = self.value(value)
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                self.names.update({(a.asname or a.name).split(".")[0]: None for a in aliases})
                self._true_names.update({a.asname or a.name: a.name for a in aliases})
            case ast.FunctionDef(name):
                self.names[name] = function = Function(node, self.step)
                self._try_out(function)
            case ast.For(target, source, body):
                self._take_item(target, self.value(source))
                self._block(body)
            case ast.If():
                self._branch(node)
            case ast.While(_, body) | ast.With(_, body) | ast.Try(body):
                self._block(body)

    def _take_item(self, target: ast.expr, items: Thing) -> None:
        self.assign(target, items[0] if isinstance(items, tuple) and items else items)

    def _branch(self, node: ast.If) -> None:
        if isinstance(test := self.value(node.test), bool):
            self._block(node.body if test else node.orelse)
            return
        was_sure, self.is_sure = self.is_sure, len(self.names.maps) == 1
        self._block([*node.body, *node.orelse])
        self.is_sure = was_sure and _RETURNED not in self.names.maps[0]

    def assign(self, target: ast.expr, thing: Thing) -> None:
        match target:
            case ast.Name(name):
                self.names[name] = self._as_named(name, thing, target.lineno)
            case ast.Tuple(targets) | ast.List(targets):
                if not (isinstance(thing, tuple) and len(thing) == len(targets)):
                    thing = tuple(derived(thing) for _ in targets)
                for inner, item in zip(targets, thing, strict=True):
                    self.assign(inner, item)
            case ast.Subscript() | ast.Attribute():
                self._assign_part(target, thing)

    def _as_named(self, name: str, thing: Thing, line: int) -> Thing:
        """Rows that get a name like `X_test` are taken to be what it says."""
        if not isinstance(thing, Data) or thing.learned or not (role := role_of(name)):
            return thing
        part = thing if role == thing.rows.role else self._part(thing, role, line)
        part.rows.is_named = True
        return part

    def _part(self, data: Data, role: Role, line: int) -> Data:
        part = Data(data.rows.subset(role), data.fits)
        if role:
            self.split_off(part, line)
        return part

    def _assign_part(self, target: ast.Subscript | ast.Attribute, thing: Thing) -> None:
        name, new = syntax.root_name(target), derived(thing)
        if not (isinstance(whole := self.names.get(name), Data) and new):
            return
        if new.learned and isinstance(target, ast.Subscript) and syntax.asks_missing(target.slice):
            new = self.filled(Data(whole.rows), new.learned, target.lineno)
        if isinstance(target, ast.Attribute):
            columns: tuple[str, ...] = () if target.attr == "values" else (target.attr,)
        else:
            index = target.slice.elts[-1] if isinstance(target.slice, ast.Tuple) else target.slice
            columns = found.names if isinstance(found := self.value(index), Columns) else ()
        fits = {(fit, column) for fit, _ in new.fits for column in columns or ("",)}
        kept = {(fit, column) for fit, column in whole.fits if column not in columns}
        if len(fits | kept) <= _MOST_FITS:
            self.change(whole, replace(whole, fits=frozenset(fits | kept)))

    def change(self, old: Data, new: Thing) -> None:
        """A change in place shows under each of the thing's names, a caller's included."""
        if not isinstance(new, Data) or new.fits != old.fits:
            for scope in self.names.maps:
                scope.update({name: new for name, thing in scope.items() if thing is old})

    def value(self, node: ast.expr | None) -> Thing:
        match node:
            case ast.Name(name):
                if name not in self.names:
                    self.names[name] = Data()
                return self.names[name]
            case ast.Constant(bool(flag)):
                return flag
            case ast.Constant(str()) | ast.List() if names := syntax.strings(node):
                return Columns(names)
            case ast.List([]):  # it is about to be filled
                return Data()
            case ast.Call():
                return self._call(node)
            case ast.Attribute(owner, name):
                return _apart(self._attribute(self.value(owner), name, node.lineno))
            case ast.Subscript():
                return _apart(self._subscript(node))
            case ast.Tuple(items) | ast.List(items) | ast.Dict(_, items):
                things = tuple(map(self.value, items[:_LONGEST_LITERAL]))
                if isinstance(node, ast.List) and items and isinstance(items[0], ast.List):
                    return things if any(flatten(things)) else Data()  # a table, written out
                return things if len([*flatten(things)]) <= _LONGEST_LITERAL else derived(things)
            case ast.BinOp(left, _, right):
                return self.arithmetic(node, self.value(left), self.value(right))
            case ast.UnaryOp(operator, inner):
                thing = self.value(inner)
                return not thing if isinstance(thing, bool) and type(operator) is ast.Not else thing
            case ast.Starred(inner):
                return self.value(inner)
            case ast.Compare(left):
                return derived(self.value(left))
            case ast.ListComp(item, [loop, *_]) | ast.DictComp(_, item, [loop, *_]):
                return self._comprehension(item, loop)
            case ast.JoinedStr(pieces):
                for piece in pieces:
                    self.value(piece.value if isinstance(piece, ast.FormattedValue) else None)
        return None

    def _comprehension(self, item: ast.expr | None, loop: ast.comprehension) -> Thing:
        items, outside = self.value(loop.iter), self.names
        self.names = outside.new_child()
        try:
            self._take_item(loop.target, items if isinstance(items, tuple | Columns) else Data())
            self.value(item)
        finally:
            self.names = outside
        return Columns() if isinstance(items, Columns) else Data()

    def _attribute(self, owner: Thing, name: str, line: int) -> Thing:
        if name == "columns":
            return Columns()
        if name == "support_":
            return Columns(learned=self.fit_of(owner))
        if not isinstance(owner, Data):
            return owner
        if name in _MEASURES:
            return None
        if name == "index":
            chooses = owner.learned and owner.learned.kind
            return Columns(learned=owner.learned) if chooses else Data(owner.rows)
        if any(column == name for _, column in owner.fits):
            return self.chosen(owner, Columns((name,)), line)
        return self._part(owner, role, line) if (role := role_of(name)) else owner

    def _subscript(self, node: ast.Subscript) -> Thing:
        owner, index = self.value(node.value), node.slice
        if syntax.last_word(node.value) == "c_":
            return derived(self.value(index))
        if isinstance(owner, tuple):
            number = syntax.constant(index)
            return owner[number] if type(number) is int and number < len(owner) else None
        if isinstance(owner, Columns):
            return Columns(learned=getattr(self.value(index), "learned", None) or owner.learned)
        if not isinstance(owner, Data) or owner.learned:
            return owner
        rows, *others = index.elts if isinstance(index, ast.Tuple) and index.elts else [index]
        picked = self.value(rows)
        if isinstance(picked, Columns):
            if len(picked.names) == 1 and picked.names[0] in ("train", "test"):
                return self._part(owner, role_of(picked.names[0]), node.lineno)
            return self.chosen(owner, picked, node.lineno)
        if others and isinstance(columns := self.value(others[0]), Columns):
            owner = self.chosen(owner, columns, node.lineno)
        if isinstance(rows, ast.Slice) and not (rows.lower or rows.upper or rows.step):
            return owner
        role = picked.rows.role if isinstance(picked, Data) else ""
        return self._part(owner, "" if role == owner.rows.role else role, node.lineno)

    def _call(self, node: ast.Call) -> Thing:
        arguments = tuple(map(self.value, node.args))
        keywords = {word.arg or "": self.value(word.value) for word in node.keywords}
        if isinstance(node.func, ast.Attribute):
            owner = self.value(node.func.value)
            if node.func.attr == "pipe" and arguments and isinstance(arguments[0], Function):
                return self._enter(arguments[0], (owner, *arguments[1:]), keywords)
            if by_column := self._function(_by_column(node)):
                return self._enter(by_column, (owner,), {})
            for word in node.keywords if node.func.attr == "assign" else ():
                if word.arg and (of_frame := self._function(word.value)):
                    keywords[word.arg] = self._enter(of_frame, (owner,), {})
            return self.call(node, owner, (*arguments, *keywords.values()))
        name = syntax.called_name(node)
        if isinstance(function := self.names.get(name), Function):
            return self._enter(function, arguments, keywords)
        if function is None and name in self._true_names:
            node = copy(node)
            node.func = ast.Name(self._true_names[name])
        return self.call(node, None, (*arguments, *keywords.values()))

    def _function(self, node: ast.expr | None) -> Function | None:
        match node:
            case ast.Lambda(arguments, body):
                return Function(ast.FunctionDef("", arguments, [ast.Return(body)], []), self.step)
            case ast.Name(name) if isinstance(function := self.names.get(name), Function):
                return function
        return None

    def _enter(
        self, function: Function, arguments: tuple[Thing, ...], keywords: dict[str, Thing]
    ) -> Thing:
        self._calls_left -= 1
        if self._calls_left < 0 or len(self.names.maps) > _DEEPEST_CALL:
            return Data()
        signature = function.node.args
        names = syntax.parameters(signature)
        positional = names[: len(signature.posonlyargs) + len(signature.args)]
        local: dict[str, Thing] = dict.fromkeys(names)
        local.update(zip(positional[::-1], map(self.value, signature.defaults[::-1]), strict=False))
        local.update(zip(positional, arguments, strict=False), **keywords)
        result = self._run(function, local)
        return result if any(flatten(result)) else Data()

    def _try_out(self, function: Function) -> None:
        """Walk a function on unknown data, as it may never be called where that can be seen."""
        if len(self.names.maps) == 1:
            outside, line = self.names, function.node.lineno
            read = {each.id for each in ast.walk(function.node) if isinstance(each, ast.Name)}
            self.names = ChainMap({n: None for n in read if n in outside and outside[n] is None})
            names = syntax.parameters(function.node.args)
            try:
                self._run(function, {name: self._as_named(name, Data(), line) for name in names})
            finally:
                self.names = outside

    def _run(self, function: Function, local: dict[str, Thing]) -> Thing:
        outside = self.names, self.step, self.is_sure
        self.names, self.step = self.names.new_child(local), function.step
        try:
            self._block(function.node.body)
            return local.get(_RETURNED)
        finally:
            self.names, self.step, self.is_sure = outside


def _by_column(node: ast.Call) -> ast.expr | None:
    """The function in `frame.apply(...)` or `groups.transform(...)`, which gets whole columns."""
    match node:
        case ast.Call(
            ast.Attribute(ast.Name(), "apply") | ast.Attribute(_, "transform"),
            [function],
            [],
        ):
            return function
    return None


def _apart(thing: Thing) -> Thing:
    """A piece of some data is a thing of its own, which a change in place leaves alone."""
    return replace(thing) if isinstance(thing, Data) else thing
