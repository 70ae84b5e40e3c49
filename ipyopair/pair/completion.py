"""What may follow in a message or a command. Cells and the side panel share it."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from ipyopair.commands.command import Command, Origin, flag
from ipyopair.core.errors import OpairError
lazy from ipyopair.pair.pair import Pair


def complete(pair: Pair, typed: str) -> list[str]:
    """The words that could replace the unfinished last word of `typed`."""
    *finished, word = re.split(r"\s+", typed.lstrip())
    commands = pair.registry.slash_commands()
    candidates: Iterable[str] = ()
    with suppress(OpairError, OSError):
        if word.startswith("@"):
            candidates = [f"@{name}" for name in _attachable(pair, word[1:])]
        elif word.startswith("/") and not finished:
            candidates = sorted(f"/{name}" for name in commands)
        elif finished and finished[0].startswith("/") and finished[0][1:] in commands:
            candidates = list(_arguments(commands[finished[0][1:]], finished[1:], word))
    return [candidate for candidate in candidates if candidate.startswith(word)]


def _attachable(pair: Pair, start: str) -> Iterable[str]:
    hidden = pair.shell.user_ns_hidden if pair.shell else {}
    yield from sorted(n for n in pair.namespace if not n.startswith("_") and n not in hidden)
    folder = start[: start.rfind("/") + 1]
    with suppress(OSError), os.scandir(folder or ".") as entries:
        names = [e.name + "/" * e.is_dir() for e in entries if not e.name.startswith((".", "__"))]
        yield from (folder + name for name in sorted(names))


def _arguments(command: Command, finished: list[str], word: str) -> Iterable[str]:
    if command.complete:
        yield from command.complete(finished)
    if command.slash_style != "arguments":
        return
    for name, schema in command.parameters.get("properties", {}).items():
        if schema.get("type") == "boolean":
            yield flag(name)
        elif word.startswith(f"{name}="):
            yield from (f"{name}={choice}" for choice in schema.get("enum", ()))
        elif command.origin is not Origin.BUILT_IN:
            yield f"{name}="
    if command.async_enabled:
        yield "--wait"
