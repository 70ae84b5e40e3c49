"""OAuth for one server, by the mcp package, with its tokens in the workspace."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from mcp.client.oauth import (
    AuthorizationRequest,
    AuthorizationRequiredError,
    OAuthApp,
    OAuthError,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoreKey,
)

from ipyopair.core.errors import OpairError
from ipyopair.core.protocols import Documents
from ipyopair.core.secrets import remember_secret
from ipyopair.mcp.errors import SignInNeeded, causes
from ipyopair.mcp.network import http_client
from ipyopair.mcp.request import variable
lazy from ipyopair.mcp.credentials import Credentials

_USER = "owner"  # a workspace has only one
_SECRET_FIELDS = ("access_token", "refresh_token", "id_token", "client_secret")


class NoOAuth(OpairError):
    """The server offers no way to sign in without a client registered beforehand."""


class OAuth:
    """`issuer` is the sign-in service to which a pre-registered client belongs."""

    def __init__(self, credentials: Credentials, endpoint: str, issuer: str) -> None:
        self.endpoint = endpoint
        self.issuer = issuer
        app = OAuthApp(
            "ipyopair",
            store=_Store(credentials.url, credentials.shelf),
            server_settings={endpoint: _settings(credentials.settings, issuer)},
            http_client_factory=partial(http_client, credentials.private_urls),
        )
        self._auth = app.auth(endpoint, user_id=_USER)

    async def access_token(self, rejected: str | None = None) -> str:
        """The token to send, refreshed first if it is about to expire or was just rejected."""
        with _explained():
            try:
                return await self._auth.get_access_token(rejected_token=rejected)
            except AuthorizationRequiredError:
                raise SignInNeeded(
                    "needs a new sign-in: yours has expired", self.endpoint
                ) from None

    async def find_issuer(self) -> str:
        with _explained():
            return (await self._auth.discover()).authorization_server.issuer

    async def start(self, redirect: str) -> AuthorizationRequest:
        with _explained():
            try:
                return await self._auth.start_authorization(session_id=_USER, redirect_uri=redirect)
            except OAuthError as error:
                unregistered = isinstance(error, PreRegistrationRequiredError)
                if unregistered or error.reason in ("metadata_not_found", "registration_refused"):
                    raise NoOAuth(str(error)) from None
                raise

    async def finish(self, redirected_to: str) -> None:
        with _explained():
            await self._auth.finish_authorization(redirected_to, session_id=_USER)


def _settings(given: dict[str, Any], issuer: str) -> ServerSettings:
    client, scopes = None, given.get("scopes")
    if issuer and given.get("client_id"):
        name = given.get("client_secret_env")
        secret = variable(name, "the OAuth client's secret") if name else None
        remember_secret(secret or "")
        client = RegisteredClient(
            issuer=issuer, client_id=str(given["client_id"]), client_secret=secret
        )
    return ServerSettings(
        client=client,
        scopes=scopes.split() if isinstance(scopes, str) else scopes,
        # A client that the user registered has one issuer and one fixed redirect address.
        allow_fixed_redirect_uri=bool(client or given.get("redirect_uri")),
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OAuthError as error:
        for cause in causes(error):
            if isinstance(cause, OpairError):
                raise cause from None
        if isinstance(error, OAuthUnavailableError):
            raise OpairError(
                f"The sign-in service is not available: {error}.\nCheck the network, and try again."
            ) from None
        outcome = "was refused" if error.reason == "access_denied" else "failed"
        raise OpairError(f"The sign-in {outcome}: {error}.\nRun /mcp auth to try again.") from None


class _Store:
    """The package's `OAuthStore`. Only tokens go to disk; a sign-in under way stays in memory."""

    def __init__(self, url: str, shelf: Documents) -> None:
        self._url = url
        self._shelf = shelf
        self._passing: dict[StoreKey, tuple[str | None, float]] = {}

    async def get(self, key: StoreKey, /) -> str | None:
        if key.kind != "tokens":
            value, expires = self._passing.get(key, (None, 0))
            return value if time.time() < expires else None
        return _remembered(self._shelf.get(f"{self._url} {key}"))

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        if key.kind == "tokens":  # a refresh token works once, so only one kernel may take it
            return self._shelf.swap(f"{self._url} {key}", expected, _remembered(value))
        if await self.get(key) != expected:
            return False
        self._passing[key] = value, time.time() + (ttl or float("inf"))
        return True


def _remembered(stored: str | None) -> str | None:
    def note(fields: dict[str, Any]) -> None:
        for name in _SECRET_FIELDS:
            if isinstance(fields.get(name), str):
                remember_secret(fields[name])

    json.loads(stored or "{}", object_hook=note)
    return stored
