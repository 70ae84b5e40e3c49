"""The credentials that a text gives away by itself: by their shape, or by the name before them.

Every repetition in these patterns is bounded or possessive, so a search takes linear time.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ipyopair.core.credentials import (
    PLACEHOLDER,
    Suspicion,
    compiled,
    is_stand_in,
    looks_like_credential,
    reads_as_words,
    suspicion_of,
)
from ipyopair.core.secret_columns import column_secrets
from ipyopair.core.secret_shapes import SHAPES


class Secret(NamedTuple):
    """Where a credential stands in a text, and what sort it is."""

    start: int
    end: int
    kind: str


# These are matched against the text in lower case. The name ends after a hint.
_HINT = r"(?:key|token|secret|pass|pw|cred|auth|pat\b|sas\b)[\w-]{0,40}+(?P<name>)"
_SIGN = (
    r"""(?:\\?["'])?\]?"""
    r"(?:[ ]?:[ ]?[a-z.]{3,20}+(?:\[[^\]=\n]{1,40}+\]{1,2}+)?(?:[ ]?\|[ ]?none)?"  # a type
    r"""(?=[ ]=|=[ "']))?"""
    r"[ \t]{0,40}+(?P<sign>==|=>|:=|<-|[=:,>]|(?<=[ ]))[ \t]{0,40}+"
)
# What may stand before a quote: a wrapper or a line break after `=`, and a string's prefix.
_OPENING = r"(?:(?:(?<==)|(?<==[ ]))(?:secretstr)?[(\\]?\s{0,80}+)?(?:[rbu]|f(?![^\n{]{0,500}+\{))?"
# A quoted value is only looked at, because it may hold another name and value.
_VALUE = (
    rf"""(?:(?={_OPENING}(?P<quote>"{{3}}|'{{3}}|\\?["'])"""
    r"""(?P<quoted>[^\s,)+](?:(?!(?P=quote))[^\n]){5,4096}+)(?P=quote))"""
    r"""|(?P<bare>[^\s"'`,;&()\[\]{}<>\\]{6,4096}+)(?![(\[]))"""
)
# Each is a marker, and a pattern for a name and its value in a file of settings.
_SETTINGS = (
    ("=", r"(?m)^(?:export |%env |env: |[+-])?([A-Z][A-Z0-9_]{1,80})=([^\s\"']\S{5,500})\r?$"),
    ("word = ", r"(?m)^(\w{1,80}+) = ((?:[\w-]{1,40}+ ){2,20}+[\w-]{1,40}+)\r?$"),
    ("value: ", r"""name: (\w{1,80}+)\s{1,80}+value: ["']?(?!\[)([^\s"']{6,500}+)"""),
    *(
        (sign, r"(?m)^[ ]{0,80}+([\w-]{1,80}+): [>|]-?\r?\n[ ]{1,80}+(\S{6,4096}+)\r?$")
        for sign in (": >", ": |")
    ),
)
_CODE = (
    r"[A-Za-z_][\w.]*[(\[].*[)\]],?|[a-z_]+(?:\.[A-Za-z_]+)+,?|\w+,"
    r"|.* (?:if|or|and|in|is) .*"
)
_LONGEST_NAME = 64
_NOT_VALUES = frozenset({"string", "required", "optional", "hidden", "redacted", "object"})


def search(text: str) -> Iterator[Secret]:
    """In no order, and perhaps overlapping."""
    for kind, marker, pattern in SHAPES:
        if marker in text:
            for match in compiled(pattern).finditer(text):
                is_hidden = text.startswith(PLACEHOLDER, match.start(1))
                if kind == "private key" or not (is_hidden or is_stand_in(match[1][:200])):
                    yield Secret(*match.span(1), kind)
    lower = text.encode("ascii", "replace").lower().decode()  # str.lower can move offsets
    for match in compiled(_HINT + _SIGN + _VALUE).finditer(lower):
        if secret := _named_secret(text, match):
            yield secret
    for marker, pattern in _SETTINGS:
        if marker in text:
            yield from _setting_secrets(text, pattern)
    for name, start, end in column_secrets(text):
        yield Secret(start, end, f"value of {name}")


def _setting_secrets(text: str, pattern: str) -> Iterator[Secret]:
    """Here the value runs to the end of the line, whatever characters it holds."""
    for match in compiled(pattern).finditer(text):
        name, value = match.groups()
        if looks_like_credential(name, value) and not compiled(_CODE).fullmatch(value):
            yield Secret(*match.span(2), f"value of {name}")


def _named_secret(text: str, match: re.Match[str]) -> Secret | None:
    name_end = match.end("name")
    before = text[max(0, name_end - 2 * _LONGEST_NAME) : name_end]
    name = compiled(r"[\w-]*").match(before[::-1])[0][::-1]  # type: ignore[index]
    start, end = match.span("quoted" if match["quoted"] else "bare")
    value = text[start:end]
    if len(name) > _LONGEST_NAME or value in _NOT_VALUES or not looks_like_credential(name, value):
        return None
    place = _Place(
        before.removesuffix(name), name, text[name_end:start], value, text[end : end + 2]
    )
    is_literal = _is_given(place, match["sign"]) and (match["quoted"] or not _is_variable(place))
    return Secret(start, end, f"value of {name.lstrip('-')}") if is_literal else None


class _Place(NamedTuple):
    """A name and a value, with the text before, between and after them."""

    before: str
    name: str
    joint: str
    value: str
    after: str


def _is_given(place: _Place, sign: str) -> bool:
    """Whether the value belongs to the name, rather than just following it."""
    if sign == ",":  # `setdefault("API_KEY", "…")`, but not `select("password", "email")`
        is_call = place.before.endswith(('("', "('", ".")) and place.after.endswith(")")
        is_odd = not reads_as_words(place.value) or place.value[-1].isdigit()
        return is_call and (is_odd or (place.name.isupper() and not place.value.isupper()))
    if sign == ">":
        return place.before.endswith("<") and place.after == "</"
    if not sign:  # `--token …`, `%env TOKEN …` and SQL's `PASSWORD '…'`
        is_sql = place.joint == " '" and (place.name.isupper() or place.before.endswith("with "))
        return is_sql or place.name.startswith("--") or place.before.endswith(("%env ", "ENV "))
    if sign == "<-":
        return place.joint.endswith(("'", '"'))
    return True


def _is_variable(place: _Place) -> bool:
    """Whether a value without quotes is code or prose rather than a literal."""
    before, name, joint, value, after = place
    if not compiled(r"[A-Za-z_][\w.]*[:.!?]?|[\d.]+").fullmatch(value):
        return False
    if not reads_as_words(compiled(r"(?<=[a-z])\d+(?=[A-Z][a-z]{2})|[:.!?]$").sub("_", value)):
        return False
    if "." in value or value.lower() in _NOT_VALUES:
        return True
    in_settings = compiled(r"(?:[;&?]|\w=[^\s,]+ )\Z").search(before[-40:]) or after[:1] in (
        ";",
        "&",
    )
    if (joint == "=" and (in_settings or name.isupper())) or name.startswith("--"):
        return value.isupper()
    if "_" in value or (suspicion_of(value) and not value[-1].isdigit()):
        return True
    is_yaml = joint.strip() == ":" and after[:1] in ("", "\n", "\r") and not value.istitle()
    return not (value[-1].isdigit() or (is_yaml and suspicion_of(name) is Suspicion.PASSWORD))
