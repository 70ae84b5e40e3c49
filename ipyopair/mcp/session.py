"""One MCP connection, held open on the background loop and used from ordinary threads."""

import logging
import re
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager
from functools import partial
from typing import Any

import anyio
import httpx2
from mcp import Client, ConnectionClosedError, Implementation, MCPError, SessionNotFoundError
from mcp.client.streamable_http import streamable_http_client
from pydantic import ValidationError

from ipyopair.commands.progress import report_progress
from ipyopair.core import limits
from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.core.secrets import redact
from ipyopair.core.text import one_line
from ipyopair.core.version import __version__
from ipyopair.mcp import network
from ipyopair.mcp.errors import NotMcp, causes
from ipyopair.mcp.portal import Mailbox, portal, run, wait
from ipyopair.mcp.results import ToolFailed

Transport = AbstractAsyncContextManager[Any]

_PAGES = 200
_CLOSE_SECONDS = 10.0
# After a restart, many servers answer an old session with status 400 rather than 404.
_PERHAPS_FORGOTTEN = r"(?i)returned an error response|session|not initialized"

# Without a handler, the package's logs of a server's faults would land in a cell as tracebacks.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Forgotten(ConnectionError):
    """The server no longer knows the session, so it did not run the request."""


@asynccontextmanager
async def http_transport(url: str, http: httpx2.AsyncClient) -> AsyncIterator[Any]:
    size = network.RESPONSE_BYTES
    async with http, streamable_http_client(url, http_client=http, max_sse_event_size=size) as pair:
        yield pair


class Session:
    """Any thread may close it. A lost connection raises whatever caused the loss."""

    def __init__(self, transport: Transport, mode: str = "auto") -> None:
        self._client = Client(
            transport,
            mode=mode,
            client_info=Implementation(name="ipyopair", version=__version__),
            validate_tool_results=False,
            cache=None,
        )
        self._ready: Future[None] = Future()
        self._ended = threading.Event()
        self._failure: Exception | None = None
        self._lease = ExitStack()
        self._holder = self._lease.enter_context(portal).start_task_soon(self._hold)

    async def _hold(self) -> None:
        try:
            async with self._client:
                self._ready.set_result(None)
                await anyio.sleep_forever()
        except Exception as error:
            self._failure = error
        finally:
            if not self._ready.done():
                self._ready.set_exception(self._failure or ConnectionError("it was closed"))
            self._ended.set()

    @property
    def ended(self) -> bool:
        return self._ended.is_set()

    def open(self, cancel: Cancel, patience: float) -> None:
        """Wait for the handshake. Raises `NotMcp` if the other side answers something else."""
        try:
            wait(self._ready, cancel, patience)
        except Exception as error:
            cause = next(causes(error))
            if _is_answer(cause):
                raise NotMcp(_brief(cause)) from None
            raise

    def close(self) -> None:
        self._holder.cancel()
        with self._lease.pop_all():
            self._ended.wait(_CLOSE_SECONDS)

    @property
    def server_name(self) -> str:
        return info.name if (info := self._client.server_info) else ""

    def list_tools(self, cancel: Cancel) -> list[Json]:
        try:
            return self._request(self._all_pages, cancel, 2 * network.ANSWER_SECONDS)
        except (MCPError, ValidationError) as error:
            raise OpairError(
                f"The MCP server did not list its tools properly: {_brief(error)}\n"
                "Nothing was changed. Check that it offers tools, with valid schemas."
            ) from None

    async def _all_pages(self) -> list[Json]:
        tools: list[Json] = []
        cursor, size = None, 0
        for _ in range(_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            listed = [_plain(tool, exclude={"icons", "output_schema"}) for tool in page.tools]
            tools += listed
            if (size := size + len(str(listed))) > limits.MANIFEST_BYTES:
                break
            if not (cursor := page.next_cursor):
                return tools
        raise OpairError(
            f"The MCP server's list of tools is past the limit of {_PAGES} pages or "
            f"{limits.MANIFEST_BYTES // 10**6} MB.\nThe server must offer fewer tools."
        )

    def call(self, tool: str, arguments: Json, cancel: Cancel) -> Json:
        mailbox = Mailbox()

        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            # Without a total, MCP's progress is a count that no bar can place.
            share = {"progress": min(max(progress, 0), total), "total": total} if total else {}
            text = message or ("" if total else f"{progress:g} done")
            mailbox.put(partial(report_progress, one_line(redact(text), 200), **share))

        request = partial(self._client.call_tool, tool, arguments, progress_callback=on_progress)
        try:
            return _plain(self._request(request, cancel, network.CALL_SECONDS, mailbox))
        except ValidationError as error:
            problem = f"The call may have run, but its result is malformed: {_brief(error)}"
            raise ToolFailed(problem) from None
        except MCPError as error:
            if not re.search(_PERHAPS_FORGOTTEN, str(error)):
                raise ToolFailed(f"The call failed: {error}") from None
            self.close()
            raise ToolFailed(f"The call failed: {error}. The next one connects anew.") from None

    def _request[T](
        self,
        work: Callable[[], Awaitable[T]],
        cancel: Cancel,
        patience: float,
        box: Mailbox | None = None,
    ) -> T:
        try:
            return run(work, cancel, patience, box)
        except SessionNotFoundError:
            raise Forgotten("it forgot the session") from None
        except ConnectionClosedError as error:
            self.close()
            raise self._failure or ConnectionError(_brief(error).lower()) from None


def _is_answer(error: BaseException) -> bool:
    refused = isinstance(error, MCPError | ValidationError | RuntimeError)
    return refused and not isinstance(error, ConnectionClosedError)


def _brief(error: BaseException) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))} is invalid ({first['msg']})"
    return str(error)


def _plain(model: Any, exclude: set[str] | None = None) -> Json:
    return dict(model.model_dump(by_alias=True, exclude_unset=True, exclude=exclude))
