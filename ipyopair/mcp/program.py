"""Starting a stdio server."""

import os
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TextIO, cast

import anyio
from mcp.client.stdio import StdioServerParameters, stdio_client

from ipyopair.core.secrets import redact
from ipyopair.core.text import one_line, strip_ansi
from ipyopair.mcp.request import variable
from ipyopair.mcp.server import Source

START_SECONDS = 45.0  # npx and uvx may download the server first

# Beside PATH, HOME and the like, which the mcp package passes: what downloads and text need.
_INHERITED = (
    *("LANG", "LC_ALL", "TZ", "TMPDIR"),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
)
_LOG_TAIL_BYTES = 16_000


class Program:
    """One run of a stdio server."""

    def __init__(self, source: Source) -> None:
        command = source.command
        if sys.platform != "win32":
            supervisor = str(Path(__file__).with_name("supervisor.py"))
            command = [sys.executable, "-I", "-S", supervisor, str(os.getpid()), *command]
        self._parameters = StdioServerParameters(
            command=command[0], args=command[1:], env=_environment(source), cwd=source.folder
        )
        self.ended = False
        self._printed_junk = False
        self._last_words = ""

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        with tempfile.TemporaryFile() as log:  # a kernel's stderr is no file that a child can use
            try:
                async with (
                    stdio_client(self._parameters, cast(TextIO, log)) as (incoming, outgoing),
                    anyio.create_task_group() as tasks,
                ):
                    sender, receiver = anyio.create_memory_object_stream[Any]()
                    tasks.start_soon(self._pass_on, incoming, sender)
                    with receiver:
                        yield receiver, outgoing
                    tasks.cancel_scope.cancel()
            finally:
                log.seek(max(0, os.fstat(log.fileno()).st_size - _LOG_TAIL_BYTES))
                self._last_words = _last_lines(log.read().decode("utf-8", "replace"))

    async def _pass_on(self, incoming: Any, sender: Any) -> None:
        """Watch the output, so that a server that ended between two calls is started anew."""
        with sender:
            try:
                async for message in incoming:
                    if isinstance(message, Exception):
                        self._printed_junk = True
                    else:
                        await sender.send(message)
            except anyio.BrokenResourceError, anyio.ClosedResourceError:
                pass
            finally:
                self.ended = True

    @property
    def clues(self) -> str:
        """What the finished run left that may explain a failure."""
        junk = " It printed text that is not MCP." if self._printed_junk else ""
        return junk + (f" It wrote: {self._last_words}" if self._last_words else "")


def _environment(source: Source) -> dict[str, str]:
    found = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment = {name: value for name, value in found.items() if redact(value) == value}
    for entry in source.environment:
        name, fixed, value = entry.partition("=")
        environment[name] = value if fixed else variable(name, "passed to the server with --env")
    return environment


def _last_lines(log: str) -> str:
    lines = redact(strip_ansi(log)).strip().splitlines()
    return " ".join(one_line(line, 150) for line in lines[-3:])
