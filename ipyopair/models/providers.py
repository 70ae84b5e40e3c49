"""Providers, as rows of data. `Opair.providers` adds rows, or changes fields of these."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any
from urllib.parse import urlsplit

from ipyopair.core.errors import OpairError
from ipyopair.core.text import did_you_mean

CHAT, RESPONSES, ANTHROPIC = APIS = ("openai-chat", "openai-responses", "anthropic")
DEFAULT_WINDOW = 200_000

Credential = str | Callable[[], str] | None


class Quirk(Enum):
    """A way in which a provider's Chat Completions differs from OpenAI's."""

    NINE_CHARACTER_IDS = auto()
    NO_USER_AFTER_TOOL = auto()
    NO_STREAM_OPTIONS = auto()
    CALLS_NEED_REASONING = auto()
    CALLS_NEED_SIGNATURE = auto()
    CLAUDE_CACHES_ON_REQUEST = auto()


@dataclass(frozen=True)
class Provider:
    """Where models are served. The first of `models` is the default one."""

    name: str
    api: str = CHAT
    base_url: str = ""
    models: Sequence[str] = ()
    api_key_env: str | Sequence[str] = ()
    api_key: Credential = field(default=None, repr=False)
    token: Credential = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    window: int | None = None
    max_output: int | None = None
    tools: bool | None = None
    images: bool | None = None
    prices: str = ""  # the provider's id in genai-prices

    # Only built-in rows have these.
    base_url_env: Sequence[str] = ()
    api_path: str = ""  # what follows a base URL that is given without it
    token_env: str = ""
    key_header: str = ""  # where the key goes, if not where the wire format puts it
    key_optional: bool = False
    small: str = ""
    families: tuple[str, ...] = ()  # how the names of its own models begin
    quirks: frozenset[Quirk] = frozenset()

    @property
    def key_variables(self) -> Sequence[str]:
        return [self.api_key_env] if isinstance(self.api_key_env, str) else self.api_key_env

    @property
    def key(self) -> Credential:
        return self.api_key or _environment(*self.key_variables)

    @property
    def bearer(self) -> Credential:
        return self.token or (None if self.key else _environment(self.token_env))

    @property
    def missing(self) -> str:
        """The environment variable that has to be set before it can be used, if there is one."""
        if self.key_variables and not (self.key or self.bearer or self.key_optional):
            return self.key_variables[0]
        return self.base_url_env[0] if self.base_url_env and not self.base_url else ""

    @property
    def address(self) -> str:
        """The host and port, without any password."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    @property
    def is_on_this_machine(self) -> bool:
        return is_loopback(urlsplit(self.base_url).hostname or "localhost")

    def url(self, path: str) -> str:
        """The address of one of the wire format's paths, such as `/messages`."""
        base, mark, query = self.base_url.partition("?")
        base = base.rstrip("/").removesuffix(path)
        api_path = "/v1" if self.api == ANTHROPIC else self.api_path
        if api_path and not (base.endswith("/v1") or query):
            base = base.removesuffix(api_path.removesuffix("/v1")) + api_path
        return base + path + mark + query


_GPT = ("gpt-6.2-sol", "gpt-6.3-astra", "gpt-6.1-terra", "gpt-6-luna")

_ROWS = (
    Provider(
        "anthropic",
        ANTHROPIC,
        "https://api.anthropic.com",
        ("claude-sonnet-5-6", "claude-opus-5-6", "claude-haiku-5-5"),
        "ANTHROPIC_API_KEY",
        token_env="ANTHROPIC_AUTH_TOKEN",
        base_url_env=("ANTHROPIC_BASE_URL",),
        prices="anthropic",
        small="claude-haiku-5-5",
        families=("claude-",),
    ),
    Provider(
        "openai",
        RESPONSES,
        "https://api.openai.com/v1",
        _GPT,
        "OPENAI_API_KEY",
        base_url_env=("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        prices="openai",
        small="gpt-6-luna",
        families=("gpt-", "o1", "o3", "o4"),
    ),
    Provider(
        "google",
        CHAT,
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("gemini-3.8-flash", "gemini-3.1-pro-preview", "gemini-3.5-flash-lite"),
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        prices="google",
        small="gemini-3.5-flash-lite",
        families=("gemini-",),
        quirks=frozenset({Quirk.CALLS_NEED_SIGNATURE}),
    ),
    Provider(
        "zai",
        CHAT,
        "https://api.z.ai/api/paas/v4",
        ("glm-5.3", "glm-5.3-flash"),
        "ZAI_API_KEY",
        base_url_env=("ZAI_BASE_URL",),
        prices="zai",
        small="glm-5.3-flash",
        families=("glm-",),
    ),
    Provider(
        "deepseek",
        CHAT,
        "https://api.deepseek.com",
        ("deepseek-v4-pro", "deepseek-flash"),
        "DEEPSEEK_API_KEY",
        base_url_env=("DEEPSEEK_BASE_URL",),
        prices="deepseek",
        small="deepseek-flash",
        families=("deepseek-",),
        quirks=frozenset({Quirk.CALLS_NEED_REASONING}),
    ),
    Provider(
        "mistral",
        CHAT,
        "https://api.mistral.ai",
        ("mistral-medium-latest", "mistral-large-latest", "mistral-small-latest"),
        "MISTRAL_API_KEY",
        base_url_env=("MISTRAL_BASE_URL",),
        api_path="/v1",
        prices="mistral",
        small="mistral-small-latest",
        families=("mistral-", "ministral-", "magistral-", "codestral-", "devstral-"),
        quirks=frozenset(
            {Quirk.NINE_CHARACTER_IDS, Quirk.NO_USER_AFTER_TOOL, Quirk.NO_STREAM_OPTIONS}
        ),
    ),
    Provider(
        "groq",
        CHAT,
        "https://api.groq.com",
        ("openai/gpt-oss-120b", "openai/gpt-oss-20b"),
        "GROQ_API_KEY",
        base_url_env=("GROQ_BASE_URL",),
        api_path="/openai/v1",
        prices="groq",
        small="openai/gpt-oss-20b",
    ),
    Provider(
        "openrouter",
        CHAT,
        "https://openrouter.ai/api/v1",
        ("anthropic/claude-sonnet-5.6", "anthropic/claude-haiku-5.5"),
        "OPENROUTER_API_KEY",
        base_url_env=("OPENROUTER_BASE_URL",),
        prices="openrouter",
        small="anthropic/claude-haiku-5.5",
        quirks=frozenset({Quirk.CLAUDE_CACHES_ON_REQUEST}),
    ),
    Provider(
        "azure",
        RESPONSES,
        "",
        _GPT,
        "AZURE_OPENAI_API_KEY",
        token_env="AZURE_OPENAI_AD_TOKEN",
        base_url_env=("AZURE_OPENAI_ENDPOINT",),
        api_path="/openai/v1",
        key_header="api-key",
        prices="azure",
    ),
    Provider(
        "ollama",
        CHAT,
        "http://127.0.0.1:11434",
        api_key_env="OLLAMA_API_KEY",
        key_optional=True,
        base_url_env=("OLLAMA_HOST",),
        api_path="/v1",
    ),
    Provider("local", images=False),
)
BUILT_IN = {row.name: row for row in _ROWS}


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
    """The provider as the built-in row, the environment and the user's row have it now."""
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
    return replace(provider, **row | {"base_url": url or provider.base_url})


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
    url = _environment(*provider.base_url_env)
    if url and provider.name == "ollama" and "://" not in url:  # `host`, `host:port` or `:port`
        host, slash, path = url.partition("/")
        port = "" if ":" in host.rpartition("]")[2] else ":11434"
        url = f"http://{'127.0.0.1' * host.startswith(':')}{host}{port}{slash}{path}"
    if url and not _is_url(url):
        raise OpairError(
            f"{provider.base_url_env[0]} is not valid.\nIt must be {_FIELDS['base_url'][1]}."
        )
    return url.replace("://0.0.0.0", "://127.0.0.1")


def _environment(*variables: str) -> str:
    values = (os.environ.get(variable, "").strip() for variable in variables if variable)
    return next(filter(None, values), "")


def is_loopback(host: str) -> bool:
    from ipaddress import ip_address

    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
