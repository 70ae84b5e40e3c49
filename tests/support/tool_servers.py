"""Tool servers on loopback: plain /manifest ones, and the mcp package's, open or behind OAuth."""

import json
import secrets
import shlex
import socket
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from tests.support.kernel import wait_until

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {
    "name": "weather",
    "tools": [
        {"name": "get_forecast", "description": "Tomorrow's weather.", "parameters": CITY},
        {"name": "get_alerts", "description": "Warnings.", "parameters": {"type": "object"}},
    ],
}
WEATHER_REPLY = 'Installed MCP server "weather" with tools: get_forecast, get_alerts'


def stdio_command(script, *arguments):
    return shlex.join([sys.executable, str(Path(__file__).with_name(f"{script}.py")), *arguments])


class _PlainHandler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        self.server.requests.append(request)
        reply = self.server.routes.get(self.path.partition("?")[0], (404, "Not found", {}))
        reply = reply(request) if callable(reply) else reply
        status, content, headers = reply if isinstance(reply, tuple) else (200, reply, {})
        if isinstance(content, dict | list):
            content, headers = json.dumps(content), {"Content-Type": "application/json", **headers}
        content = content if isinstance(content, bytes) else content.encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = answer

    def log_message(self, *arguments):
        pass


@contextmanager
def plain_server(manifest=WEATHER, host="127.0.0.1", tls=None):
    """`routes` maps a path to a body, to (status, body, headers), or to a function giving one."""
    server = ThreadingHTTPServer((host, 0), _PlainHandler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.url = f"{'https' if tls else 'http'}://{host}:{server.server_port}"
    server.requests = []
    server.routes = {
        "/manifest": manifest,
        "/tools/get_forecast": lambda request: {"sunny in": json.loads(request.body)["city"]},
    }
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    with server:
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def serving(make_app, port=0):
    """Serve the ASGI app that `make_app(origin)` returns, and give that origin."""
    import uvicorn
    from sse_starlette.sse import AppStatus

    AppStatus.disable_automatic_graceful_drain()  # or one server's end would stop all later ones
    with socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("127.0.0.1", port))
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        options = {"log_config": None, "timeout_graceful_shutdown": 0.1, "ws": "none"}
        server = uvicorn.Server(uvicorn.Config(make_app(origin), **options))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        wait_until(lambda: server.started)
        try:
            yield origin
        finally:
            server.should_exit = True
            thread.join(30)


class Issuer:
    """An OAuth provider for the mcp package's own sign-in routes. It approves unless `refuses`."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.issued = []  # every code and token
        self.lifetime = 3600
        self.refuses = False

    def app(self, origin, registers=True):
        from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions

        from tests.support.lab_tools import lab_server

        self.url = f"{origin}/mcp"
        settings = AuthSettings(
            issuer_url=origin,
            resource_server_url=self.url,
            client_registration_options=ClientRegistrationOptions(enabled=registers),
            validate_token_resource=False,
        )
        return lab_server("vault", auth=settings, auth_server_provider=self).streamable_http_app()

    def _secret(self):
        self.issued.append(secrets.token_hex(12))
        return self.issued[-1]

    def personal_token(self, client_id="personal"):
        from mcp.server.auth.provider import AccessToken

        token, expires = self._secret(), int(time.time()) + self.lifetime
        self.access[token] = AccessToken(
            token=token, client_id=client_id, scopes=[], expires_at=expires
        )
        return token

    def _tokens(self, client):
        from mcp.server.auth.provider import RefreshToken
        from mcp.shared.auth import OAuthToken

        refresh, access = self._secret(), self.personal_token(client.client_id)
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=[])
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime)

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        from mcp.server.auth.provider import AuthorizationCode, construct_redirect_uri

        back = str(params.redirect_uri)
        if self.refuses:
            return construct_redirect_uri(back, error="access_denied", state=params.state)
        code = self._secret()
        self.codes[code] = AuthorizationCode(
            **params.model_dump(exclude={"state", "scopes"}),
            code=code,
            scopes=[],
            client_id=client.client_id,
            expires_at=time.time() + 600,
        )
        return construct_redirect_uri(back, code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, code):
        return self._tokens(client)

    async def load_refresh_token(self, client, token):
        return self.refresh.pop(token, None)

    async def exchange_refresh_token(self, client, token, scopes):
        return self._tokens(client)

    async def load_access_token(self, token):
        return self.access.get(token)
