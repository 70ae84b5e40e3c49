"""What proves who the user is to one server. It is stored under that server's URL."""

import os
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx2

from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.core.protocols import Documents
from ipyopair.core.secrets import remember_secret
from ipyopair.mcp.errors import SignInNeeded, require_extra
from ipyopair.models.providers import is_loopback
lazy from ipyopair.mcp.oauth import OAuth


class Credentials(httpx2.Auth):
    """Signs each request with what is stored now, so a sign-in in another kernel counts at once.

    The record is `{"token": ...}` for a personal token, or `{"endpoint": ..., "issuer": ...}` for
    OAuth, whose tokens are stored beside it.
    """

    def __init__(self, url: str, shelf: Documents, settings: Json, private_urls: bool) -> None:
        self.url = url
        self.shelf = shelf
        self.settings = settings
        self.private_urls = private_urls
        self._oauth: OAuth | None = None

    def oauth(self, endpoint: str, issuer: str = "") -> OAuth:
        require_extra()
        if not self._oauth or (self._oauth.endpoint, self._oauth.issuer) != (endpoint, issuer):
            self._oauth = OAuth(self, endpoint, issuer)
        return self._oauth

    @contextmanager
    def trying(self, record: Json) -> Iterator[None]:
        """Use this record from now on, unless the block fails."""
        previous = self.shelf.get(self.url)
        self.shelf.put(self.url, record)
        try:
            yield
        except BaseException:
            if previous:
                self.shelf.put(self.url, previous)
            else:
                forget(self.url, self.shelf)
            raise

    def check_transport(self) -> None:
        parts = urlsplit(self.url)
        if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
            raise OpairError(
                f"A token is not sent to {parts.hostname} over plain http, where others could "
                "read it.\nUse the server's https URL."
            )

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        record = self.shelf.get(self.url) or {}
        oauth = self.oauth(**record) if "endpoint" in record else None
        token = await oauth.access_token() if oauth else self._personal_token(record)
        response = yield self._signed(request, token)
        if oauth and response.status_code == 401:
            response = yield self._signed(request, await oauth.access_token(rejected=token))
        lacks_scope = "insufficient_scope" in response.headers.get("WWW-Authenticate", "")
        if response.status_code == 401 or (response.status_code == 403 and lacks_scope):
            reason = "refused the token" if token else "needs you to sign in"
            raise SignInNeeded(reason, str(request.url))

    def _personal_token(self, record: Json) -> str:
        named = os.environ.get(self.settings.get("token_env") or "", "")
        return checked_token(named or record.get("token", ""))

    def _signed(self, request: httpx2.Request, token: str) -> httpx2.Request:
        if token:
            self.check_transport()
            has_scheme = token.startswith(("Basic ", "Bearer "))
            request.headers["Authorization"] = token if has_scheme else f"Bearer {token}"
        return request


def checked_token(token: str) -> str:
    """A token as it was pasted, now known as a secret."""
    token = token.strip()
    remember_secret(token.removeprefix("Basic ").removeprefix("Bearer "))
    if not (token.isascii() and token.isprintable()):
        raise OpairError("The token holds a character that no token can.\nCopy it again, whole.")
    return token


def forget(url: str, shelf: Documents) -> None:
    """Delete all that is stored for this URL."""
    for key, _ in shelf.items():
        if key.partition(" ")[0] == url:
            shelf.delete(key)
