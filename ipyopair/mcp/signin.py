"""The person's part of a sign-in: a link and a redirect, or a personal token."""

import socketserver
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qs, urlsplit

from ipyopair.commands.call import Call
from ipyopair.core.errors import NobodyToAsk, OpairError
from ipyopair.core.events import Markdown
from ipyopair.core.messages import Json
from ipyopair.core.secrets import remember_secret
from ipyopair.mcp.credentials import Credentials, checked_token
from ipyopair.mcp.portal import run
from ipyopair.mcp.server import without_credentials
lazy from ipyopair.mcp.oauth import NoOAuth

_REGISTERED_REDIRECT = "http://127.0.0.1:8976/callback"
_DYNAMIC_REDIRECT = "http://127.0.0.1:0/{issuer_hash}/callback"
_STEP_SECONDS = 60.0
_INSTRUCTIONS = """\
Open this link and approve the sign-in:

<{url}>

If the browser then says that you can return to the notebook, press Enter. If it cannot load the \
page, because the kernel is on another machine, paste the address from its address bar."""


def ask_for_token(credentials: Credentials, call: Call) -> Json:
    """The record for a personal token."""
    credentials.check_transport()
    question = f"Personal access token for {without_credentials(credentials.url)}"
    if not (token := checked_token(_ask(call, question))):
        raise OpairError("No token was given, so nothing was changed.\nRun /mcp auth again.")
    return {"token": token}


def authorise(credentials: Credentials, endpoint: str, call: Call) -> Json:
    """Sign in by OAuth, or by token where no client can be registered, and return the record."""
    credentials.check_transport()
    oauth, settings = credentials.oauth(endpoint), credentials.settings
    step = partial(run, cancel=call.cancel, patience=_STEP_SECONDS)
    redirect = _DYNAMIC_REDIRECT
    if settings.get("client_id"):
        issuer = settings.get("issuer") or step(oauth.find_issuer)
        oauth, redirect = credentials.oauth(endpoint, issuer), _REGISTERED_REDIRECT
    with _listening(settings.get("redirect_uri") or redirect) as (redirect, arrived):
        try:
            request = step(partial(oauth.start, redirect))
        except NoOAuth:
            return ask_for_token(credentials, call)
        call.screen.emit(Markdown(_INSTRUCTIONS.format(url=request.url)))
        pasted = _ask(call, "Press Enter, or paste the address").strip()
    address = _redirect_for(request.state, [pasted, *arrived])
    step(partial(oauth.finish, address))
    return {"endpoint": oauth.endpoint, "issuer": oauth.issuer}


def _ask(call: Call, question: str) -> str:
    try:
        return call.screen.ask(question, secret=True)
    except NobodyToAsk:
        raise NobodyToAsk(
            "Signing in needs a person, and nobody can answer here.\n"
            'Run /mcp auth once in a live notebook, or set "token_env" in Opair.mcp_servers.'
        ) from None


def _redirect_for(state: str, addresses: list[str]) -> str:
    for address in addresses:
        query = parse_qs(address.partition("#")[0].partition("?")[2])
        if query.get("state") == [state]:
            remember_secret(query.get("code", [""])[0])
            return address if "://" in address[:10] else f"http://{address}"  # browsers hide that
    problem = "That is not the address of this sign-in" if addresses[0] else "No sign-in arrived"
    raise OpairError(
        f"{problem}, so nothing was changed.\n"
        "Run /mcp auth again, approve in the browser, and paste the whole address where it ends up."
    )


@contextmanager
def _listening(redirect: str) -> Iterator[tuple[str, list[str]]]:
    """The redirect address with its port filled in, and a list of the requests that reach it."""
    parts, listener = urlsplit(redirect), None
    if parts.hostname in ("127.0.0.1", "localhost") and parts.port is not None:
        with suppress(OSError):  # pasting the address works without the port too
            listener = _Listener(parts.port)
    if listener is None:
        yield redirect, []
        return
    with listener:
        threading.Thread(target=listener.serve_forever, args=[0.05], daemon=True).start()
        try:
            host = f"{parts.hostname}:{listener.server_address[1]}"
            yield parts._replace(netloc=host).geturl(), listener.arrived
        finally:
            listener.shutdown()


class _Listener(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there it would share a port that is in use

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Page)
        self.arrived: list[str] = []

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that hangs up is no news for the notebook."""


class _Page(BaseHTTPRequestHandler):
    server: _Listener
    timeout = 10

    def do_GET(self) -> None:
        self.server.arrived.append(f"http://127.0.0.1{self.path}")
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(b"You can return to the notebook and press Enter.")

    def log_message(self, format: str, *args: Any) -> None:
        """The request line holds the authorisation code."""
