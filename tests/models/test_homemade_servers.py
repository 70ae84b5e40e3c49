"""Servers of a few lines, as people write them for a gateway or a test, in all three formats."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ipyopair.core import limits
from tests.support.models import APIS

CHAT, RESPONSES, ANTHROPIC = APIS
TEXT, CALLS = "Héllo ✓", [("look", {"at": "a"}), ("look", {"at": "b"})]
A, B = (json.dumps(arguments) for _, arguments in CALLS)


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def chat_call(arguments, name="look", **fields):
    return {"function": {"name": name, "arguments": arguments}, **fields}


def chat(*calls):
    return [delta(content=TEXT), *(delta(tool_calls=[call]) for call in calls), delta("stop")]


def item(arguments, **fields):
    return {"type": "function_call", "name": "look", "arguments": arguments, **fields}


def step(kind, **fields):
    return {"type": f"response.{kind}", **fields}


def responses(*steps, **response):
    end = {"response": response} if response else {}
    return [step("output_text.delta", delta=TEXT), *steps, step("completed", **end)]


def use(at):
    return {"type": "tool_use", "name": "look", "input": {"at": at}}


def anthropic(*steps, **place):
    events = [
        {"type": "content_block_start", "content_block": {"type": "text"}},
        {"type": "content_block_delta", "delta": {"type": "text_delta", "text": TEXT}},
        *steps,
    ]
    end = {"type": "message_delta", "delta": {"stop_reason": "tool_use"}}
    return [{"type": "message_start"}, *(e | place for e in events), end, {"type": "message_stop"}]


def start(block):
    return {"type": "content_block_start", "content_block": block}


def piece(text):
    delta = {"type": "input_json_delta", "partial_json": text}
    return {"type": "content_block_delta", "delta": delta}


OUTPUT = [{"type": "message", "content": [{"text": TEXT}]}, item(A), item(B)]
EMPTY_USE = start({"type": "tool_use", "name": "look"})
STREAMS = {
    "chat, no ids or indexes": (CHAT, chat(chat_call(A), chat_call(B))),
    "chat, one index, no ids": (CHAT, chat(chat_call(A, index=0), chat_call(B, index=0))),
    "chat, one id": (CHAT, chat(chat_call(A, id="c", index=0), chat_call(B, id="c", index=1))),
    "chat, the name in each piece": (
        CHAT,
        chat(chat_call(A[:4], id="a"), chat_call(A[4:], id="a"), chat_call(B, id="b")),
    ),
    "responses, no indexes": (
        RESPONSES,
        responses(*(step("output_item.done", item=item(x)) for x in (A, B))),
    ),
    "responses, items never done": (
        RESPONSES,
        responses(
            step("output_item.added", item=item("", call_id="a")),
            step("function_call_arguments.delta", delta=A),
            step("output_item.added", item=item("", call_id="b")),
            step("function_call_arguments.done", arguments=B),
        ),
    ),
    "responses, calls only at the end": (RESPONSES, responses(output=OUTPUT)),
    "anthropic, no indexes": (ANTHROPIC, anthropic(EMPTY_USE, piece(A), EMPTY_USE, piece(B))),
    "anthropic, one index": (ANTHROPIC, anthropic(start(use("a")), start(use("b")), index=0)),
}
BODIES = {
    CHAT: {"choices": [{"message": {"content": TEXT, "tool_calls": [*map(chat_call, (A, B))]}}]},
    RESPONSES: {"output": OUTPUT},
    ANTHROPIC: {"content": [{"type": "text", "text": TEXT}, use("a"), use("b")]},
}


def plain(event):
    return f"data: {json.dumps(event, ensure_ascii=False)}\n\n"


def named(event):
    rest = {key: value for key, value in event.items() if key != "type"}
    return f"event: {event.get('type', 'message')}\n{plain(rest)}"


def chatty(event):
    lines = "".join(f"data:{line}\r\n" for line in json.dumps(event, indent=1).splitlines())
    return f": alive\r\n\r\nevent: ping\r\ndata: alive\r\n\r\nid: 1\r\nretry: 9\r\n{lines}\r\n"


@pytest.fixture
def reply_from(chat_with, monkeypatch):
    """Serve this body, and return the text and the calls that are read from it."""
    monkeypatch.setattr(limits, "SILENCE_SECONDS", 20)

    def serve(api, body, content_type="text/event-stream", protocol="HTTP/1.0"):
        class Handler(BaseHTTPRequestHandler):
            protocol_version = protocol

            def do_POST(self):
                self.rfile.read(int(self.headers["content-length"]))
                self.send_response_only(200)
                if content_type:
                    self.send_header("Content-Type", content_type)
                self.end_headers()
                with suppress(OSError):
                    self.wfile.write(body.encode())

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
            row = {"api": api, "base_url": f"http://127.0.0.1:{server.server_port}/v1"}
            try:
                message = chat_with(model="lab/m1", providers={"lab": row}).send("Look").message
            finally:
                server.shutdown()
        assert len({call.id for call in message.calls}) == len(message.calls)
        return message.text, [(call.name, json.loads(call.arguments)) for call in message.calls]

    return serve


@pytest.mark.parametrize("name", STREAMS)
def test_events_with_only_the_fields_that_matter(name, reply_from):
    api, events = STREAMS[name]
    assert reply_from(api, "".join(map(plain, events))) == (TEXT, CALLS)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("opening", "spell", "options"),
    [
        ("", named, {}),
        ("", chatty, {}),
        ("\ufeff", plain, {"content_type": "text/event-stream; charset=ISO-8859-1"}),
        ("", plain, {"content_type": ""}),
        ("\n", plain, {"content_type": "application/json"}),
        ("", plain, {"protocol": "HTTP/1.1"}),  # with no length, and it never hangs up
    ],
)
def test_ways_to_frame_a_stream(api, opening, spell, options, reply_from):
    events = next(events for kind, events in STREAMS.values() if kind == api)
    body = opening + "".join(map(spell, events)) + "data: [DONE] \n\n" * (api == CHAT)
    assert reply_from(api, body, **options) == (TEXT, CALLS)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("content_type", ["application/json", "text/event-stream"])
def test_one_json_body_in_place_of_a_stream(api, content_type, reply_from):
    assert reply_from(api, json.dumps(BODIES[api]), content_type) == (TEXT, CALLS)
