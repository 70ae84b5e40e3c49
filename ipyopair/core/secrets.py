"""Finding credentials in text and replacing them with a placeholder.

What is secret is a fact about the process, so the known values are kept at module level.
Always redact before trimming: half a key no longer matches, but it still leaks.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote

from ipyopair.core.credentials import (
    LONGEST_SECRET,
    PLACEHOLDER,
    SHORTEST_SECRET,
    looks_like_credential,
    names_a_secret,
    reads_as_words,
    suspicion_of,
)
from ipyopair.core.secret_search import Secret, search

__all__ = [
    "PLACEHOLDER",
    "Secret",
    "find_secrets",
    "learn_environment",
    "learn_secrets",
    "learn_text",
    "looks_like_credential",
    "names_a_secret",
    "redact",
    "redact_data",
    "remember_secret",
]

_SETTINGS_SIZE = 100  # a larger dict or list is data
_FEW = 10  # a shorter list of dicts may be of accounts or connections
_ENTRIES_SEARCHED = 500  # in one variable
_LEARNT_FROM_A_TEXT = 50  # more are a table's, and each would slow every later search
_RISKY_START = 16  # this much of a secret is hidden even with no sign of a cut
_TELLING_START = 12  # this much of a secret identifies it, even where the rest was cut off

_known: set[str] = set()


def remember_secret(value: str) -> None:
    """Hide this value wherever it appears from now on, also as `repr`, JSON or a URL spells it."""
    value = value.strip()
    if len(value) >= SHORTEST_SECRET and value not in _known and value not in PLACEHOLDER:
        quoted = repr(value)[1:-1], json.dumps(value)[1:-1]
        _known.update((value, *quoted, quote(value, safe="", errors="replace")))


def learn_secrets(variables: Mapping[Any, Any]) -> None:
    """Remember the credentials among variables, also inside small dicts and objects of settings."""
    for variable in list(variables.items()):
        entries = [variable]
        for name, value in entries:  # it grows, nearest first, and the limit also ends cycles
            name = name if type(name) is str else ""
            if type(value) is str:
                _learn_string(name, value)
            elif type(value) is bytes:
                _learn_string(name, value[: LONGEST_SECRET + 1].decode("latin-1"))
            elif len(entries) < _ENTRIES_SEARCHED:
                entries += _entries_of(name, value)


def _learn_string(name: str, value: str) -> None:
    if looks_like_credential(name, value):
        remember_secret(value)
    elif len(value) < LONGEST_SECRET and "://" in value and "@" in value:
        learn_text(value)


def _entries_of(name: str, value: Any) -> list[tuple[Any, Any]]:
    """The names and values inside something that may be settings. None of its code runs."""
    cls = type(value)
    if cls is list or cls is tuple:
        if names_a_secret(name):
            return [(name, item) for item in value[:_SETTINGS_SIZE]]
        return [("", item) for item in value if type(item) is dict] if len(value) < _FEW else []
    if issubclass(cls, tuple):
        fields = next(
            (vars(base)["_fields"] for base in cls.__mro__ if "_fields" in vars(base)), ()
        )
        return (
            list(zip(fields, tuple.__iter__(value), strict=False)) if type(fields) is tuple else []
        )
    if issubclass(cls, dict | frozendict):
        base: Any = dict if issubclass(cls, dict) else frozendict
        return list(base.items(value)) if base.__len__(value) <= _SETTINGS_SIZE else []
    if cls is SimpleNamespace or cls.__module__ in ("__main__", "argparse", "configparser"):
        with suppress(AttributeError, TypeError):
            held = dict(object.__getattribute__(value, "__dict__"))
            held.pop("_proxies", None)  # a parser's sections once more, each leading back to it
            return _entries_of(name, held)
    return []


def learn_text(text: str) -> None:
    """Remember the credentials that a text, such as a cell's source, gives away."""
    for value in _telling_values(text, search(text)):
        remember_secret(value)


def _telling_values(text: str, found: Iterable[Secret]) -> Iterator[str]:
    for start, end, _ in islice(found, _LEARNT_FROM_A_TEXT):
        # A plain word that was taken for one by mistake would vanish from everything.
        value = text[start:end]
        is_word = value.isalpha() and len(value) < _TELLING_START
        is_name = value.isidentifier() and names_a_secret(value) and text[start - 1] not in "'\""
        if not (is_word or is_name) and len(value) >= SHORTEST_SECRET:
            yield value


def learn_environment() -> None:
    """Remember the credentials among the environment variables."""
    for name in list(os.environ):
        if suspicion_of(name) or name.upper().endswith(("URL", "URI", "DSN", "PROXY")):
            _learn_string(name, os.environ.get(name, ""))


def _occurrences(text: str, values: Iterable[str]) -> Iterator[Secret]:
    for value in values:
        opening = value[:_TELLING_START]
        start = text.find(opening)
        while start >= 0:
            length = _known_length(text, start, value)
            if length:
                yield Secret(start, start + length, "known credential")
            start = text.find(opening, start + (length or len(opening)))


def _known_length(text: str, start: int, value: str) -> int:
    """How much of the value stands at this place: all, a long or cut-off start, or none."""
    if not text.startswith(value, start):
        length = next(n for n, letter in enumerate(value) if not text.startswith(letter, start + n))
        is_cut = text.startswith(("...", "…"), start + length)
        is_long = length >= _RISKY_START and not reads_as_words(value[:length])
        return length if is_cut or is_long else 0
    end = start + len(value)
    is_word = len(value) < _TELLING_START and (value.isalpha() or value.isdigit())
    inside_word = text[max(0, start - 1) : start].isalnum() or text[end : end + 1].isalnum()
    return 0 if is_word and inside_word else len(value)


def find_secrets(text: str, *, repeats: bool = True) -> list[Secret]:
    """Every credential in the text, in order and without overlaps.

    Without `repeats`, one that only this text gives away counts just where it does so.
    """
    if len(text) < SHORTEST_SECRET:
        return []
    found, merged = list(search(text)), list[Secret]()
    values = _known.union(_telling_values(text, found) if repeats else ())
    for secret in sorted([*found, *_occurrences(text, values)]):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(secret.end, merged[-1].end))
        else:
            merged.append(secret)
    return merged


def redact(text: str) -> str:
    """The text with a placeholder for each credential. Line numbers stay as they were."""
    pieces: list[str] = []
    position = 0
    for start, end, _ in find_secrets(text):
        pieces += (text[position:start], PLACEHOLDER, "\n" * text.count("\n", start, end))
        position = end
    return "".join(pieces) + text[position:] if pieces else text


def redact_data(data: Any) -> Any:
    """JSON-like data with each string redacted, and each value whose key gives it away."""
    if isinstance(data, str):
        return redact(data)
    if isinstance(data, list | tuple):
        return [redact_data(item) for item in data]
    if isinstance(data, dict):
        return {
            key: PLACEHOLDER
            if isinstance(value, str) and looks_like_credential(str(key), value)
            else redact_data(value)
            for key, value in data.items()
        }
    return data


learn_environment()
