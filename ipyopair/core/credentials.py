"""Whether a name and a value look like a credential. The plainer the name, the odder the value."""

import re
from enum import IntEnum
from functools import cache, lru_cache

PLACEHOLDER = "[secret hidden]"
SHORTEST_SECRET = 6
LONGEST_SECRET = 4096


class Suspicion(IntEnum):
    NONE = 0
    MAYBE = 1  # `key`, `auth`, `first_pass`: only a value that looks random counts
    TOKEN = 2  # `api_key`, `GITHUB_TOKEN`: any value counts but a word or a name
    PASSWORD = 3  # `password`, `client_secret`: any value counts


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CREDENTIAL_WORDS = _words(
    "key token secret credential credentials creds auth authorization pat sas pass pw pwd"
)
# A last word that makes the name describe a credential rather than hold one.
_ABOUT = _words(
    "env var name file path dir url uri endpoint col column field type id ids sock header pattern"
    " prompt label hash length len count size method mode policy prefix regex arn version expiry"
    " provider settings metadata format chars"
)
# A word that gives "key" or "token" its other meaning: in tables, caches and tokenizers.
_EVERYDAY = _words(
    "cache primary foreign sort partition join merge group row index lookup dedup hash idempotency"
    " public publishable object s3 blob file pad eos bos unk cls sep mask oov special start end"
    " stop page next continuation"
)
# A word that leaves no doubt of what "key" means.
_UNLOCKING = _words(
    "api access account admin app auth client consumer encryption license master private service"
    " signing subscription"
)
_STAND_IN = (
    r"(?i:(?:your|insert|enter|paste|replace|put|add)[ _-]|.*(?:[ _-]here\b|\.\.\.|xxxx|\*\*\*))"
    r"|[{<\[].*[}>\]]$|\$\{.*\}$|\$[A-Z_]+$|%\S*[s%]$|.*\{[\w.]+\}|(.)\1+$"  # a template
    r"|[A-Z]+(?:_[A-Z]+[0-9]?)+$"  # the name of a variable
    r"|(?:~|\.{0,2})/[a-z_.][a-z0-9_.-]*(?:/[\w.-]+)*$|\w+://|[A-Z]:\\"  # a place
    r"|[\w./=-]+\.(?:json|pem|txt|ya?ml|csv|parquet|pkl|png|jpg|gz|zip|key|p8|p12)$"
)
_WORD = (
    r"[a-z]{0,20}+(?:[A-Z]{1,7}+[a-z]{2,14}+|A[st]|By|Ex|I[dns]|O[fnr]|To|Up)*+"  # or camel case
    r"[A-Z]{0,4}\d{0,4}[A-Z]?"
    r"|[A-Z]{1,14}\d{0,4}|\d{0,8}[a-z]?|\d+T\d+Z?"
)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Patterns are compiled on first use, which keeps them out of the time to load."""
    return re.compile(pattern, re.ASCII)


@lru_cache(maxsize=16384)
def suspicion_of(name: str) -> Suspicion:
    found = compiled(r"s3|[A-Z]+(?![a-z])|[A-Z]?[a-z]+").findall(name)
    words = " ".join(found).lower().replace("apikey", " api key").split()
    if not words or words[-1] in _ABOUT or name in ("PWD", "OLDPWD"):
        return Suspicion.NONE
    last = words[-1].removesuffix("s") if words[-1] in ("keys", "passwords") else words[-1]
    if any(word.endswith(("password", "passwd", "passphrase")) for word in (*words, last)):
        return Suspicion.PASSWORD
    if last.endswith(("secret", "secretkey")) or (last == "key" and "secret" in words):
        return Suspicion.PASSWORD
    if last in ("pw", "pwd") or (last == "pass" and (name.isupper() or "db" in words)):
        return Suspicion.PASSWORD
    if not _UNLOCKING.isdisjoint(words) and not {"key", "token"}.isdisjoint((*words, last)):
        return Suspicion.TOKEN
    if not _EVERYDAY.isdisjoint(words):
        return Suspicion.NONE
    if last.endswith(("token", "accesskey")) and name != "token":
        return Suspicion.TOKEN
    return Suspicion.NONE if _CREDENTIAL_WORDS.isdisjoint(words) else Suspicion.MAYBE


def names_a_secret(name: str) -> bool:
    """Whether the name alone is reason enough to hide the text that is stored under it."""
    return suspicion_of(name) >= Suspicion.TOKEN


def looks_like_credential(name: str, value: str) -> bool:
    """Whether both name and value look like a credential (`key = "customer_id"` is none)."""
    suspicion = suspicion_of(name)
    if not suspicion or not SHORTEST_SECRET <= len(value) <= LONGEST_SECRET or is_stand_in(value):
        return False
    if suspicion is Suspicion.PASSWORD:
        return not _is_about_a_password(value) and value.lower() != name.lower()
    if " " in value or not value.isascii():
        return False
    has_digit = compiled(r"\d").search(value) is not None
    if suspicion is Suspicion.TOKEN or (has_digit and compiled("secret|token").search(value)):
        if has_digit:
            return len(value) >= (16 if value.isdigit() else 8)
        return len(value) >= 16 and (
            compiled(r"[a-z-]+").fullmatch(value) is not None or _is_random(value)
        )
    return len(value) >= 12 and _is_random(value)


def _is_about_a_password(value: str) -> bool:
    """Whether these are words such as a prompt, a hint or a column's name."""
    is_words = compiled(r"(?i)[a-z]*+[_ :][a-z_ :.']*").fullmatch(value)
    if is_words and compiled(r"(?i)password|secret").search(value):
        return True
    return compiled(r"[A-Z][a-z]*(?: \S+){2,}").fullmatch(value) is not None


def _is_random(value: str) -> bool:
    return compiled(r"[\w+/=.:~!@$%^&*-]+").fullmatch(value) is not None and not reads_as_words(
        value
    )


def is_stand_in(value: str) -> bool:
    """Whether a value only shows where a credential would go."""
    return PLACEHOLDER in value or compiled(_STAND_IN).match(value) is not None


def reads_as_words(value: str) -> bool:
    pieces = compiled(r"[_./:=@ |,+-]").split(value)
    return all(map(compiled(_WORD).fullmatch, pieces))
