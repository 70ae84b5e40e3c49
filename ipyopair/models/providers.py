"""Providers, as rows of data. `Opair.providers` adds rows, or changes fields of these."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from urllib.parse import urlsplit
lazy from ipaddress import ip_address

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
        return self.api_key or from_environment(*self.key_variables)

    @property
    def bearer(self) -> Credential:
        return self.token or (None if self.key else from_environment(self.token_env))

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
    def is_embedded(self) -> bool:
        return self.name == "local" and not self.base_url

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
    Provider("local"),
)
BUILT_IN = {row.name: row for row in _ROWS}


def from_environment(*variables: str) -> str:
    values = (os.environ.get(variable, "").strip() for variable in variables if variable)
    return next(filter(None, values), "")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
