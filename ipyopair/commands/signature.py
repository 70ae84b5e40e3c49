"""A function's signature and docstring as a JSON Schema, and the way back to a call."""

import inspect
import json
import re
import textwrap
import typing
from collections import abc
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from enum import Enum
from pathlib import Path, PurePath
from types import NoneType, UnionType
from typing import Any, NamedTuple

from ipyopair.commands.call import Call, Input
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json

Convert = Callable[[Any, Call], Any]

_SCALARS: dict[object, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    NoneType: "null",
}
_COLLECTIONS = (list, tuple, set, frozenset, abc.Sequence, abc.Iterable, abc.Collection)
_SECTION = re.compile(
    r"^(?:(?:Args|Arguments|Parameters|Returns|Raises|Examples?):$|\w+\n-{3,}$|:param )", re.M
)
_ENTRY = re.compile(
    r"^(?!Args:|Arguments:|Parameters:)(?P<indent> *)(?P<sphinx>:param (?:\S+ )?)?\**(?P<name>\w+)"
    r"(?: \(.*?\))?(?: ?:|$)(?P<first>.*)(?P<more>(?:\n(?P=indent) +\S.*)*)",
    re.M,
)


class _Type(NamedTuple):
    schema: Json
    convert: Convert = lambda value, call: value


def _variable(name: str, call: Call) -> Any:
    if name not in call.namespace:
        raise OpairError(f"There is no variable named {name}. Pass a variable's name.")
    call.ledger.inputs.add(Input("variable", name))
    return call.namespace[name]


def _read_type(annotation: Any) -> _Type:
    origin, inner = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin in (typing.Annotated, typing.Required, typing.NotRequired):
        return _read_type(inner[0])
    if origin in (typing.Union, UnionType):
        return _union([_read_type(option) for option in inner if option is not NoneType], inner)
    if origin is typing.Literal:
        return _Type(_choices(list(inner)))
    if origin in (Any, object) or not isinstance(origin, type):
        return _Type({})
    if origin in _SCALARS:
        return _Type({"type": _SCALARS[origin]})
    if origin in _COLLECTIONS:
        return _array(origin, inner)
    if typing.is_typeddict(origin):
        fields = {key: _read_type(hint).schema for key, hint in _hints(origin).items()}
        required = sorted(getattr(origin, "__required_keys__", ()))
        return _Type({"type": "object", "properties": fields, "required": required})
    if origin in (dict, abc.Mapping):
        values = _read_type(inner[1]).schema if inner else {}
        return _Type({"type": "object"} | ({"additionalProperties": values} if values else {}))
    return _read_class(origin)


def _read_class(kind: type) -> _Type:
    if issubclass(kind, Enum):
        return _Type(_choices([member.value for member in kind]), lambda value, _: kind(value))
    if issubclass(kind, PurePath):
        return _Type({"type": "string"}, lambda value, _: Path(value))
    if issubclass(kind, date):
        schema = {"type": "string", "description": "In ISO 8601 form."}
        return _Type(schema, lambda value, _: kind.fromisoformat(value))
    # JSON cannot carry a frame or an estimator, so such an argument names a kernel variable.
    about = f"The name of a variable that holds a {kind.__name__}."
    return _Type({"type": "string", "description": about}, _variable)


def _choices(values: list[Any]) -> Json:
    kinds = {_SCALARS.get(type(value)) for value in values}
    return ({"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}) | {
        "enum": values
    }


def _union(options: list[_Type], members: tuple[Any, ...]) -> _Type:
    nullable = [{"type": "null"}] if NoneType in members else []
    if len(options) > 1:
        return _Type({"anyOf": [option.schema for option in options] + nullable})
    schema, convert = options[0]
    if "type" in schema:
        schema = schema | {"type": [schema["type"], "null"]}
    if "enum" in schema:
        schema = schema | {"enum": [*schema["enum"], None]}
    return _Type(schema, lambda value, call: None if value is None else convert(value, call))


def _array(origin: type, inner: tuple[Any, ...]) -> _Type:
    fixed = origin is tuple and inner and ... not in inner
    item = _read_type(inner[0] if len(set(inner) - {...}) == 1 else Any)
    size = {"minItems": len(inner), "maxItems": len(inner)} if fixed else {}
    build = origin if origin in (tuple, set, frozenset) else list
    return _Type(
        {"type": "array", "items": item.schema, **size},
        lambda values, call: build(item.convert(value, call) for value in values),
    )


def _hints(annotated: Any) -> dict[str, Any]:
    """The annotations; one that names something undefined is treated as missing."""
    with suppress(Exception):
        return typing.get_type_hints(annotated)
    return {}


def _parameter_help(notes: str) -> dict[str, str]:
    """The parameters' descriptions in a Google, NumPy or Sphinx docstring."""
    found: dict[str, str] = {}
    for match in _ENTRY.finditer(notes):
        is_numpy = not (match["indent"] or match["sphinx"])  # its first line holds only the type
        words = match["more"] if is_numpy else match["first"] + match["more"]
        found.setdefault(match["name"], " ".join(words.split()))
    return found


class Signature:
    """What a function takes, as a schema, and how to call it with arguments that fit."""

    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            self._parameters = inspect.signature(function).parameters
        except (TypeError, ValueError):
            raise OpairError(f"{function!r} has no signature. Wrap it in a function.") from None
        doc = inspect.getdoc(function) or ""
        section = _SECTION.search(doc)
        self.description = textwrap.dedent(doc[: section.start()] if section else doc).strip()
        notes = _parameter_help(doc[section.start() :]) if section else {}

        hints = _hints(function)
        self._converters: dict[str, Convert] = {}
        self._call_parameter = next((name for name in hints if hints[name] is Call), "")
        self.schema: Json = {"type": "object", "properties": {}, "required": []}
        self.schema["additionalProperties"] = False
        for name, parameter in self._parameters.items():
            if parameter.kind is not parameter.VAR_KEYWORD and name != self._call_parameter:
                self._add(parameter, hints.get(name, Any), notes.get(name, ""))

    def _add(self, parameter: inspect.Parameter, hint: Any, about: str) -> None:
        default = parameter.default
        if hint is Any and default is not None and type(default) in _SCALARS:
            hint = type(default)
        if parameter.kind is parameter.VAR_POSITIONAL:
            schema, convert = _array(list, (hint,))
        else:
            schema, convert = _read_type(hint)
            if default is parameter.empty:
                self.schema["required"].append(parameter.name)
            elif default is not None:
                with suppress(TypeError, ValueError):  # a default that JSON cannot carry
                    if json.loads(json.dumps(default, allow_nan=False)) == default:
                        schema = schema | {"default": default}
        if about := f"{about} {schema.get('description', '')}".strip():
            schema = schema | {"description": about}
        self.schema["properties"][parameter.name] = schema
        self._converters[parameter.name] = convert

    def bind(self, arguments: Json, call: Call) -> tuple[list[Any], Json]:
        """The positional and keyword arguments for the function."""
        positional: list[Any] = []
        keywords = {}
        for name, parameter in self._parameters.items():
            value: Any = call if name == self._call_parameter else parameter.default
            if name in arguments:
                try:
                    value = self._converters[name](arguments[name], call)
                except ValueError as error:
                    raise OpairError(f"Argument {name} is not valid: {error}") from None
            if parameter.kind is parameter.VAR_POSITIONAL:
                positional += value if name in arguments else []
            elif parameter.kind is parameter.KEYWORD_ONLY:
                keywords[name] = value
            elif parameter.kind is not parameter.VAR_KEYWORD:
                positional.append(value)
        return positional, keywords
