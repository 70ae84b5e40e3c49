"""Installing servers, signing in to them and calling them."""

import json
import shlex
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from urllib.parse import urlsplit

from ipyopair.commands.call import Call
from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Image, Json, Text
from ipyopair.core.protocols import Documents
from ipyopair.core.secrets import PLACEHOLDER, redact
from ipyopair.core.text import one_line
from ipyopair.mcp.catalogue import Catalogue
from ipyopair.mcp.credentials import Credentials, forget
from ipyopair.mcp.errors import SignInNeeded
from ipyopair.mcp.link import Link
from ipyopair.mcp.presets import PRESETS
from ipyopair.mcp.request import Configured, Request, settings_for
from ipyopair.mcp.results import parts_of
from ipyopair.mcp.server import Server, Source, Tool
from ipyopair.mcp.tools import accept_tools
lazy from ipyopair.mcp.signin import ask_for_token, authorise


class Manager:
    """One user's live connections. A server joins the catalogue only once all of it is checked."""

    def __init__(
        self,
        catalogue: Catalogue,
        tokens: Documents,
        configured: Callable[[], Configured],
        private_urls: bool,
    ) -> None:
        self._catalogue = catalogue
        self._tokens = tokens
        self._configured = configured
        self._private_urls = private_urls
        self._links: dict[str, Link] = {}
        self._lock = threading.Lock()

    def install(self, request: Request, cancel: Cancel) -> Server:
        """Install a server, or read anew the tools of one that is installed already."""
        source = request.source
        same = self._catalogue.same_as(source, request.name)
        if request.name:
            self._catalogue.check_name(_printable(request.name), source)
        running = same and source.command and same.source == source
        link = self._link(same) if same and running else self._new_link(source)
        try:
            with _naming_sign_in(source, shlex.quote(same.name) if same else _typed(request)):
                offer = link.discover(cancel)
            name = _printable(request.name or (same.name if same else offer.name))
            name = name or _default_name(source)
            tools = accept_tools(name, offer.tools, PRESETS.get(source.label), self._private_urls)
            server = Server(name, source, offer.endpoint, tools)
            self._catalogue.add(server)
        except BaseException:
            link.close()
            raise
        self._replace_link(name, link)
        return server

    def uninstall(self, server: Server) -> None:
        self._catalogue.remove(server)
        self._replace_link(server.name, None)
        url = server.source.url
        if url and all(other.source.url != url for other in self._catalogue.servers()):
            forget(url, self._tokens)

    def sign_in(self, request: Request, call: Call, by_token: bool) -> Server:
        """Get credentials, and keep them if the server then lists its tools."""
        link = self._new_link(request.source)
        credentials, preset = link.credentials, PRESETS.get(request.source.label)
        has_client = not preset or preset.registers_clients or credentials.settings.get("client_id")
        if has_client and not by_token:
            endpoint = request.source.url if preset else _protected_endpoint(link, call.cancel)
            with link.explained():
                record = authorise(credentials, endpoint, call)
        else:
            record = ask_for_token(credentials, call)
        with credentials.trying(record):
            return self.install(request, call.cancel)

    def call(self, server: Server, tool: Tool, arguments: Json, call: Call) -> list[Text | Image]:
        if not tool.read_only and PLACEHOLDER in json.dumps(arguments):
            raise OpairError(
                f"{PLACEHOLDER} is a placeholder for a credential, and is never written.\n"
                "Leave out the text that holds it."
            )
        with _naming_sign_in(server.source, shlex.quote(server.name)):
            return parts_of(self._link(server).call(tool.name, arguments, call.cancel))

    def close(self) -> None:
        """End every connection and program. Each starts again at its next use."""
        for name in list(self._links):
            self._replace_link(name, None)

    def _new_link(self, source: Source, endpoint: str = "") -> Link:
        settings = settings_for(source, self._configured())
        credentials = Credentials(source.url, self._tokens, settings, self._private_urls)
        return Link(source, credentials, endpoint)

    def _link(self, server: Server) -> Link:
        link = self._links.get(server.name)
        settings = settings_for(server.source, self._configured())
        if not (link and link.source == server.source and link.credentials.settings == settings):
            link = self._new_link(server.source, server.endpoint)
            self._replace_link(server.name, link)
        return link

    def _replace_link(self, name: str, link: Link | None) -> None:
        with self._lock:
            previous = self._links.pop(name, None)
            if link:
                self._links[name] = link
        if previous and previous is not link:
            previous.close()


def _protected_endpoint(link: Link, cancel: Cancel) -> str:
    """The URL for which OAuth tokens must be issued, which may lie below the one typed."""
    try:
        return link.discover(cancel).endpoint or link.source.url
    except SignInNeeded as refusal:
        return refusal.url
    finally:
        link.close()


@contextmanager
def _naming_sign_in(source: Source, typed: str) -> Iterator[None]:
    try:
        yield
    except SignInNeeded as refusal:
        raise OpairError(
            f"The MCP server at {source} {refusal}. Run /mcp auth {typed} to sign in."
        ) from None


def _typed(request: Request) -> str:
    """The words that name a server which is not installed yet."""
    source = request.source
    target = source.label or (source.url if source.url == str(source) else "URL")
    chosen = request.name not in ("", source.label)
    return f"{target} --name {shlex.quote(request.name)}" if chosen else target


def _printable(name: str) -> str:
    return one_line("".join(c if c.isprintable() else " " for c in redact(name)), 64)


def _default_name(source: Source) -> str:
    return urlsplit(source.url).hostname or PurePath(source.command[0]).stem
