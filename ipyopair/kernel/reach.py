"""Which variables a piece of code can touch, told from its text and the functions that it calls."""

import ast
import dis
import re
import types
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ipyopair.kernel.kinds import is_users

# With one of these, code can reach a variable without naming it.
_DYNAMIC = frozenset({"globals", "locals", "exec", "eval", "__main__"})
_DYNAMIC_MAGICS = frozenset({"run", "rerun", "reset", "reset_selective", "store", "xdel"})
_MAGIC_CALLS = ("run_line_magic", "run_cell_magic", "system", "getoutput")
_CHANGING_METHOD = re.compile(
    r"(?:partial_)?fit\w*|set_\w+|\w*[a-z]_|add|append|appendleft|clear|discard|extend|fill|insert"
    r"|insert_column|drop_in_place|load_state_dict|pop|popitem|popleft|put|remove|resize|reverse"
    r"|setdefault|sort|step|update"
)
_CHANGING_FUNCTION = frozenset({"shuffle", "copyto", "fill_diagonal", "setattr", "heappush"})


@dataclass
class Reach:
    """`used` names are read, and `bound` ones assigned or deleted.

    Anything used may be changed in place; `altered` holds the names for which that is likely.
    `anything` means that the code can reach variables without naming them.
    """

    used: set[str] = field(default_factory=set)
    bound: set[str] = field(default_factory=set)
    altered: set[str] = field(default_factory=set)
    strings: list[str] = field(default_factory=list)
    anything: bool = False

    def add_text(self, code: str) -> None:
        """Take in code that cannot be parsed, by assuming the most of every word."""
        for names in (self.used, self.bound, self.altered):
            names.update(words_of(code))

    def add_function(self, function: types.FunctionType) -> None:
        for code in _code_objects(function.__code__):
            for instruction in dis.get_instructions(code):
                if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    self.used.add(instruction.argval)
                    self.altered.add(instruction.argval)
                    self.anything |= instruction.argval in ("globals", "exec", "eval")
                elif instruction.opname in ("STORE_GLOBAL", "DELETE_GLOBAL"):
                    self.bound.add(instruction.argval)


def words_of(text: str) -> list[str]:
    return re.findall(r"(?<!\w)[^\W\d]\w*", text)


def is_notebook_function(value: object, namespace: Mapping[str, Any]) -> bool:
    return type(value) is types.FunctionType and value.__globals__ is namespace


def reach_of(python: str, namespace: Mapping[str, Any]) -> Reach:
    """The reach of code whose magics IPython has already turned into calls."""
    reach = Reach()
    try:
        nodes = list(ast.walk(ast.parse(python)))
    except SyntaxError, ValueError, RecursionError, MemoryError:
        reach.add_text(python)
        return reach
    for node in nodes:
        _visit(node, reach, namespace)
    reach.anything |= not _DYNAMIC.isdisjoint(reach.used)
    followed: set[str] = set()
    while waiting := reach.used - followed:
        followed |= waiting
        for name in waiting:
            if is_notebook_function(namespace.get(name), namespace):
                reach.add_function(namespace[name])
    return reach


def _visit(node: ast.AST, reach: Reach, namespace: Mapping[str, Any]) -> None:
    match node:
        case ast.Name(name, ast.Load()):
            reach.used.add(name)
        case ast.Name(name) | ast.FunctionDef(name) | ast.ClassDef(name):
            reach.bound.add(name)
        case ast.AugAssign(target):
            reach.used.update(_root(target))
        case (
            ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store() | ast.Del())
        ):
            reach.altered.update(_root(node))
        case ast.Attribute(attr="user_ns" | "user_global_ns" | "run_cell"):
            reach.anything = True
        case ast.Constant(str(text)):
            reach.strings.append(text)
        case ast.Call(ast.Name("vars"), []):
            reach.anything = True
        case ast.Call(ast.Attribute(attr=method), [ast.Constant(str(first)), *_]) if (
            method in _MAGIC_CALLS
        ):
            reach.anything |= first in _DYNAMIC_MAGICS
            for argument in node.args:
                if isinstance(argument, ast.Constant):
                    reach.add_text(str(argument.value))
        case ast.Call():
            reach.altered.update(_altered_by(node, namespace))


def _altered_by(call: ast.Call, namespace: Mapping[str, Any]) -> Iterator[str]:
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    owner = next((namespace.get(root) for root in _root(call.func)), None)
    own_code = is_users(owner if type(owner) is types.FunctionType else type(owner))
    if own_code or "inplace" in keywords or _CHANGING_METHOD.fullmatch(name):
        yield from _root(call.func)
    if own_code or name in _CHANGING_FUNCTION:
        for argument in (*call.args, *keywords.values()):
            yield from _root(argument)
    elif "out" in keywords:
        yield from _root(keywords["out"])


def _root(node: ast.AST) -> list[str]:
    """The variable at the start of `a.b[c].d`, if there is one."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return [node.id] if isinstance(node, ast.Name) else []


def _code_objects(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _code_objects(constant)
