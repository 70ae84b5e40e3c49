"""A function's signature and docstring as a JSON Schema, and the way back to a call."""

import dataclasses
import inspect
import json
import sys
import typing
from annotationlib import Format, get_annotations
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from inspect import Parameter
from typing import Any

from ipyopair.commands.annotations import (
    SCALARS,
    UNTYPED,
    Form,
    array_of,
    form_of,
    or_variable,
    resolve,
)
from ipyopair.commands.call import Call
from ipyopair.commands.docstring import read_docstring
from ipyopair.commands.results import survives_json
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.core.text import one_line


class Signature:
    """What a function or a record class takes, and how to call it with arguments that fit.

    `within` holds the record classes that are being read, as one may contain itself.
    """

    def __init__(self, function: Callable[..., Any], within: tuple[type, ...] = ()) -> None:
        written = without_partials(function)
        self.name: str = getattr(written, "__name__", type(written).__name__)
        self.description, notes = read_docstring(inspect.getdoc(written) or "")
        self.rest = ""  # the name of *args
        self.schema: Json = {"type": "object", "properties": {}, "required": []}
        self.schema["additionalProperties"] = False
        self._function, self._signature = function, _signature_of(function)
        self._record = partial(_record, within=within)
        self._forms: dict[str, Form] = {}
        self._others = UNTYPED  # the form of each of **kwargs
        self._call_parameter = ""

        scope = _scope_of(written)
        for name, parameter in self._signature.parameters.items():
            is_annotated = parameter.annotation is not parameter.empty
            hint = resolve(parameter.annotation, scope) if is_annotated else Any
            if hint is Call:
                self._call_parameter = name
            else:
                self._add(parameter, hint, notes.get(name, ""))

    def _add(self, parameter: Parameter, hint: Any, about: str) -> None:
        name, default = parameter.name, parameter.default
        if hint is Any and default is not None and type(default) in SCALARS:
            hint = type(default)
        form = UNTYPED if hint is Any else form_of(hint, self._record)
        if parameter.kind is parameter.VAR_KEYWORD:
            self._others, self.schema["additionalProperties"] = form, form.schema
            return
        if parameter.kind is parameter.VAR_POSITIONAL:
            self.rest, form = name, array_of(form, tuple)
        elif default is parameter.empty:
            self.schema["required"].append(name)
        elif default is not None and survives_json(default):
            form = form.having(default=json.loads(json.dumps(default)))  # plain, even if an enum
        if about:
            form = form.having(description=f"{about} {form.schema.get('description', '')}".strip())
        self._forms[name], self.schema["properties"][name] = form, form.schema

    def convert(self, arguments: Json, call: Call) -> Json:
        """Valid JSON arguments as the Python values that the annotations ask for."""
        converted = {}
        for name, value in arguments.items():
            form = self._forms.get(name, self._others)
            if "default" in form.schema and value == form.schema["default"]:
                continue  # the function's own need not fit its annotation
            try:
                converted[name] = form.convert(value, call)
            except Exception as error:  # a class's own checks can raise anything
                reason = one_line(str(error), 300)
                raise OpairError(f"Argument {name} is not valid: {reason}") from None
        return converted

    def invoke(self, arguments: Json, call: Call) -> Any:
        """Call the function with converted arguments."""
        keywords: Json = arguments | ({self._call_parameter: call} if self._call_parameter else {})
        rest, positional = keywords.pop(self.rest, ()), []
        for name, parameter in self._signature.parameters.items():
            if parameter.kind is parameter.POSITIONAL_ONLY or (
                parameter.kind is parameter.POSITIONAL_OR_KEYWORD
                and (rest or parameter.default is parameter.empty)
            ):
                positional.append(keywords.pop(name, parameter.default))
        return self._function(*positional, *rest, **keywords)


def without_partials(function: Callable[..., Any]) -> Callable[..., Any]:
    while isinstance(function, partial) and not hasattr(function, "__wrapped__"):
        function = function.func
    return function


def _signature_of(function: Any) -> inspect.Signature:
    if typing.is_typeddict(function):
        field = partial(Parameter, kind=Parameter.KEYWORD_ONLY)
        defaults = dict.fromkeys(function.__required_keys__, Parameter.empty)
        hints = get_annotations(function, format=Format.FORWARDREF).items()
        with suppress(ValueError):  # a key that is no identifier
            return inspect.Signature(
                [field(name, annotation=hint, default=defaults.get(name)) for name, hint in hints]
            )
        return inspect.Signature([Parameter("fields", Parameter.VAR_KEYWORD)])
    try:
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    except TypeError, ValueError:
        raise OpairError(f"{function!r} has no signature. Wrap it in a function.") from None


def _scope_of(function: Any) -> dict[str, Any]:
    """The names that its string annotations can use."""
    function = inspect.unwrap(function)
    module = sys.modules.get(getattr(function, "__module__", ""))
    return getattr(function, "__globals__", None) or getattr(module, "__dict__", {})


def _record(kind: type, within: tuple[type, ...]) -> Form | None:
    """A TypedDict, dataclass, named tuple or pydantic model is written as a JSON object."""
    is_dict = typing.is_typeddict(kind)
    has_fields = hasattr(kind, "_fields") or hasattr(kind, "model_fields")
    if not (is_dict or has_fields or dataclasses.is_dataclass(kind)):
        return None
    fields = cache(lambda: Signature(kind, (*within, kind)))

    def build(value: Json, call: Call) -> Any:
        return fields().invoke(fields().convert(value, call), call)

    form = Form({"type": "object"} if kind in within else fields().schema, build)
    return form if is_dict else or_variable(form)
