"""From the tools that a server lists to tools that can be offered."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from ipyopair.commands.registry import LEGAL_NAME
from ipyopair.commands.validation import Validator
from ipyopair.core.errors import OpairError
from ipyopair.core.secrets import redact
from ipyopair.core.text import one_line
from ipyopair.mcp.presets import Preset
from ipyopair.mcp.schema import checked_schema
from ipyopair.mcp.server import Tool, prefix_of


def accept_tools(
    server: str, listed: Sequence[Any], preset: Preset | None, trusted: bool
) -> list[Tool]:
    """All of the listed tools (of a preset, those that read), or `OpairError` for one bad one."""
    tools: dict[str, Tool] = {}
    for entry in listed:
        name = entry.get("name") if isinstance(entry, dict) else None
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise _refusal(server, "lists a tool without a usable name")
        if name in tools:
            raise _refusal(server, f"lists the tool {one_line(name)} twice")
        notes = entry.get("annotations")
        marked = notes.get("readOnlyHint") if isinstance(notes, dict) else None
        if preset and not preset.reads(name, marked):
            continue
        try:
            description, schema = _described(entry, trusted)
        except OpairError as error:
            problem = f"has an invalid schema for its tool {one_line(name)}: {error}"
            raise _refusal(server, problem) from None
        tools[name] = Tool(name, "", description, schema, bool(preset) or marked is True)
    if not tools:
        raise _refusal(server, "offers no tools that only read" if preset else "offers no tools")
    return _with_aliases(prefix_of(server), list(tools.values()))


def _described(entry: dict[str, Any], trusted: bool) -> tuple[str, dict[str, Any]]:
    given = entry.get("inputSchema", entry.get("parameters"))
    schema = checked_schema({} if given is None else given, patterns=trusted)
    description = redact(str(entry.get("description") or entry.get("title") or ""))
    try:  # what no request can carry would break every turn, not only this tool's calls
        json.dumps([description, schema], ensure_ascii=False, allow_nan=False).encode()
    except ValueError, RecursionError:
        raise OpairError("it holds a value that is not valid JSON") from None
    try:
        Validator(schema)
    except OpairError as error:
        raise OpairError(one_line(str(error).partition(": ")[2], 200)) from None
    return description, schema


def _with_aliases(prefix: str, tools: list[Tool]) -> list[Tool]:
    """A name that must be shortened, or that would clash once made legal, ends in a hash."""
    taken = {f"{prefix}__{tool.name}" for tool in tools}
    named = []
    for tool in tools:
        alias = f"{prefix}__{tool.name}"
        if not LEGAL_NAME.fullmatch(alias):
            alias = re.sub(r"[^A-Za-z0-9_-]", "_", alias)
            while alias in taken or not LEGAL_NAME.fullmatch(alias):
                digest = hashlib.sha256(f"{alias} {tool.name}".encode()).hexdigest()
                alias = f"{alias[:55]}_{digest[:8]}"
            taken.add(alias)
        named.append(tool._replace(alias=alias))
    return named


def _refusal(server: str, problem: str) -> OpairError:
    return OpairError(
        f'The MCP server "{server}" {problem.rstrip(".")}.\n'
        "Nothing was changed. The server must be corrected before it can be installed."
    )
