"""HTTP to model servers: connections that stay open, and reads that can be cancelled."""

import base64
import json
import math
import os
import ssl
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import partial
from itertools import chain
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpcore2
import httpx2

from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import Failure, OpairError
from ipyopair.core.messages import Json
from ipyopair.core.version import __version__
from ipyopair.models.failures import Dropped, Problem, Unreachable, reported
from ipyopair.models.providers import is_loopback

_CONNECT_SECONDS = 10.0
_IDLE_SECONDS = 90.0
_GLANCE_SECONDS = 0.05
_EAGER_READS = 50
_BATCH_SECONDS = 0.02
_LARGEST_BODY = 32_000_000  # bytes, of one event or one reply that is not a stream
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")
_CA_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_HEADERS = {"content-type": "application/json", "user-agent": f"ipyopair/{__version__}"}


class _Reading(threading.local):
    """How this thread's request waits for the server."""

    def begin(self, cancel: Cancel, silence: float) -> None:
        self.cancel, self.silence, self.reads = cancel, silence, 0

    def adopt(self, step: str, details: dict[str, Any]) -> None:
        """As a `trace` callback, take over the reads of each new connection."""
        if step.endswith((".connect_tcp.complete", ".start_tls.complete")):
            stream = details["return_value"]
            stream.read = partial(self._read, stream, stream.read)

    def _read(
        self, stream: Any, read: Callable[..., bytes], max_bytes: int, timeout: object = None
    ) -> bytes:
        self.reads += 1
        # Waking for each token costs more than handling it, so a long reply is read in batches.
        if self.reads > _EAGER_READS and not stream.get_extra_info("is_readable"):
            time.sleep(_BATCH_SECONDS)
        # Neither another thread nor, on Windows, an interrupt can end a read that blocks for long.
        started = time.monotonic()
        while True:
            self.cancel.check()
            try:
                return read(max_bytes, _GLANCE_SECONDS)
            except httpcore2.ReadTimeout:
                if time.monotonic() - started >= self.silence:
                    raise


class Transport:
    """Any thread may use it. It follows no redirect, so a key goes only where it was meant to."""

    def __init__(self) -> None:
        self._pools: dict[object, httpx2.HTTPTransport] = {}
        self._reading = _Reading()

    def events(
        self, url: str, headers: Mapping[str, str], body: bytes, cancel: Cancel, silence: float
    ) -> Generator[Any]:
        """Post the body, and yield each event of the reply. Raises `Problem`."""
        with self._exchange(url, headers, body, cancel, silence) as response:
            pieces = response.iter_bytes()
            first = next(filter(bytes.strip, pieces), b"")
            pieces = chain([first], pieces)
            if not _is_stream(first, response.headers.get("content-type", "")):
                yield _whole(pieces)
                return
            events = _server_sent(pieces, response.request)
            for event in events:
                if (data := event.data.strip()) == "[DONE]":
                    break
                if data and event.event != "ping":
                    yield (parsed := _parsed(data, event.event))
                    if parsed.get("type") in _LAST_EVENTS:
                        break
            self._reading.silence = _GLANCE_SECONDS
            with suppress(httpx2.HTTPError):  # only a reply read to its end frees the connection
                next(events, None)

    def fetch(
        self, url: str, headers: Mapping[str, str], body: bytes | None, cancel: Cancel, wait: float
    ) -> Any:
        """The JSON reply to a GET, or to a POST if there is a body. Raises `Problem`."""
        with self._exchange(url, headers, body, cancel, wait) as response:
            return _whole(response.iter_bytes())

    def close(self) -> None:
        while self._pools:
            self._pools.popitem()[1].close()

    @contextmanager
    def _exchange(
        self, url: str, headers: Mapping[str, str], body: bytes | None, cancel: Cancel, wait: float
    ) -> Iterator[httpx2.Response]:
        self._reading.begin(cancel, wait)
        cancel.check()
        timeouts = {"connect": min(wait / 5, _CONNECT_SECONDS), "write": min(wait, 3600)}
        try:
            address = httpx2.URL(url)
            request = httpx2.Request(
                "GET" if body is None else "POST",
                address,
                headers={**_HEADERS, **_basic_auth(address), **headers},
                content=body,
                extensions={"timeout": timeouts, "trace": self._reading.adopt},
            )
            with closing(self._pool(address).handle_request(request)) as response:
                response.request = request
                if response.status_code >= 300:
                    raise _refusal(response)
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            raise Unreachable(Failure.SERVER, str(error)) from None
        except httpx2.ReadTimeout, httpx2.WriteTimeout:
            raise Dropped(Failure.SERVER, f"the server was silent for {wait:g} s") from None
        except (httpx2.InvalidURL, httpx2.LocalProtocolError, UnicodeError) as error:
            raise Unreachable(Failure.BAD_REQUEST, str(error)) from None
        except httpx2.HTTPError as error:
            raise Dropped(Failure.SERVER, f"the reply was cut short ({error})") from None

    def _pool(self, url: httpx2.URL) -> httpx2.HTTPTransport:
        proxy = _proxy_for(url)
        trusted = named_certificates() if url.scheme == "https" else None
        if (key := (proxy, trusted)) not in self._pools:
            self._pools.setdefault(key, _new_pool(proxy, trusted))
        return self._pools[key]


def _proxy_for(url: httpx2.URL) -> str | None:
    if is_loopback(url.host):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def named_certificates() -> frozenset[str]:
    return frozenset(filter(None, map(os.environ.get, _CA_VARIABLES)))


def _new_pool(proxy: str | None, trusted: frozenset[str] | None) -> httpx2.HTTPTransport:
    """`trusted` is None for plain HTTP, which needs no SSL context, and empty for the system's."""
    verify: Any = None if trusted is None else trusting(trusted) if trusted else True
    limits = httpx2.Limits(max_keepalive_connections=20, keepalive_expiry=_IDLE_SECONDS)
    try:
        return httpx2.HTTPTransport(verify=verify, proxy=proxy, limits=limits)
    except (ValueError, ImportError, httpx2.InvalidURL) as error:
        raise OpairError(
            f"Cannot use the proxy: {error}\nCheck HTTPS_PROXY, HTTP_PROXY and ALL_PROXY."
        ) from None


def trusting(trusted: frozenset[str]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for path in trusted:
        try:
            context.load_verify_locations(*((None, path) if os.path.isdir(path) else (path,)))
        except OSError as error:
            variable = next(name for name in _CA_VARIABLES if os.environ.get(name) == path)
            raise OpairError(
                f"Cannot read the certificates in {path}: {error.strerror}.\nCorrect {variable}."
            ) from None
    return context


def _basic_auth(url: httpx2.URL) -> dict[str, str]:
    pair = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
    return {"authorization": f"Basic {pair}"} if url.userinfo else {}


def _is_stream(start: bytes, content_type: str) -> bool:
    """Small servers label their replies carelessly, so the first bytes count for more."""
    if "text/event-stream" in content_type.lower():
        return not start.lstrip().startswith(b"{")
    return start.lstrip().startswith((b"data:", b"event:", b"id:", b"retry:", b":"))


def _server_sent(
    pieces: Iterable[bytes], request: httpx2.Request
) -> Iterator[httpx2.ServerSentEvent]:
    headers = {"content-type": "text/event-stream; charset=utf-8-sig"}
    labelled = httpx2.Response(200, headers=headers, content=pieces, request=request)
    return iter(httpx2.EventSource(labelled, _LARGEST_BODY))


def _text(pieces: Iterable[bytes]) -> str:
    body = bytearray()
    for piece in pieces:
        body += piece
        if len(body) > _LARGEST_BODY:
            break
    return body.decode("utf-8-sig", "replace")


def _whole(pieces: Iterable[bytes]) -> Any:
    text = _text(pieces)
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        raise Unreachable(Failure.SERVER, f"this is no model's reply: {text}") from None


def _parsed(data: str, name: str) -> Json:
    """The event's object. One that does not say what it is has the event's name as its type."""
    try:
        event = json.loads(data)
    except ValueError, RecursionError:
        event = data
    if name == "error":
        raise reported(event)
    if not isinstance(event, dict):
        raise Problem(Failure.SERVER, f"the stream held something unreadable: {data}")
    event.setdefault("type", name)
    return event


def _refusal(response: httpx2.Response) -> Problem:
    if response.status_code < 400:
        where = response.headers.get("location", "elsewhere")
        detail = f"it redirects to {where}; use that address if you trust it"
        return Unreachable(Failure.BAD_REQUEST, detail, response.status_code)
    body = _text(response.iter_bytes()).strip() or response.reason_phrase
    with suppress(ValueError, RecursionError):
        body = json.loads(body)
    problem = reported(body, response.status_code)
    if (seconds := _retry_after(response.headers)) is not None:
        problem.retry_after = seconds
    return problem


def _retry_after(headers: httpx2.Headers) -> float | None:
    readings: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    ]
    for read in readings:
        with suppress(KeyError, ValueError, OverflowError):
            if math.isfinite(seconds := read()):
                return max(seconds, 0)
    return None
