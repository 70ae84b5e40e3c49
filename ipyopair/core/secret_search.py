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
    names_a_secret,
    reads_as_words,
    suspicion_of,
)


class Secret(NamedTuple):
    """Where a credential stands in a text, and what sort it is."""

    start: int
    end: int
    kind: str


_START = r"(?<![A-Za-z0-9])"
_KEY_END = r"-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_QUOTED_PAIR = r"""\(\s{0,40}["'][^"'\n]{0,200}["'],\s{0,40}["']([^"'\n]{4,500})["']"""
# A shape is searched for only where its marker occurs, which keeps large texts fast.
# Group 1 is the secret.
_SHAPES: tuple[tuple[str, str, str], ...] = (
    (
        "private key",
        "PRIVATE KEY",
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?=[\s\S]{0,200}?[\w+/]{16})"
        rf"(?:(?:[^-]|-(?!----))*+{_KEY_END}|(?:[\s\\]*+[\w+/=]{{16,}}+)*+))",
    ),
    ("API key", "sk-", _START + r"(sk-(?=[\w-]{0,200}?[0-9A-Z]|[\w-]{0,20}?[a-z]{20})[\w-]{20,})"),
    ("Stripe key", "k_live_", _START + r"([sr]k_live_[A-Za-z0-9]{16,})"),
    ("Stripe key", "k_test_", _START + r"([sr]k_test_[A-Za-z0-9]{16,})"),
    ("AWS key", "AKIA", _START + r"(AKIA[A-Z0-9]{16})(?![A-Za-z0-9+/])"),
    ("AWS key", "ASIA", _START + r"(ASIA[A-Z0-9]{16})(?![A-Za-z0-9+/])"),
    ("Google key", "AIza", _START + r"(AIza[\w-]{35,})"),
    ("Google token", "ya29.", _START + r"(ya29\.[\w.-]{30,})"),
    ("Google secret", "GOCSPX-", r"(GOCSPX-[\w-]{20,})"),
    ("GitHub token", "gh", _START + r"(gh[pousr]_[A-Za-z0-9]{30,})"),
    ("GitHub token", "github_pat_", r"(github_pat_\w{30,})"),
    ("GitLab token", "glpat-", r"(glpat-[\w.-]{20,})"),
    ("Hugging Face token", "hf_", _START + r"(hf_[A-Za-z0-9]{30,})"),
    ("Groq key", "gsk_", _START + r"(gsk_[A-Za-z0-9]{30,})"),
    ("xAI key", "xai-", _START + r"(xai-[A-Za-z0-9]{40,})"),
    ("SendGrid key", "SG.", _START + r"(SG\.[\w-]{22}\.[\w-]{43})"),
    ("Slack token", "xox", _START + r"(xox[abeprs]-[\w-]{10,})"),
    ("Slack webhook", "hooks.slack.com/", r"hooks\.slack\.com/services/(T[\w/]{20,})"),
    ("Databricks token", "dapi", _START + r"(dapi[0-9a-f]{32})"),
    ("PyPI token", "pypi-", _START + r"(pypi-AgE[\w-]{30,})"),
    ("npm token", "npm_", _START + r"(npm_[A-Za-z0-9]{36})"),
    ("signed token", "eyJ", r"(?<![\w-])(eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})"),
    ("bearer token", "earer ", r"[Bb]earer (?=[\w.~+/-]{0,200}?\d)([\w.~+/-]{16,}=*)"),
    (
        "authorization header",
        "uthorization",
        r"""uthorization\\?["']?\]?[ ]?[:=,][ ]?\\?["']?"""
        r"(?i:basic|bearer|token|apikey|api-key) ([\w.~+/:-]{12,}=*)",
    ),
    (
        "cookie",
        "ookie",
        r"""\b[Cc]ookie["']?: ?["']?(?=[^\n"']{0,500}?=[\w%.+/-]{16})"""
        r"""([\w-]{1,60}=[^\n"']{1,4000})""",
    ),
    (
        "password in a URL",
        "://",
        r"""://[^\s/:'"]{0,200}+:(?!\d+[?,;#]|(?i:pass|password|token)@)([^\s/'"]{1,200})@""",
    ),
    ("signature in a URL", "ig", r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=([\w%+/=-]{20,})"),
    ("password", "curl ", r"""\s(?:-u|--user) ["']?[\w.@-]{1,100}:([^\s"'$]{4,200})"""),
    ("password", "auth=(", r"auth=" + _QUOTED_PAIR),
    ("password", "Auth(", r"Auth" + _QUOTED_PAIR),
    ("password", ".login(", r"\.login" + _QUOTED_PAIR),
    ("password", "machine ", r"\blogin \S{1,100}\s{1,20}password (\S{4,200})"),
)

# These are matched against the text in lower case. The name ends after a hint.
_HINT = r"(?:key|token|secret|pass|pw|cred|auth|pat\b|sas\b)[\w-]{0,40}+(?P<name>)"
_SIGN = (
    r"""(?:\\?["'])?\]?(?:[ ]?:[ ]?str)?"""
    r"[ \t]{0,40}+(?P<sign>==|=>|:=|[=:,>]|(?<=[ ]))[ \t]{0,40}+"
)
# A quoted value is only looked at, because it may hold another name and value.
_VALUE = (
    r"""(?:(?=[rb]?(?P<quote>\\?["'])"""
    r"""(?P<quoted>[^\s,)+](?:(?!(?P=quote))[^\n]){5,4096}+)(?P=quote))"""
    r"""|(?P<bare>[^\s"'`,;&()\[\]{}<>\\]{6,4096}+)(?![(\[]))"""
)
_ENVIRONMENT_LINE = (
    r"(?m)^(?:export |%env |env: |[+-])?([A-Z][A-Z0-9_]{1,80})=([^\s\"']\S{5,500})\r?$"
)
_CSV_HEADER = r'\ufeff?((?:"?\w[\w -]{0,60}+"?)?(?:,"?\w[\w -]{0,60}+"?){1,100}+)\r?\n'
_CSV_FIELD = r'(?m)^(?:(?:"[^"\n]*+"|[^,\n]*+),){%d}"?([^\s,"]++)"?(?:,|\r?$)'
_LONGEST_NAME = 64
_NOT_VALUES = frozenset({"string", "required", "optional", "hidden", "redacted", "object"})


def search(text: str) -> Iterator[Secret]:
    """In no order, and perhaps overlapping."""
    for kind, marker, pattern in _SHAPES:
        if marker in text:
            for match in compiled(pattern).finditer(text):
                is_hidden = text.startswith(PLACEHOLDER, match.start(1))
                if kind == "private key" or not (is_hidden or is_stand_in(match[1][:200])):
                    yield Secret(*match.span(1), kind)
    lower = text.encode("ascii", "replace").lower().decode()  # str.lower can move offsets
    for match in compiled(_HINT + _SIGN + _VALUE).finditer(lower):
        if secret := _named_secret(text, match):
            yield secret
    if "=" in text:
        yield from _environment_secrets(text)
    if header := compiled(_CSV_HEADER).match(text):
        yield from _column_secrets(text, header)


def _column_secrets(text: str, header: re.Match[str]) -> Iterator[Secret]:
    """In CSV, such as the file of keys that a cloud console hands out."""
    for column, name in enumerate(header[1].replace('"', "").split(",")):
        if names_a_secret(name):
            for row in compiled(_CSV_FIELD % column).finditer(text, header.end()):
                if looks_like_credential(name, row[1]):
                    yield Secret(*row.span(1), f"value of {name}")


def _environment_secrets(text: str) -> Iterator[Secret]:
    """In `NAME=value`, the value runs to the end of the line, whatever characters it holds."""
    for match in compiled(_ENVIRONMENT_LINE).finditer(text):
        name, value = match.groups()
        if looks_like_credential(name, value):
            code = r"[A-Za-z_][\w.]*[(\[].*[)\]],?|[a-z_]+(?:\.[A-Za-z_]+)+,?|\w+,"
            if not compiled(code).fullmatch(value):
                yield Secret(*match.span(2), f"value of {name}")


def _named_secret(text: str, match: re.Match[str]) -> Secret | None:
    name_end = match.end("name")
    before = text[max(0, name_end - 2 * _LONGEST_NAME) : name_end]
    name = compiled(r"[\w-]*").match(before[::-1])[0][::-1]  # type: ignore[index]
    start, end = match.span("quoted" if match["quoted"] else "bare")
    value = text[start:end]
    if len(name) > _LONGEST_NAME or not looks_like_credential(name, value):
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
    if not sign:  # `--token …` and `%env TOKEN …`
        return place.name.startswith("--") or place.before.endswith(("%env ", "ENV "))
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
