"""Arguments declared one by one, for `Agent.register_command`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ipyopair.commands.command import no_parameters
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
lazy from ipyopair.commands.validation import Validator

_TYPES = ("string", "integer", "number", "boolean", "array", "object")
_CONSTRAINTS = {
    "minLength": ("string",),
    "maxLength": ("string",),
    "minimum": ("integer", "number"),
    "maximum": ("integer", "number"),
    "items": ("array",),
    "minItems": ("array",),
    "maxItems": ("array",),
    "properties": ("object",),
}


@dataclass(frozen=True)
class CommandArgument:
    """One argument. `items` and `properties` are JSON Schema; every constraint is enforced.

    Without a `type`, it is the one that the constraints or the default imply, else "string".
    """

    name: str
    type: str | None = None
    description: str = ""
    required: bool = False
    default: Any = None
    enum: Sequence[Any] | None = None
    items: Json | None = None
    properties: Json | None = None
    minLength: int | None = None
    maxLength: int | None = None
    minimum: float | None = None
    maximum: float | None = None
    minItems: int | None = None
    maxItems: int | None = None

    def __post_init__(self) -> None:
        try:
            if not isinstance(self.name, str) or not self.name:
                raise OpairError("its name must be a non-empty string")
            if self.type is not None and self.type not in _TYPES:
                raise OpairError(f"its type is {self.type!r}, not one of {', '.join(_TYPES)}.")
            check = Validator({"properties": {self.name: self.schema}})
            self._check_constraints()
            if "default" in self.schema:
                check({self.name: self.schema["default"]})
        except OpairError as error:
            raise OpairError(f"CommandArgument {self.name!r} is not valid: {error}") from None

    def _check_constraints(self) -> None:
        schema = self.schema
        for rule, types in _CONSTRAINTS.items():
            if rule in schema and schema.get("type", types[0]) not in types:
                raise OpairError(f"{rule} needs the type {' or '.join(types)}.")
        for low in ("minimum", "minLength", "minItems"):
            high = low.replace("min", "max")
            if low in schema and high in schema and schema[low] > schema[high]:
                raise OpairError(f"{low} is above {high}, so no value could pass.")

    @cached_property
    def schema(self) -> Json:
        rules = {rule: getattr(self, rule) for rule in (*_CONSTRAINTS, "default")}
        rules["enum"] = None if self.enum is None else list(self.enum)
        rules["description"] = self.description or None
        given = _as_json({rule: value for rule, value in rules.items() if value is not None})
        implied = [types[-1] for rule, types in _CONSTRAINTS.items() if rule in given]
        examples = [*given.get("enum", ()), given.get("default", "")]
        kind = self.type or next(iter(implied), None)
        if kind is None and all(isinstance(example, str) for example in examples):
            kind = "string"
        if kind == "array":
            given.setdefault("items", {})  # OpenAI refuses an array without
        return ({"type": kind} if kind else {}) | given


def _as_json(rules: Json) -> Json:
    """NumPy's and pandas' values become plain ones: what no request can carry breaks every turn."""
    try:
        return dict(json.loads(json.dumps(rules, default=lambda v: v.tolist(), allow_nan=False)))
    except AttributeError, TypeError, ValueError:
        raise OpairError("it holds a value that JSON cannot, such as a date or infinity.") from None


def parameters_of(arguments: Iterable[CommandArgument | Json]) -> Json:
    parameters: Json = no_parameters() | {"required": []}
    for given in arguments:
        argument = CommandArgument(**given) if isinstance(given, dict) else given
        if not isinstance(argument, CommandArgument):
            raise OpairError(f"{given!r} is no argument. Use CommandArgument(name=..., type=...).")
        if argument.name in parameters["properties"]:
            raise OpairError(f"Two arguments are named {argument.name}. Rename one.")
        parameters["properties"][argument.name] = argument.schema
        if argument.required:
            parameters["required"].append(argument.name)
    return parameters


def refined(signature: Json, arguments: Iterable[CommandArgument | Json]) -> Json:
    """The schema of a function's signature, with these arguments in place of their namesakes."""
    given = parameters_of(arguments)
    for name in given["properties"]:
        if name not in signature["properties"] and signature["additionalProperties"] is False:
            raise OpairError(f"The function has no parameter {name}. Rename that argument.")
    required = list(dict.fromkeys(signature["required"] + given["required"]))
    properties = signature["properties"] | given["properties"]
    return signature | {"properties": properties, "required": required}
