"""The HTTP client for every request to a server or to its sign-in service."""

import logging
import ssl
from collections.abc import AsyncIterator, Mapping
from functools import cache
from typing import Any

import httpx2

from ipyopair.core import limits
from ipyopair.core.errors import OpairError
from ipyopair.core.secrets import redact
from ipyopair.core.version import __version__
from ipyopair.mcp.addresses import PublicOnly
from ipyopair.models.transport import named_certificates, trusting

CALL_SECONDS = limits.SILENCE_SECONDS  # without a result or a report of progress
ANSWER_SECONDS = 15.0  # for any other request
RESPONSE_BYTES = 32_000_000

_NO_PROXY = ("all://localhost", "all://127.0.0.1", "all://[::1]")


def _hide_secrets(record: logging.LogRecord) -> bool:
    """With logging at INFO, each request's URL would land in a cell, and any key in it too."""
    record.msg, record.args = redact(record.getMessage()), ()
    return True


logging.getLogger("httpx2").addFilter(_hide_secrets)


def http_client(
    private_urls: bool, auth: httpx2.Auth | None = None, headers: Mapping[str, str] | None = None
) -> httpx2.AsyncClient:
    """Without `private_urls` no proxy is used either, as it would hide where a request goes."""
    trust = _trust(named_certificates())
    own = {"User-Agent": f"ipyopair/{__version__}", "Accept-Encoding": "identity"}
    return httpx2.AsyncClient(
        auth=auth,
        headers={**own, **(headers or {})},
        verify=trust,
        transport=None if private_urls else PublicOnly(trust),
        mounts=dict.fromkeys(_NO_PROXY),
        timeout=httpx2.Timeout(None, connect=ANSWER_SECONDS),  # the waiting thread keeps the time
        follow_redirects=True,
        max_redirects=5,
        event_hooks={"response": [_limit_size]},
    )


@cache
def _trust(certificates: frozenset[str]) -> ssl.SSLContext:
    return trusting(certificates) if certificates else httpx2.create_ssl_context()


async def _limit_size(response: httpx2.Response) -> None:
    if response.request.method == "POST" or not is_event_stream(response):
        response.stream = _Limited(response.stream)


def is_event_stream(response: httpx2.Response) -> bool:
    return bool(response.headers.get("content-type", "").lower().startswith("text/event-stream"))


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > RESPONSE_BYTES:
                raise httpx2.ReadError(f"its answer is larger than {RESPONSE_BYTES // 10**6} MB")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def read_within(response: httpx2.Response, limit: int, what: str) -> bytes:
    """The body, which is refused as soon as it passes the limit."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > limit:
            raise OpairError(
                f"{what} is larger than the limit of {limit // 10**6} MB.\n"
                "The server must send less."
            )
    return bytes(body)
