"""A short, redacted look at any value, which runs none of the value's own code."""

import enum
from collections.abc import Iterable
from itertools import islice
from typing import Any

from ipyopair.core.secrets import PLACEHOLDER, looks_like_credential, names_a_secret, redact
from ipyopair.kernel import kinds
from ipyopair.kernel.kinds import Kind

_ITEMS = 6
_LONGEST_SECRET = 4096
_LONGEST_INTEGER_BITS = 256
_BRACKETS = {Kind.SEQUENCE: ("[", "]"), Kind.SET: ("{", "}"), Kind.DICT: ("{", "}")}
_SHAPED = (Kind.ARRAY, Kind.PANDAS, Kind.POLARS, Kind.ARROW, Kind.TENSOR)


def preview(value: Any, name: object = "", *, width: int = 60, depth: int = 2) -> str:
    """The value in about `width` characters a piece. `name` is what it is stored under."""
    kind = kinds.kind_of(value)
    if issubclass(type(value), enum.Enum):
        return f"{type(value).__name__}.{kinds.attributes(value).get('_name_')}"
    if issubclass(type(value), str | bytes):
        return _text(value, name if type(name) is str else "", width)
    if kind is Kind.ATOM:
        return _atom(value)
    if kind in _BRACKETS and depth:
        return _container(value, name, width, depth)
    shape = shape_of(value)
    return f"<{type(value).__name__} {shape}>" if shape else f"<{type(value).__name__}>"


def label(name: object) -> str:
    """A column's name. Quotes would be noise, except where they show a space or a type."""
    if type(name) is str and name.isidentifier():
        return name[:80]
    return preview(name, width=80)


def shape_of(value: Any) -> tuple[int, ...]:
    """The length or the shape, where that is known without computing anything; else ()."""
    kind, base = kinds.kind_of(value), kinds.base_of(value)
    if kind in _BRACKETS or (kind is Kind.ARROW and not hasattr(base, "shape")):
        return (base.__len__(value),)
    if kind in (Kind.ARRAY, Kind.ARROW):
        return tuple(base.shape.__get__(value))
    if kind in _SHAPED and not (base.__name__ == "Index" and kinds.is_users(type(value))):
        return tuple(kinds.plain(value).shape)
    return ()


def listed(items: Iterable[str], total: int, most: int) -> str:
    """The first `most` of `total` items, and how many more there are."""
    more = [f"… {total - most:,} more"] if total > most else []
    return ", ".join([*islice(items, most), *more])


def entries(mapping: Any, most: int, *, width: int = 60, depth: int = 1) -> str:
    base = kinds.base_of(mapping)
    pairs = (
        f"{preview(key, depth=1)}: {preview(value, key, width=width, depth=depth)}"
        for key, value in base.items(mapping)
    )
    return listed(pairs, base.__len__(mapping), most)


def _text(value: Any, name: str, width: int) -> str:
    # Redacting comes before trimming, and so looks past the cut.
    end = slice(width + _LONGEST_SECRET)
    if is_bytes := issubclass(type(value), bytes):
        text = bytes.__getitem__(value, end).decode("latin-1")
    else:
        text = str.__getitem__(value, end)
    if text and (names_a_secret(name) or looks_like_credential(name, text)):
        return PLACEHOLDER
    text = redact(text)
    shown = f"b{text[:width]!a}" if is_bytes else repr(text[:width])
    return shown + "…" * (len(text) > width)


def _atom(value: Any) -> str:
    if type(value) is int and value.bit_length() > _LONGEST_INTEGER_BITS:
        return f"<int of {value.bit_length():,} bits>"
    return str(value)


def _container(value: Any, name: object, width: int, depth: int) -> str:
    kind, base = kinds.kind_of(value), kinds.base_of(value)
    opening, closing = ("(", ")") if base is tuple else _BRACKETS[kind]
    if kind is Kind.DICT:
        return opening + entries(value, _ITEMS, width=width, depth=depth - 1) + closing
    items = (preview(item, name, width=width, depth=depth - 1) for item in kinds.items_of(value))
    return opening + listed(items, base.__len__(value), _ITEMS) + closing
