"""A server's argument schemas: checked, and put in a form that every provider takes."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from ipyopair.core import limits
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json

_Path = tuple[str, ...]

_COMBINERS = ("allOf", "anyOf", "oneOf")
_ONE_SCHEMA = (
    *("items", "contains", "additionalProperties", "propertyNames"),
    *("not", "if", "then", "else"),
)
_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
# The validator turns these values into code, so each must be of its kind. Others are left out.
_KINDS: dict[str, Any] = {
    **dict.fromkeys(("$ref", "title", "description", "format", "pattern"), str),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), int),
    **dict.fromkeys(("minProperties", "maxProperties"), int),
    **dict.fromkeys(("minimum", "maximum", "multipleOf"), int | float),
    **dict.fromkeys(("exclusiveMinimum", "exclusiveMaximum"), int | float),
    **dict.fromkeys(("required", "enum", "examples", *_COMBINERS), list),
    **dict.fromkeys(("const", "default"), object),
    **dict.fromkeys(_ONE_SCHEMA, dict | bool),
    **dict.fromkeys(_NAMED_SCHEMAS, dict),
    "type": str | list,
    "uniqueItems": bool,
}
# What patterns may hold in JavaScript, Go or Rust, but not in Python. The server checks those.
_FOREIGN = re.compile(r"\\[pPu]\{|\(\?<[A-Za-z]|\\[wds]-[^\]]|-\\[wds]|\[\^?\]|\[:\w+:\]|\\[zhR]")


def checked_schema(schema: Any, patterns: bool = True) -> Json:
    """The keywords that are understood here, or `OpairError` naming what is wrong.

    Without `patterns`, regular expressions are left to the server: a slow one stalls all threads.
    """
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        raise OpairError('it must be a JSON Schema of type "object"')
    if schema and not any(key in _KINDS or key.startswith("$") for key in schema):
        schema = {"properties": schema}  # a manifest that lists the arguments directly
    seen: dict[_Path, Any] = {}
    checked = _checked(schema, (), seen)
    for part in (part for part in seen.values() if isinstance(part, dict)):
        if "$ref" in part and _path_of(part["$ref"]) not in seen:
            raise OpairError(f"it refers to {part['$ref']}, which is no schema inside it")
        if not patterns:
            part.pop("pattern", None)
            if part.pop("patternProperties", None):
                part.pop("additionalProperties", None)
    return {"type": "object", "properties": {}, **checked}


def _checked(schema: Any, path: _Path, seen: dict[_Path, Any]) -> Any:
    if len(path) > 2 * limits.ARGUMENT_DEPTH:
        raise OpairError(f"it is nested more than {limits.ARGUMENT_DEPTH} levels deep")
    if not isinstance(schema, dict | bool):
        raise OpairError(f"{'.'.join(path)} is not a schema")
    checked = seen[path] = schema if isinstance(schema, bool) else {}
    if isinstance(checked, bool):
        return checked
    for key, value in _keywords(schema):
        here = (*path, key)
        names = value if key in ("required", "type") and isinstance(value, list) else ()
        if not isinstance(value, _KINDS[key]) or not all(isinstance(n, str) for n in names):
            raise OpairError(f"{'.'.join(here)} has a value of the wrong type")
        if key in _ONE_SCHEMA:
            value = _checked(value, here, seen)
        elif key in _COMBINERS:
            value = [_checked(part, (*here, str(i)), seen) for i, part in enumerate(value)]
        elif key in _NAMED_SCHEMAS:
            value = {name: _checked(part, (*here, name), seen) for name, part in value.items()}
        checked[key] = value
    kind = checked.get("type", ())
    if "array" in kind:
        checked.setdefault("items", {})  # OpenAI refuses an array without
    return checked


def _keywords(schema: Any) -> Iterator[tuple[str, Any]]:
    """The known keywords, with the spellings on which the drafts disagree loosened or left out."""
    items = schema.get("items")
    if isinstance(places := schema.get("prefixItems", items), list):
        rest = [items] if isinstance(items, dict) else []
        schema = schema | {"items": {"anyOf": places + rest} if places + rest else {}}
    if schema.get("nullable") is True and isinstance(schema.get("type"), str):  # OpenAPI's word
        schema = schema | {"type": [schema["type"], "null"]}
    for key, value in schema.items():
        older_bound = key.startswith("exclusiveM") and isinstance(value, bool)
        foreign = key == "pattern" and isinstance(value, str) and _FOREIGN.search(value)
        misplaced = key in ("required", "examples") and isinstance(value, bool | str)
        unset = value is None and key != "const"
        if key in _KINDS and not (older_bound or foreign or misplaced or unset):
            yield key, value


def _path_of(reference: str) -> _Path:
    if reference != "#" and not reference.startswith("#/"):
        raise OpairError(f"it refers to {reference}, and outside references are never fetched")
    steps = unquote(reference).split("/")[1:]
    return tuple(step.replace("~1", "/").replace("~0", "~") for step in steps)


def for_providers(schema: Json) -> Json:
    """A checked schema whose top level is a plain object, as providers insist.

    Rules that combine several arguments are left out here, and still hold for each call.
    """
    properties = dict(schema["properties"])
    parts = [schema, *(part for key in _COMBINERS for part in schema.get(key, ()))]
    for part in parts:
        for name, inner in _followed(part, schema).get("properties", {}).items():
            properties.setdefault(name, inner)
    dropped = (*_COMBINERS, "$ref", "not", "if", "then", "else", "enum", "const")
    plain = {key: value for key, value in schema.items() if key not in dropped}
    return plain | {"properties": properties}


def _followed(part: Any, root: Json) -> Json:
    if isinstance(part, dict) and "$ref" in part:
        steps, part = _path_of(part["$ref"]), root
        for step in steps:
            part = part[int(step) if isinstance(part, list) else step]
    return part if isinstance(part, dict) else {}
