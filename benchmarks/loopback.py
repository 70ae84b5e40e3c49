"""The Chat Completions server that every contender talks to.

Unlike the tests' server it checks nothing, so that it takes the same short time for everyone, and
it also answers requests that do not stream.
"""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

MODEL = "gpt-4o-mini"  # only a name, but one that every peer accepts
STALL_SECONDS = 3.0
_USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}


@dataclass
class Script:
    """What to answer: `tool_steps` calls of `add`, and then the chunks."""

    chunks: list[str]
    gap: float = 0.0  # seconds between chunks
    tool_steps: int = 0
    stalls: bool = False  # falls silent for `STALL_SECONDS` before the end
    arrivals: list[float] = field(default_factory=list)  # of each whole request, by `time.time()`
    last_request: bytes = b""


class Loopback(ThreadingHTTPServer):
    script = Script(["ok"])

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/v1"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Loopback

    def handle(self) -> None:
        with suppress(OSError):  # an interrupted client hangs up
            super().handle()

    def log_message(self, *arguments: Any) -> None:
        pass

    def do_POST(self) -> None:
        script = self.server.script
        script.last_request = self.rfile.read(int(self.headers["content-length"]))
        script.arrivals.append(time.time())
        streams = (
            b'"stream":true' in script.last_request or b'"stream": true' in script.last_request
        )
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if streams else "application/json")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for piece in _stream(script) if streams else _whole(script):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")


def _json(kind: str, choices: list[dict[str, Any]], **rest: object) -> bytes:
    head = {"id": "reply", "object": kind, "created": 1, "model": MODEL}
    return json.dumps({**head, "choices": choices, **rest}).encode()


def _whole(script: Script) -> Iterator[bytes]:
    time.sleep(STALL_SECONDS if script.stalls else 0)
    message = {"role": "assistant", "content": "".join(script.chunks)}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    yield _json("chat.completion", [choice], usage=_USAGE)


def _stream(script: Script) -> Iterator[bytes]:
    def event(delta: dict[str, Any], finish: str | None = None) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return b"data: %s\n\n" % _json("chat.completion.chunk", [choice])

    if (step := len(script.arrivals)) <= script.tool_steps:
        function = {"name": "add", "arguments": json.dumps({"a": step, "b": 1})}
        call = {"index": 0, "id": f"call_{step}", "type": "function", "function": function}
        yield event({"role": "assistant", "tool_calls": [call]})
        yield event({}, "tool_calls")
    else:
        started = time.monotonic()
        for number, chunk in enumerate(script.chunks):
            time.sleep(max(0, started + number * script.gap - time.monotonic()))
            yield event({"content": chunk} if number else {"role": "assistant", "content": chunk})
        time.sleep(STALL_SECONDS if script.stalls else 0)
        yield event({}, "stop")
    yield b"data: %s\n\ndata: [DONE]\n\n" % _json("chat.completion.chunk", [], usage=_USAGE)


@contextmanager
def loopback() -> Iterator[Loopback]:
    with Loopback(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
