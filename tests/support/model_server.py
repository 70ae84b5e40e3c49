"""A scripted model server on loopback. It speaks all three wire formats, and is strict about each.

with ModelServer() as server:
    server.script(call("read_file", path="a.py"), "It is empty.")
"""

import json
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.support.model_replies import (
    Answer,
    Failing,
    Raw,
    call,
    cut,
    fail,
    raw,
    raw_call,
    say,
    stall,
    thinking,
)
from tests.support.model_requests import Received
from tests.support.model_rules import Strictness
from tests.support.model_streams import STREAMS

__all__ = ["ModelServer", "call", "cut", "fail", "raw", "raw_call", "say", "stall", "thinking"]


class ModelServer:
    """`rejected` lists why requests were answered with 400; `routes` holds JSON for other paths."""

    def __init__(self, default="ok", tls=None):
        self.default = default
        self.requests = []
        self.rejected = []
        self.routes = {}
        self.connections = 0
        self.strictness = Strictness()
        self.stopped = threading.Event()
        self._queue = deque()
        self._numbers = count(1)
        self._sockets = set()
        self._tls = tls

    def __enter__(self):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.model = self
        if self._tls:
            self._http.socket = self._tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self._http.server_port}"
        self.base_url = f"{self.url}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stopped.set()
        self._http.shutdown()
        self._http.server_close()
        self.drop_connections()

    def drop_connections(self):
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def script(self, *replies):
        """Queue replies: text, `call`, a list of those, `fail`, `cut`, `stall`, or a function."""
        self._queue.extend(replies)

    def clear(self):
        """Forget the queued replies and the requests so far."""
        self._queue.clear()
        self.requests.clear()

    @property
    def last(self):
        return self.requests[-1]

    def reply_to(self, request):
        self.requests.append(request)
        if problem := self.strictness.problem(request):
            self.rejected.append(problem)
            return fail(400, {"error": {"type": "invalid_request_error", "message": problem}})
        try:
            reply = self._queue.popleft()
        except IndexError:
            reply = self.default
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Failing | Raw):
            return reply
        answer = reply if isinstance(reply, Answer) else say(reply)
        return STREAMS[request.api](answer, request, next(self._numbers), self.strictness)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):
        """Like the base class, without its name look-up, which can take seconds."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        model = self.server.model
        model.connections += 1
        model._sockets.add(self.connection)
        with suppress(OSError):  # the client hung up
            super().handle()
        model._sockets.discard(self.connection)

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self._route(None)

    def do_POST(self):
        arrived = time.perf_counter()
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Received(self.path, self.headers, body.decode(), arrived)
        if not request.api:
            return self._route(request)
        reply = self.server.model.reply_to(request)
        return self._fail(reply) if isinstance(reply, Failing) else self._stream(reply)

    def _route(self, request):
        found = self.server.model.routes.get(self.path)
        found = found(request) if callable(found) else found
        self._fail(fail(404) if found is None else fail(200, found))

    def _fail(self, reply):
        body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        for name, value in {"content-type": "application/json", **reply.headers}.items():
            self.send_header(name, str(value))
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, reply):
        self.send_response(200)
        self.send_header("content-type", reply.content_type)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for piece in filter(None, reply.pieces):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            if reply.delay:
                time.sleep(reply.delay)
        if reply.ending == "stall":
            self.rfile.read(1)  # until either side hangs up
        if reply.ending in ("stall", "drop"):
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")
