"""An annotation as a JSON Schema, and the way from JSON that fits it to the Python value."""

import numbers
import typing
from collections import abc
from collections.abc import Callable
from contextlib import suppress
from datetime import date, time
from enum import Enum
from pathlib import Path, PurePath
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, NamedTuple

from ipyopair.commands.call import Call, Input
from ipyopair.commands.slash import types_of
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json

SCALARS: dict[object, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    NoneType: "null",
}
_JSON_TYPES = SCALARS | {list: "array", dict: "object"}
_COLLECTIONS = (list, tuple, set, frozenset, abc.Sequence, abc.Iterable, abc.Collection, abc.Set)
# By name, so that nothing is imported for them.
_MADE_FROM_TEXT = ("decimal.Decimal", "fractions.Fraction", "uuid.UUID")
_BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}


class Form(NamedTuple):
    """How a value is written as JSON, and how it is read back."""

    schema: Json
    convert: Callable[[Any, Call], Any] = lambda value, call: value

    def having(self, **keywords: Any) -> Form:
        return Form(self.schema | keywords, self.convert)


# The form of a class that is made of named fields, or None for any other class.
ReadRecord = Callable[[type], Form | None]


def resolve(annotation: Any, scope: dict[str, Any]) -> Any:
    """The annotation with its strings evaluated; `Any` if one names something undefined."""
    if type(annotation) is type:
        return annotation
    with suppress(Exception):
        holder = SimpleNamespace(__annotations__={"it": annotation})
        return typing.get_type_hints(holder, scope, include_extras=True)["it"]
    return Any


def form_of(annotation: Any, record: ReadRecord) -> Form:
    origin, inner = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if isinstance(origin, typing.TypeAliasType):
        return _aliased(origin, inner, record)
    if origin in (typing.Annotated, typing.Required, typing.NotRequired):
        return _annotated(form_of(inner[0], record), inner[1:])
    if origin in (typing.Union, UnionType):
        options = [form_of(option, record) for option in inner if option is not NoneType]
        return _optional(_either(options)) if NoneType in inner else _either(options)
    if origin is typing.Literal:
        return _choices(list(inner))
    if origin in (Any, object) or not isinstance(origin, type):
        return Form({})
    if origin in SCALARS:
        return Form({"type": SCALARS[origin]})
    if origin in _COLLECTIONS:
        item = form_of(inner[0] if len(set(inner) - {...}) == 1 else Any, record)
        build: Any = origin if origin in (tuple, set, frozenset) else list
        form = array_of(item, build)
        is_fixed = origin is tuple and inner and ... not in inner
        return form.having(minItems=len(inner), maxItems=len(inner)) if is_fixed else form
    if origin in (dict, abc.Mapping, abc.MutableMapping):
        key, value = inner if len(inner) == 2 else (str, Any)
        return _mapping(key if key in (int, float) else str, form_of(value, record))
    return record(origin) or _class(origin)


def _aliased(alias: typing.TypeAliasType, arguments: tuple[Any, ...], record: ReadRecord) -> Form:
    """The form behind `type Ids = list[int]`. One that refers to itself takes any value."""
    with suppress(NameError, TypeError):
        value = alias.__value__[arguments] if arguments else alias.__value__
        if not _holds(value, alias, set()):
            return form_of(value, record)
    return Form({})


def _holds(annotation: Any, alias: typing.TypeAliasType, followed: set[object]) -> bool:
    origin, inner = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if isinstance(origin, typing.TypeAliasType) and origin not in followed:
        followed.add(origin)
        inner += (origin.__value__,)
    return origin is alias or any(_holds(each, alias, followed) for each in inner)


def _class(kind: type) -> Form:
    make: Callable[[Any], Any] = Path if issubclass(kind, PurePath) else kind
    if issubclass(kind, Enum):
        return _choices(list(kind))
    if issubclass(kind, date | time):
        schema = {"type": "string", "description": "In ISO 8601 form."}
        return Form(schema, lambda value, _: kind.fromisoformat(value))
    if make is Path or f"{kind.__module__}.{kind.__name__}" in _MADE_FROM_TEXT:
        return Form({"type": "string"}, lambda value, _: make(value))
    if issubclass(kind, numbers.Real) and not hasattr(kind, "__abstractmethods__"):  # NumPy's
        name = "integer" if issubclass(kind, numbers.Integral) else "number"
        return Form({"type": name}, lambda value, _: make(value))
    # JSON cannot carry a frame or an estimator, so such an argument names a kernel variable.
    about = f"The name of a variable that holds a {kind.__name__}."
    return Form({"type": "string", "description": about}, _variable)


def or_variable(record: Form) -> Form:
    """A record that is written out, or else named."""

    def convert(value: Any, call: Call) -> Any:
        return (_variable if isinstance(value, str) else record.convert)(value, call)

    about = "An object, or the name of a variable that holds one."
    return Form(record.schema | {"type": ["object", "string"], "description": about}, convert)


def _variable(name: str, call: Call) -> Any:
    if (name := name.removeprefix("@")) not in call.namespace:
        raise OpairError(f"There is no variable named {name}. Pass a variable's name.")
    call.ledger.inputs.add(Input("variable", name))
    return call.namespace[name]


def _value_or_variable(value: Any, call: Call) -> Any:
    is_variable = isinstance(value, str) and value.startswith("@") and value[1:] in call.namespace
    return _variable(value, call) if is_variable else value


UNTYPED = Form({"description": "@NAME passes the variable NAME."}, _value_or_variable)


def _annotated(form: Form, notes: tuple[Any, ...]) -> Form:
    """Take up a description, and the bounds that pydantic's `Field` and annotated-types give."""
    sized = "Items" if form.schema.get("type") == "array" else "Length"
    keywords = _BOUNDS | {"min_length": f"min{sized}", "max_length": f"max{sized}"}
    for note in notes:
        if about := note if isinstance(note, str) else getattr(note, "description", None):
            form = form.having(description=str(about))
        for rule in getattr(note, "metadata", [note]):
            bounds = {keyword: getattr(rule, name, None) for name, keyword in keywords.items()}
            form = form.having(**{k: v for k, v in bounds.items() if isinstance(v, int | float)})
    return form


def _choices(members: list[Any]) -> Form:
    spellings = [_spelling(member) for member in members]
    kinds = {SCALARS[type(spelling)] for spelling in spellings}
    schema = ({"type": kinds.pop()} if len(kinds) == 1 else {}) | {"enum": spellings}
    return Form(schema, lambda value, _: members[spellings.index(value)])


def _spelling(member: Any) -> Any:
    if isinstance(member, Enum):
        return member.value if type(member.value) in SCALARS else member.name
    return member if type(member) in SCALARS else str(member)


def _either(options: list[Form]) -> Form:
    """The first option that can take the value does."""

    def convert(value: Any, call: Call) -> Any:
        fitting = [option for option in options if _fits(value, option.schema)]
        for option in fitting[:-1]:
            with suppress(Exception):
                return option.convert(value, call)
        return fitting[-1].convert(value, call) if fitting else value

    schemas = [option.schema for option in options]
    return options[0] if len(options) == 1 else Form({"anyOf": schemas}, convert)


def _fits(value: Any, schema: Json) -> bool:
    given = _JSON_TYPES[type(value)]
    wanted = types_of(schema) or [given]
    return given in wanted or (given == "integer" and "number" in wanted)


def _optional(form: Form) -> Form:
    additions = {"anyOf": {"type": "null"}, "enum": None}
    schema = form.schema | {
        key: [*form.schema[key], null] for key, null in additions.items() if key in form.schema
    }
    if "type" in schema:
        schema["type"] = [*types_of({"type": schema["type"]}), "null"]
    return Form(schema, lambda value, call: None if value is None else form.convert(value, call))


def array_of(item: Form, build: Callable[[Any], Any]) -> Form:
    return Form(
        {"type": "array", "items": item.schema},
        lambda values, call: build(item.convert(value, call) for value in values),
    )


def _mapping(key: Callable[[str], Any], item: Form) -> Form:
    return Form(
        {"type": "object"} | ({"additionalProperties": item.schema} if item.schema else {}),
        lambda values, call: {key(name): item.convert(v, call) for name, v in values.items()},
    )
