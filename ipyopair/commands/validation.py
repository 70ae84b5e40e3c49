"""One validator for people's arguments and models'."""

import math
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NoReturn

import fastjsonschema

from ipyopair.core import limits
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.core.text import did_you_mean, one_line

_DRAFT = "http://json-schema.org/draft-07/schema#"


class _NoFetching(dict[str, Any]):
    """Claims every URL scheme, so that fastjsonschema never opens a `$ref` itself."""

    def __contains__(self, scheme: object) -> bool:
        return True

    def __getitem__(self, scheme: str) -> Any:
        return self._refuse

    @staticmethod
    def _refuse(address: str) -> NoReturn:
        raise ValueError(f"it refers to {address}, and outside references are never fetched")


class Validator:
    """Checks a value against a JSON Schema."""

    def __init__(self, schema: Json) -> None:
        self._schema = schema
        try:
            self._check = fastjsonschema.compile(
                deepcopy(schema) | {"$schema": _DRAFT},
                handlers=_NoFetching(),
                use_default=False,
                use_formats=False,
            )
        except Exception as error:  # a malformed schema can fail anywhere in the compiler
            raise OpairError(f"The schema is not valid: {error}") from None

    def __call__(self, arguments: Any) -> Any:
        """The arguments with their defaults filled in, or `OpairError` naming the broken rule."""
        _check_shape(arguments)
        try:
            self._check(arguments)
        except fastjsonschema.JsonSchemaValueException as error:
            raise OpairError(_explain(error)) from None
        if not isinstance(arguments, dict):
            return arguments
        defaults = {
            name: deepcopy(schema["default"])
            for name, schema in self._schema.get("properties", {}).items()
            if isinstance(schema, dict) and "default" in schema
        }
        return defaults | _whole_numbers(arguments, self._schema)


def _children(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        yield from value.values() if isinstance(value, dict) else value


def _check_shape(arguments: Any) -> None:
    level = [arguments]
    for _ in range(limits.ARGUMENT_DEPTH + 2):
        if any(isinstance(value, float) and not math.isfinite(value) for value in level):
            raise OpairError("Numbers must be finite: NaN and infinity pass no bound.")
        if not (level := [child for value in level for child in _children(value)]):
            return
    raise OpairError(f"The arguments are nested more than {limits.ARGUMENT_DEPTH} levels deep.")


def _whole_numbers(value: Any, schema: Any) -> Any:
    """JSON Schema counts 3.0 as an integer; a handler that asked for one should get 3."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, float) and schema.get("type") in ("integer", ["integer", "null"]):
        return int(value)
    if isinstance(value, list):
        return [_whole_numbers(item, schema.get("items")) for item in value]
    if isinstance(value, dict):
        known = schema.get("properties", {})
        return {name: _whole_numbers(item, known.get(name)) for name, item in value.items()}
    return value


def _explain(error: Any) -> str:
    place = error.name.removeprefix("data").removeprefix(".")
    inside = f"{place}." if place else ""
    if error.rule == "required":
        missing = [inside + name for name in error.rule_definition if name not in error.value]
        return f"Argument {', '.join(missing)} is required."
    if error.rule == "additionalProperties":
        known = error.definition.get("properties", {})
        unknown = next((name for name in error.value if name not in known), "")
        return f"There is no argument {inside}{unknown}.{did_you_mean(unknown, known)}"
    rule = error.message.removeprefix(error.name).strip()
    subject = f"Argument {place}" if place else "The arguments"
    problem = f"{subject} {rule} ({error.rule}), but got {one_line(repr(error.value), 60)}."
    wants_json = error.rule == "type" and ("array" in rule or "object" in rule)
    return problem + ' Write it as JSON, like ["a", "b"] or {"a": 1}.' * wants_json
