"""Finding credentials in text and replacing them with a placeholder.

What is secret is a fact about the process, so the known values are kept at module level.
Always redact before trimming: half a key no longer matches, but it still leaks.
"""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

PLACEHOLDER = "[secret hidden]"

_SHORTEST_SECRET = 6
_PASSWORD_WORDS = frozenset({"password", "passwd", "passphrase", "pwd", "pass", "pw"})
_TOKEN_WORDS = frozenset(
    {"key", "token", "secret", "credential", "credentials", "auth", "authorization", "pat", "sas"}
)
# A last word that makes the name describe a credential rather than hold one.
_ABOUT_WORDS = frozenset(
    {"env", "var", "name", "names", "file", "path", "dir", "url", "uri", "endpoint", "col"}
    | {"column", "field", "type", "id", "sock", "header", "pattern", "prompt", "label", "hash"}
)
_RUN_TOGETHER = ("password", "passwd", "apikey", "apitoken", "secretkey", "accesskey", "authtoken")

# Each shape is searched for only where its marker occurs, which keeps large texts fast.
# Group 1 is the secret.
_START = r"(?<![A-Za-z0-9])"
_SHAPES: tuple[tuple[str, str, str], ...] = (
    (
        "private key",
        "PRIVATE KEY",
        r"(-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----"
        r"(?:[^-]|-(?!----))*+(?:-----END [A-Z ]*PRIVATE KEY(?: BLOCK)?-----)?)",
    ),
    ("API key", "sk-", _START + r"(sk-(?=[\w-]{0,200}?[0-9A-Z])[\w-]{20,})"),
    ("Stripe key", "k_live_", _START + r"([sr]k_live_[A-Za-z0-9]{16,})"),
    ("AWS key", "AKIA", _START + r"(AKIA[A-Z0-9]{16})(?![A-Za-z0-9+/])"),
    ("AWS key", "ASIA", _START + r"(ASIA[A-Z0-9]{16})(?![A-Za-z0-9+/])"),
    ("Google key", "AIza", _START + r"(AIza[\w-]{35,})"),
    ("Google token", "ya29.", _START + r"(ya29\.[\w.-]{30,})"),
    ("GitHub token", "gh", _START + r"(gh[pousr]_[A-Za-z0-9]{30,})"),
    ("GitHub token", "github_pat_", r"(github_pat_\w{30,})"),
    ("GitLab token", "glpat-", r"(glpat-[\w.-]{20,})"),
    ("Hugging Face token", "hf_", _START + r"(hf_[A-Za-z0-9]{30,})"),
    ("Groq key", "gsk_", _START + r"(gsk_[A-Za-z0-9]{30,})"),
    ("Slack token", "xox", _START + r"(xox[abeprs]-[\w-]{10,})"),
    ("Slack webhook", "hooks.slack.com/", r"hooks\.slack\.com/services/(T[\w/]{20,})"),
    ("Databricks token", "dapi", _START + r"(dapi[0-9a-f]{32})"),
    ("PyPI token", "pypi-", _START + r"(pypi-AgE[\w-]{30,})"),
    ("npm token", "npm_", _START + r"(npm_[A-Za-z0-9]{36})"),
    ("signed token", "eyJ", r"(?<![\w-])(eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})"),
    ("bearer token", "Bearer ", r"Bearer (?=[\w.~+/-]{0,200}?\d)([\w.~+/-]{16,}=*)"),
    ("password in a URL", "://", r"://[^\s/:@'\"]{0,200}:(?![{$<%*\[])([^\s/'\"]{1,200})@"),
    ("signature in a URL", "ig", r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=([\w%+/=-]{20,})"),
)
_NAME_HINT = r"key|token|secret|pass|pw|credential|auth|pat\b|sas\b"
# What follows the hint in `name = "value"`, `"name": "value"`, `name: str = 'value'`, `NAME=value`.
_ASSIGNED = (
    r"""[\w-]{0,40}+(?P<end>)\\?["']?\]?(?:[ ]*:[ ]*str)?[ \t]{0,40}(?P<sign>[=:,])[ \t]{0,40}"""
    r"""(?:[rb]?(?P<quote>["'])(?P<quoted>[^\n]{1,500}?)(?P=quote)"""
    r"""|\\"(?P<escaped>[^\n"\\]{1,500})\\"|(?P<bare>[^\s"'`,;&()\[\]{}<>\\]{1,500}+)(?![(\[]))"""
)

_known: set[str] = set()


class Secret(NamedTuple):
    """Where a credential stands in a text, and what sort it is."""

    start: int
    end: int
    kind: str


@cache
def _compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(pattern, flags | re.ASCII)


@lru_cache(maxsize=16384)
def _name_kind(name: str) -> str:
    """Say whether a name is that of a "password", of a "token", or of neither ("")."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    if not words or words[-1] in _ABOUT_WORDS or name in ("PWD", "OLDPWD"):
        return ""
    if words[-1] in _PASSWORD_WORDS or any(word.endswith(_RUN_TOGETHER[:2]) for word in words):
        return "password"
    if _TOKEN_WORDS.intersection(words) or any(word.endswith(_RUN_TOGETHER) for word in words):
        strong = "secret" in words or "apikey" in "".join(words)
        return "password" if strong else "token"
    return ""


def looks_like_credential(name: str, value: str) -> bool:
    """Whether both name and value look like a credential (`key = "customer_id"` is none)."""
    kind = _name_kind(name)
    if not kind or not _SHORTEST_SECRET <= len(value) <= 4096 or PLACEHOLDER in value:
        return False
    stand_in = r"[{$<%]\S*[}>s]$|\$[A-Z_]+$|(?:~|\.{0,2})/[\w./-]+$|\w+://|(.)\1+$|.*(?:\.\.\.|xxxx|\*\*\*)"
    reminder = r"(?:your|insert|enter|paste|replace|put|add)[ _-]|.*[ _-]here\b"
    if _compiled(stand_in).match(value) or _compiled(reminder, re.I).match(value):
        return False
    if _compiled(r"[A-Z]+(?:_[A-Z0-9]+)+").fullmatch(value):  # the name of a variable
        return False
    if kind == "password":
        return value.count(" ") < 2 and not (value.replace("_", "").isalpha() and _name_kind(value))
    # A token has a long stretch that mixes letters with digits, or cases at random.
    return " " not in value and len(value) >= 12 and not _reads_as_words(value)


def _reads_as_words(value: str) -> bool:
    word = r"(?:[A-Z]?[a-z]+(?:[A-Z][a-z]{2,})*|[A-Z]{1,12})\d{0,4}|\d{0,8}[a-z]?"
    pieces = re.split(r"[_./:=@ -]", value)
    return all(len(piece) < 24 and _compiled(word).fullmatch(piece) for piece in pieces)


def remember_secret(value: str) -> None:
    """Hide this exact value from now on, wherever it appears."""
    if len(value := value.strip()) >= _SHORTEST_SECRET:
        _known.add(value)


def learn_secrets(variables: Mapping[Any, Any], depth: int = 2) -> None:
    """Remember the credentials among variables, also inside small dicts of settings."""
    for name, value in list(variables.items()):
        if type(value) is str:
            if type(name) is str and looks_like_credential(name, value):
                remember_secret(value)
        elif type(value) is dict and depth and len(value) <= 100:
            learn_secrets(value, depth - 1)


def names_a_secret(name: str) -> bool:
    """Whether the name alone is reason enough to hide the text stored under it."""
    return _name_kind(name) == "password"


def learn_text(text: str) -> None:
    """Remember the credentials that a text, such as a cell's source, gives away."""
    for start, end, _ in find_secrets(text, known=False):
        remember_secret(text[start:end])


def learn_environment() -> None:
    """Remember the credentials among the environment variables."""
    learn_secrets({name: os.environ.get(name) for name in os.environ if _name_kind(name)})


def _assigned_secrets(text: str) -> Iterator[Secret]:
    for match in _compiled(f"(?:{_NAME_HINT}){_ASSIGNED}").finditer(_lower_ascii(text)):
        before = text[max(0, match.start() - 60) : match.end("end")]
        name = re.split(r"[^\w-]", before)[-1]
        group = next(group for group in ("quoted", "escaped", "bare") if match[group])
        value = text[match.start(group) : match.end(group)]
        if match["sign"] == "," and not (group == "quoted" and name.isupper()):
            continue  # only `setdefault("API_KEY", "...")` is an assignment
        if group == "bare" and _is_code(name, value, text[match.end("end") : match.start(group)]):
            continue
        if looks_like_credential(name, value):
            yield Secret(match.start(group), match.end(group), f"value of {name}")


def _lower_ascii(text: str) -> str:
    """Lower the case without moving any offset, as str.lower does for a few letters."""
    return text.encode("ascii", "replace").lower().decode()


def _is_code(name: str, value: str, joint: str) -> bool:
    """Whether an unquoted value is a variable or a word rather than a literal."""
    if not _compiled(r"[A-Za-z_][\w.]*:?").fullmatch(value):
        return False
    env_line = name.isupper() and joint == "=" and "." not in value and not value.isupper()
    return not env_line and _reads_as_words(value) and not re.search(r"[a-z]\d+$", value)


def find_secrets(text: str, *, known: bool = True) -> list[Secret]:
    """Every credential in the text, in order and without overlaps.

    With `known` false, only what the text itself gives away counts.
    """
    found = list(_assigned_secrets(text))
    for kind, marker, pattern in _SHAPES:
        if marker in text:
            found += (Secret(*match.span(1), kind) for match in _compiled(pattern).finditer(text))
    for value in list(_known) if known else ():
        start = text.find(value)
        while start >= 0:
            found.append(Secret(start, start + len(value), "known credential"))
            start = text.find(value, start + len(value))
    merged: list[Secret] = []
    for secret in sorted(found):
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
