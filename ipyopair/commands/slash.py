"""From the text after `/name` to arguments, without a model."""

import ast
import json
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ipyopair.commands.command import Command, flag
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.core.text import did_you_mean

# Shell quoting, except that a backslash escapes only a quote or a space, and in C:\data\ nothing.
_PIECE = re.compile(
    r""""(?P<quoted_path>[A-Za-z]:\\[^"]*)"|(?<![^\s=])(?P<path>[A-Za-z]:\\[^\s"']*)|"""
    r"""'(?P<single>[^']*)'|"(?P<double>(?:\\"(?=[^"]*")|[^"])*)"|\\(?P<escaped>["' ])"""
    r"""|(?P<plain>[^\s"'\\]+|\\)"""
)
_NAMED = re.compile(r"(?:--)?([^\W\d][\w-]*)=")
_SPACE = re.compile(r"\s*")
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


class _Word(NamedTuple):
    name: str  # "" for a positional word
    text: str
    quoted: bool


def is_command(text: str) -> bool:
    """A message may start with a path, as in "/data/a.csv will not load"."""
    return text.startswith("/") and "/" not in text.split(maxsplit=1)[0][1:]


def split_line(line: str) -> tuple[str, str]:
    """The command's name, without its slash, and the rest of the line."""
    name, *rest = line.strip().removeprefix("/").split(maxsplit=1) or [""]
    return name, "".join(rest)


def split_words(text: str) -> list[str]:
    return [word.text for word in _scan(text, arguments=False)]


def _scan(text: str, *, arguments: bool) -> Iterator[_Word]:
    position = 0
    while (position := _skip_space(text, position)) < len(text):
        named = _NAMED.match(text, position) if arguments else None
        start = position = named.end() if named else position
        if arguments and (end := _json_end(text, start)):
            word, position = text[start:end], end
        else:
            word, position = _shell_word(text, start)
        yield _Word(named[1] if named else "", word, text.startswith(("'", '"'), start))


def _skip_space(text: str, position: int) -> int:
    return match.end() if (match := _SPACE.match(text, position)) else position


def _json_end(text: str, start: int) -> int:
    """Where an unquoted JSON array or object that starts here ends, or 0."""
    if text.startswith(("[", "{"), start):
        with suppress(ValueError, RecursionError):
            end = json.JSONDecoder().raw_decode(text, start)[1]
            return 0 if text[end : end + 1].strip() else end
    return 0


def _shell_word(text: str, position: int) -> tuple[str, int]:
    pieces = []
    while position < len(text) and not text[position].isspace():
        piece = _PIECE.match(text, position)
        if piece is None or piece.lastgroup is None:
            raise OpairError(f"A quote ({text[position]}) is never closed. Close or escape it.")
        content = piece[piece.lastgroup]
        pieces.append(content.replace('\\"', '"') if piece.lastgroup == "double" else content)
        position = piece.end()
    return "".join(pieces), position


def parse_arguments(command: Command, text: str) -> tuple[Json, bool]:
    """The arguments that the text gives the command, and whether it holds `--wait`."""
    schemas: Json = command.parameters.get("properties", {})
    if command.argument_required and not text:
        raise OpairError(f"/{command.slash} needs arguments.")
    if command.slash_style != "arguments":
        value = split_words(text) if command.slash_style == "words" else _unquoted(text)
        return ({next(iter(schemas)): value} if value else {}), False

    spellings = {flag(name): name for name in schemas}
    others = command.parameters.get("additionalProperties")  # a schema, for **kwargs
    given: dict[str, _Word] = {}
    positional, wait = [], False
    words = deque(_scan(text, arguments=True))
    while words:
        word = words.popleft()
        if not word.name and (word.quoted or not word.text.startswith("--")):
            positional.append(word)
            continue
        option = word.name or word.text[2:]
        name = option if option in schemas else spellings.get(flag(option))
        if name is None and option == "wait" and command.async_enabled:
            wait = True
        elif name is None and not (option and isinstance(others, dict)):
            raise OpairError(f"There is no argument {option}.{did_you_mean(option, schemas)}")
        elif (name := name or option.replace("-", "_")) in given:
            raise OpairError(f"Argument {name} is given twice.")
        else:
            given[name] = word if word.name else _option_value(name, schemas.get(name), words)

    named = {name: _typed(word, schemas.get(name, others)) for name, word in given.items()}
    free = {name: schema for name, schema in schemas.items() if name not in given}
    return named | _placed(positional, free, command.rest), wait


def _placed(words: list[_Word], free: Json, rest: str) -> Json:
    """Positional words fill the free parameters in order; `rest` takes all that reach it."""
    placed: Json = {}
    for place, (word, name) in enumerate(zip(words, free, strict=False)):
        if name == rest:
            return placed | {rest: [_typed(w, free[rest].get("items")) for w in words[place:]]}
        placed[name] = _typed(word, free[name])
    if extra := words[len(free) :]:
        raise OpairError(
            f"{extra[0].text!r} is one argument too many. Quote a value that has spaces."
        )
    return placed


def _unquoted(text: str) -> str:
    """Free text is literal, apostrophes and all; only quotes around the whole are dropped."""
    quote, inner = text[:1], text[1:-1]
    return inner if quote in ('"', "'") and text.endswith(quote) and quote not in inner else text


def _option_value(name: str, schema: Any, words: deque[_Word]) -> _Word:
    value = words[0] if words and not words[0].name else None
    is_answer = value and not value.quoted and value.text.lower() in _BOOLEANS
    if "boolean" in types_of(schema) and not is_answer:
        return _Word(name, "true", False)
    if value is None:
        raise OpairError(f"Argument {name} needs a value, as in {name}=VALUE.")
    return words.popleft()


def types_of(schema: Any) -> list[str]:
    """The JSON types that a schema names."""
    if not isinstance(schema, dict):
        return []
    kind = schema.get("type") or [t for option in schema.get("anyOf", ()) for t in types_of(option)]
    return [kind] if isinstance(kind, str) else list(kind)


def _typed(word: _Word, schema: Any) -> Any:
    """The word as the type that the schema wants. What does not fit is left to the validator."""
    types = set(types_of(schema))
    if word.text == "None" and not word.quoted and ("null" in types or not types):
        return None
    if types - {"null"} == {"string"} or (word.quoted and "string" in types):
        return word.text
    if "boolean" in types and word.text.lower() in _BOOLEANS:
        return _BOOLEANS[word.text.lower()]
    if word.quoted and not types and not word.text.startswith(("[", "{")):
        return word.text
    for number in (int, float) if types & {"integer", "number"} else ():
        with suppress(ValueError):
            return number(word.text)
    with suppress(ValueError, RecursionError):
        return json.loads(word.text)
    if "string" not in types and re.fullmatch(r"True|False|\([-\d.,]{1,200}\)", word.text):
        with suppress(ValueError, SyntaxError):  # as Python spells them
            value = ast.literal_eval(word.text)
            return list(value) if isinstance(value, tuple) else value
    return word.text
