"""Small questions about syntax trees."""

import ast


def called_name(call: ast.Call) -> str:
    """The last word before the brackets: `fit` for `model.fit(X)`."""
    return last_word(call.func)


def last_word(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def root_name(node: ast.expr, *, through_calls: bool = False) -> str:
    """The variable that an expression starts from: `df` for `df.loc[0].a`."""
    while True:
        if isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        elif through_calls and isinstance(node, ast.Call):
            node = node.func
        else:
            return node.id if isinstance(node, ast.Name) else ""


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((word.value for word in call.keywords if word.arg == name), None)


def argument(call: ast.Call, position: int, name: str) -> ast.expr | None:
    return call.args[position] if position < len(call.args) else keyword(call, name)


def constant(node: ast.expr | None) -> object:
    return node.value if isinstance(node, ast.Constant) else None


def strings(node: ast.expr | None) -> tuple[str, ...]:
    """The text of `"a"` or of `["a", "b"]`; nothing for any other expression."""
    items = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
    found = tuple(text for item in items if isinstance(text := constant(item), str))
    return found if len(found) == len(items) else ()


def is_in_place(call: ast.Call) -> bool:
    return constant(keyword(call, "inplace")) is True


def asks_missing(node: ast.expr) -> bool:
    """Whether it is like `df.a.isna()`, or an index that starts with that."""
    first = node.elts[0] if isinstance(node, ast.Tuple) and node.elts else node
    return isinstance(first, ast.Call) and called_name(first) in ("isna", "isnull", "isnan")


def parameters(arguments: ast.arguments) -> list[str]:
    listed = [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
    return [each.arg for each in (*listed, arguments.vararg, arguments.kwarg) if each]
