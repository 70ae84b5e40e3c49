"""A provider as the built-in row, the environment and the user's own row make it together."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from ipyopair.core.errors import OpairError
from ipyopair.core.text import did_you_mean
from ipyopair.models.providers import APIS, BUILT_IN, CHAT, Provider, from_environment


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _are_texts(values: object) -> bool:
    return isinstance(values, list | tuple) and all(map(_is_text, values))


def _is_count(value: object) -> bool:
    return type(value) is int and value > 0


def _is_url(value: object) -> bool:
    try:
        parts = urlsplit(value) if isinstance(value, str) else None
        return bool(
            parts and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        )
    except ValueError:
        return False


_CREDENTIAL = (lambda v: _is_text(v) or callable(v), "text, or a function that returns it")
_FLAG = (lambda v: isinstance(v, bool), "True or False")
_FIELDS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "api": (APIS.__contains__, "one of " + ", ".join(APIS)),
    "base_url": (_is_url, "an http or https URL, such as http://127.0.0.1:8000/v1"),
    "models": (_are_texts, "a list of names"),
    "api_key_env": (lambda v: _is_text(v) and v.isidentifier(), "the name of a variable"),
    "api_key": _CREDENTIAL,
    "token": _CREDENTIAL,
    "headers": (lambda v: isinstance(v, dict) and _are_texts([*v, *v.values()]), "a dict of text"),
    "window": (_is_count, "a number of tokens"),
    "max_output": (_is_count, "a number of tokens"),
    "tools": _FLAG,
    "images": _FLAG,
    "prices": (_is_text, "a provider's id in genai-prices"),
}


def provider_names(rows: Mapping[str, object]) -> list[str]:
    """The user's own first, in the order they were written."""
    return list(dict.fromkeys([*rows, *BUILT_IN]))


def find_provider(name: str, rows: Mapping[str, Mapping[str, Any]]) -> Provider:
    if name not in rows and name not in BUILT_IN:
        raise OpairError(
            f"The provider {name!r} is not configured.{did_you_mean(name, provider_names(rows))}\n"
            f"Add it to Opair.providers, or use one of {', '.join(provider_names(rows))}."
        )
    row = {key: value for key, value in rows.get(name, {}).items() if value not in (None, "")}
    _check(name, row)
    provider = BUILT_IN.get(name) or Provider(name)
    url = row.get("base_url") or _url_from_environment(provider)
    if name == "openai" and url and urlsplit(url).hostname != "api.openai.com":
        provider = replace(provider, api=CHAT, key_optional="api_key_env" not in row, small="")
    row["base_url"] = url or provider.base_url
    return replace(provider, **row)


def _check(name: str, row: Mapping[str, Any]) -> None:
    where = f"Opair.providers[{name!r}]"
    if not name or "/" in name:
        raise OpairError(f"{where} needs a name without a slash.\nRename it.")
    for key, value in row.items():
        if key not in _FIELDS:
            raise OpairError(
                f"{where} has the unknown key {key!r}.{did_you_mean(str(key), _FIELDS)}\n"
                f"The keys are {', '.join(_FIELDS)}."
            )
        is_valid, wanted = _FIELDS[key]
        if not is_valid(value):  # the value is not shown: it may be a key in the wrong place
            raise OpairError(f"{where}[{key!r}] is not valid.\nIt must be {wanted}.")
    if name not in BUILT_IN and "base_url" not in row:
        raise OpairError(f"{where} has no base_url.\nGive it {_FIELDS['base_url'][1]}.")


def _url_from_environment(provider: Provider) -> str:
    url = from_environment(*provider.base_url_env)
    if url and provider.name == "ollama" and "://" not in url:  # `host`, `host:port` or `:port`
        host, slash, path = url.partition("/")
        port = "" if ":" in host.rpartition("]")[2] else ":11434"
        url = f"http://{'127.0.0.1' * host.startswith(':')}{host}{port}{slash}{path}"
    if url and not _is_url(url):
        raise OpairError(
            f"{provider.base_url_env[0]} is not valid.\nIt must be {_FIELDS['base_url'][1]}."
        )
    return url.replace("://0.0.0.0", "://127.0.0.1")
