"""The way to one server. It connects on first use, and again after any loss."""

import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

import httpx2

from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.core.secrets import redact
from ipyopair.core.text import one_line
from ipyopair.mcp import network
from ipyopair.mcp.credentials import Credentials
from ipyopair.mcp.errors import MissingExtra, NotMcp, SignInNeeded, causes, require_extra
from ipyopair.mcp.manifest import BadManifest, NoManifest, Offer, fetch_manifest, post_call
from ipyopair.mcp.portal import run
from ipyopair.mcp.presets import PRESETS
from ipyopair.mcp.server import Source, below
lazy from ipyopair.mcp import program
lazy from ipyopair.mcp.session import Forgotten, Session, http_transport


class Unreachable(OpairError):
    """The server is down, died or hangs."""


class Link:
    """`endpoint` is where the server speaks MCP over HTTP; `discover` finds it."""

    def __init__(self, source: Source, credentials: Credentials, endpoint: str = "") -> None:
        self.source = source
        self.credentials = credentials
        self.endpoint = endpoint
        self._session: Session | None = None
        self._program: program.Program | None = None
        self._connecting = threading.Lock()

    def discover(self, cancel: Cancel) -> Offer:
        """Find out what kind of server this is, and what it offers."""
        with self.explained():
            if self.source.command:
                return self._listed(cancel)
            self.close()
            if self.source.label in PRESETS:
                self.endpoint = self.source.url
                return self._listed(cancel)
            return self._discover_url(cancel)

    def _discover_url(self, cancel: Cancel) -> Offer:
        url = self.source.url
        try:
            offer = self._plain(lambda h: fetch_manifest(h, url), cancel, network.ANSWER_SECONDS)
        except (NoManifest, BadManifest, SignInNeeded) as problem:
            try:
                self._find_endpoint(cancel)
            except (NotMcp, MissingExtra) as other:
                raise self._neither(problem, other) from None
            return self._listed(cancel)
        with suppress(NotMcp, MissingExtra, Unreachable), self.explained():
            self._find_endpoint(cancel)
        return offer._replace(endpoint=self.endpoint)

    def _find_endpoint(self, cancel: Cancel) -> None:
        """MCP is looked for at the URL itself, then at its customary place below."""
        url = self.source.url
        self.endpoint = ""
        try:
            self._open(url, cancel)
        except NotMcp as first:
            if url.rstrip("/").endswith("/mcp"):
                raise
            try:
                self._open(url := below(url, "mcp"), cancel)
            except NotMcp:
                raise first from None
        self.endpoint = url

    def _neither(self, manifest: OpairError, mcp: OpairError) -> OpairError:
        if isinstance(manifest, SignInNeeded):
            return SignInNeeded(str(manifest), self.source.url)
        if isinstance(manifest, BadManifest):
            return manifest
        if isinstance(mcp, MissingExtra):
            return MissingExtra(f"{self.source} serves no /manifest ({manifest}).\n{mcp}")
        return OpairError(
            f"{self.source} is not an MCP server ({one_line(str(mcp), 200)}), "
            f"and serves no /manifest ({manifest}).\n"
            "Check the URL. The older SSE transport is not supported."
        )

    def _listed(self, cancel: Cancel) -> Offer:
        session = self._connected(cancel)
        return Offer(session.server_name, session.list_tools(cancel), self.endpoint)

    def call(self, tool: str, arguments: Json, cancel: Cancel) -> Json:
        """The tool's result, as MCP shapes it. A call that may have run is never sent twice."""
        url = self.source.url
        with self.explained():
            if url and not self.endpoint:
                patience = network.CALL_SECONDS
                return self._plain(lambda h: post_call(h, url, tool, arguments), cancel, patience)
            session = self._connected(cancel)
            try:
                return session.call(tool, arguments, cancel)
            except Forgotten:
                self.close()
                return self._connected(cancel).call(tool, arguments, cancel)

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()

    def _http(self) -> httpx2.AsyncClient:
        preset = PRESETS.get(self.source.label)
        # httpx2 makes a password in the URL count only where no other auth is given.
        auth = None if httpx2.URL(self.source.url).userinfo else self.credentials
        return network.http_client(self.credentials.private_urls, auth, preset and preset.headers)

    def _plain[T](
        self, work: Callable[[httpx2.AsyncClient], Awaitable[T]], cancel: Cancel, patience: float
    ) -> T:
        async def with_client() -> T:
            async with self._http() as http:
                return await work(http)

        return run(with_client, cancel, patience)

    def _connected(self, cancel: Cancel) -> Session:
        with self._connecting:
            session = self._session
            if session and not session.ended and not (self._program and self._program.ended):
                return session
            try:
                return self._open(self.endpoint, cancel)
            except NotMcp as error:
                raise ConnectionError(f"it does not answer in MCP ({error})") from None

    def _open(self, endpoint: str, cancel: Cancel) -> Session:
        require_extra()
        if endpoint:
            session = Session(http_transport(endpoint, self._http()))
            return self._adopt(session, cancel, network.ANSWER_SECONDS)

        def start(mode: str) -> Session:
            self._program = program.Program(self.source)
            session = Session(self._program.transport(), mode)
            return self._adopt(session, cancel, program.START_SECONDS)

        try:  # older programs crash on the newer greeting, or ignore it; newer ones refuse politely
            return start("legacy")
        except NotMcp:
            return start("auto")

    def _adopt(self, session: Session, cancel: Cancel, patience: float) -> Session:
        previous, self._session = self._session, session
        try:
            if previous:
                previous.close()
            session.open(cancel, patience)
        except BaseException:
            self.close()
            raise
        return session

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Whatever else breaks on the way to a server drops the connection, with a short reason."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, OpairError):
                self.close()
            found = list(causes(error))
            ours = next((cause for cause in found if isinstance(cause, OpairError)), None)
            failure = ours or self._unreachable(found[0])
            try:
                raise failure from None
            finally:  # IPython prints the whole traceback of an error that has a group behind it
                failure.__context__ = None

    def _unreachable(self, cause: BaseException) -> Unreachable:
        reason = one_line(redact(str(cause)), 200).rstrip(".") or type(cause).__name__
        if self.source.url:
            return Unreachable(
                f"Cannot reach the MCP server at {self.source}: {reason}.\n"
                "Check the URL and that the server is running, then try again."
            )
        return Unreachable(
            f"The MCP server `{one_line(redact(str(self.source)))}` failed: {reason}.\n"
            f"{self._program.clues.strip() if self._program else ''}\n"
            "Check that the command runs in a terminal, then try again."
        )
