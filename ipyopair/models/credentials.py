"""A provider's key or token, as the headers of a request."""

from collections.abc import Mapping

from ipyopair.core.errors import Failure, ModelError
from ipyopair.core.secrets import looks_like_credential, remember_secret
from ipyopair.models.providers import ANTHROPIC, Credential, Provider, from_environment

# What people give to a server that needs no key. Hiding these words would garble their text.
_STAND_INS = ("ollama", "unused", "anything", "placeholder")


def headers_for(provider: Provider) -> dict[str, str]:
    """The headers that say who is asking. A credential that is a function is called each time."""
    headers = {}
    key_header = provider.key_header or ("x-api-key" if provider.api == ANTHROPIC else "")
    if token := _secret(provider, provider.bearer):
        headers["authorization"] = f"Bearer {token}"
    elif key := _secret(provider, provider.key):
        headers[key_header or "authorization"] = key if key_header else f"Bearer {key}"
    for name, value in provider.headers.items():
        headers[name.lower()] = _sendable(provider, f"header {name}", value)
    return headers


def remember_keys(rows: Mapping[str, Mapping[str, object]]) -> None:
    """Hide the keys of the user's providers, which a cell may print before any request is made."""
    for row in rows.values():
        from_variable = from_environment(str(row.get("api_key_env") or ""))
        for value in (row.get("api_key"), row.get("token"), from_variable):
            _remember(value)
        headers = row.get("headers")
        for name, value in headers.items() if isinstance(headers, dict) else ():
            if looks_like_credential(str(name), secret := str(value).strip().rpartition(" ")[2]):
                _remember(secret)


def _remember(key: object) -> None:
    if isinstance(key, str) and key.lower() not in _STAND_INS:
        remember_secret(key.removeprefix("\ufeff"))


def key_source(provider: Provider) -> str:
    """Where the user has to look when the key is refused."""
    if provider.token or provider.api_key or not provider.key_variables:
        return f"the key in Opair.providers[{provider.name!r}]"
    return provider.token_env if provider.bearer else " or ".join(provider.key_variables)


def _secret(provider: Provider, credential: Credential) -> str:
    value: object = credential or ""
    if callable(credential):
        try:
            value = credential()
        except Exception as error:
            raise _unusable(provider, f"function raised {type(error).__name__}: {error}") from None
    if not isinstance(value, str):
        raise _unusable(provider, f"function returned {type(value).__name__}, not text")
    _remember(value)
    return _sendable(provider, "key", value)


def _sendable(provider: Provider, what: str, value: str) -> str:
    value = value.strip().removeprefix("\ufeff")
    if not (value.isascii() and value.isprintable()):
        raise _unusable(provider, f"{what} holds a line break or a character that is not ASCII")
    return value


def _unusable(provider: Provider, problem: str) -> ModelError:
    return ModelError(
        Failure.AUTH,
        f"Cannot sign in to {provider.name}: its {problem}.\nCheck {key_source(provider)}.",
    )
