"""Commands described for people: `/help`, and the reference page of the docs."""

import json
from collections.abc import Iterable
from typing import Any

from ipyopair.commands.command import Command, Origin, flag
from ipyopair.core.events import Table
from ipyopair.core.messages import Json

_RULES = ("enum", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")


def overview(commands: Iterable[Command]) -> list[Table]:
    groups: dict[str, list[list[str]]] = {"Commands": [], "Your commands": []}
    for command in sorted(commands, key=lambda command: command.slash):
        title = "Commands" if command.origin is Origin.BUILT_IN else "Your commands"
        titled = command.title and command.title != command.summary
        groups[title].append([command.usage, f"{command.title}: " * bool(titled) + command.summary])
    return [Table(["Command", "Effect"], rows, title) for title, rows in groups.items() if rows]


def explain(command: Command) -> str:
    """One command in Markdown."""
    paragraphs = [f"`{command.usage}`", command.title, command.description]
    if command.async_enabled:
        paragraphs.append("It runs in the background; `--wait` blocks the cell instead.")
    is_ours = command.origin is Origin.BUILT_IN and command.slash
    required = command.parameters.get("required", ())
    arguments = [
        f"- `{_spelling(name, schema)}`{_facts(schema, name in required, terse=bool(is_ours))}"
        + (f": {schema['description']}" if schema.get("description") else "")
        for name, schema in command.spec.parameters.get("properties", {}).items()
        if isinstance(schema, dict) and (schema.get("description") or not is_ours)
    ]
    return "\n\n".join(filter(None, [*paragraphs, "\n".join(arguments)]))


def _spelling(name: str, schema: Json) -> str:
    return flag(name) if schema.get("type") == "boolean" else name


def _facts(schema: Json, required: bool, terse: bool) -> str:
    kind: Any = schema.get("type", "any value")
    facts = [kind if isinstance(kind, str) else " or ".join(kind), "required" * required]
    facts += [
        f"{rule} {json.dumps(schema[rule])}" for rule in (*_RULES, "default") if rule in schema
    ]
    return "" if terse else f" ({', '.join(filter(None, facts))})"
