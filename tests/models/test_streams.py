"""Streams as servers really send them, and as they never should."""

import json
import random

import pytest

from ipyopair.core.errors import Failure, ModelError
from ipyopair.core.events import Notice, ReasoningDelta, TextDelta
from ipyopair.core.messages import Request, Usage
from ipyopair.models.encoding import Encoder
from ipyopair.models.failures import Problem
from ipyopair.models.wire.anthropic import AnthropicWriter
from ipyopair.models.wire.base import Target
from ipyopair.models.wire.chat import ChatWriter
from ipyopair.models.wire.responses import ResponsesWriter
from tests.support.model_requests import Received
from tests.support.model_rules import Strictness
from tests.support.model_server import call, cut, raw, say, thinking
from tests.support.model_streams import STREAMS
from tests.support.models import APIS, LOOK, result, user

every_api = pytest.mark.parametrize("api", APIS)


def deltas(*pieces, finish="stop"):
    chunks = [{"choices": [{"delta": piece}]} for piece in pieces]
    chunks.append({"choices": [{"delta": {}, "finish_reason": finish}]})
    return raw(*(f"data: {json.dumps(chunk)}\n\n".encode() for chunk in chunks))


@every_api
def test_identical_chunks_usage_and_the_output_limit(api, server, chat_on):
    counts = {"input": 100, "output": 3, "cached": 60}
    server.script(say("ha", "ha", "ha", usage=counts, ending="length"))
    chat = chat_on(api)
    reply = chat.send("Laugh")
    assert chat.said(TextDelta) == ["ha"] * 3
    assert (reply.message.text, reply.usage, reply.truncated) == ("hahaha", Usage(100, 3, 60), True)


@every_api
@pytest.mark.parametrize("dropped", [False, True])
def test_a_stream_with_no_finish_reason_is_cut_short(api, dropped, server, chat_on):
    server.default = cut("Half an", dropped=dropped)
    with pytest.raises(ModelError, match="cut short") as caught:
        chat_on(api).send("Hello")
    assert caught.value.failure is Failure.SERVER


@pytest.mark.parametrize(
    ("api", "event", "failure"),
    [
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error"}}, Failure.SERVER),
        ("anthropic", {"type": "error", "error": {"type": "rate_limit_error"}}, Failure.RATE_LIMIT),
        ("openai-chat", {"error": "out of memory"}, Failure.SERVER),
        ("openai-chat", {"choices": [{"finish_reason": "network_error"}]}, Failure.SERVER),
        ("openai-chat", {"choices": [{"finish_reason": "content_filter"}]}, Failure.FILTERED),
        ("openai-chat", {"choices": [{"finish_reason": "abort"}]}, Failure.SERVER),
        ("openai-chat", {"choices": [{"finish_reason": "content_filter: X"}]}, Failure.FILTERED),
        ("openai-chat", {"object": "error", "message": "context length"}, Failure.WINDOW_FULL),
        ("openai-responses", {"type": "error", "code": "insufficient_quota"}, Failure.CREDIT),
        (
            "openai-responses",
            {"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}},
            Failure.WINDOW_FULL,
        ),
    ],
)
def test_an_error_inside_a_stream(api, event, failure, server, chat_on):
    server.default = raw(f"data: {json.dumps(event)}\n\n".encode())
    with pytest.raises(ModelError) as caught:
        chat_on(api).send("Hello")
    assert caught.value.failure is failure


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(
    ("content", "thought", "answer"),
    [
        ("\n<think>Is 1 < 2?</think>Yes, <think> is a tag.", "Is 1 < 2?", "Yes, <think> is a tag."),
        ("<think>Cut off", "Cut off", ""),
        ("<th", "", "<th"),
        (" <thing>", "", " <thing>"),
    ],
)
def test_thinking_that_is_left_in_the_text(server, chat_on, size, content, thought, answer):
    pieces = [content[start : start + size] for start in range(0, len(content), size)]
    server.script(deltas(*({"content": piece} for piece in pieces)))
    chat = chat_on()
    assert chat.send("Hello").message.text == "".join(chat.said(TextDelta)) == answer
    assert "".join(chat.said(ReasoningDelta)) == thought


def test_a_character_parted_between_chunks(server, chat_on):
    chat = chat_on()
    server.script(say("a\ud83d", "\ude00b", "\udc00"))
    assert chat.send("Smile").message.text == "".join(chat.said(TextDelta)) == "a😀b\ufffd"


def test_calls_that_share_an_index_and_gemini_signatures(server, chat_on):
    signed = {"google": {"thought_signature": "c2ln"}}
    first = {"id": "a", "function": {"name": "look", "arguments": "{}"}, "extra_content": signed}
    second = {"id": "b", "function": {"name": "look", "arguments": {"at": "x"}}}
    server.script(deltas(*({"tool_calls": [{"index": 0, **made}]} for made in (first, second))))
    chat = chat_on()
    calls = chat.send("Look").message.calls
    assert [(made.id, made.arguments) for made in calls] == [("a", "{}"), ("b", '{"at": "x"}')]
    chat.send(*(result(made, "Seen") for made in calls))
    assert server.last.history[2]["tool_calls"][0]["extra_content"] == signed


def test_openrouter_reasoning_fragments_go_back_whole(server, chat_on):
    block = {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
    fragments = [{"text": "Let me "}, {"text": "see", "signature": ""}, {"signature": "c2ln"}]
    server.script(
        deltas(*({"reasoning_details": [block | f]} for f in fragments), {"content": "."})
    )
    chat = chat_on()
    chat.send("Think")
    chat.send("Again")
    expected = block | {"text": "Let me see", "signature": "c2ln"}
    assert server.last.history[2]["reasoning_details"] == [expected]


def test_a_server_that_does_not_stream(server, chat_on):
    whole = {"choices": [{"message": {"content": "All at once"}, "finish_reason": "stop"}]}
    server.script(raw(json.dumps(whole).encode(), content_type="application/json"))
    server.default = raw(b"<html>Please sign in</html>", content_type="text/html")
    chat = chat_on()
    assert chat.send("Hello").message.text == "All at once"
    with pytest.raises(ModelError, match="no model's reply"):
        chat.send("Hello")


@pytest.mark.parametrize("ending", ["stall", "drop"])
def test_what_follows_the_last_event_does_not_matter(ending, server, chat_on):
    stream = deltas({"content": "Whole"})
    stream.pieces += [b"data: [DONE]\n\n"] * (ending == "stall")
    stream.ending = ending
    server.script(stream)
    assert chat_on().send("Hello").message.text == "Whole"


def test_a_prompt_that_was_silently_truncated_is_reported(server, chat_on):
    chat = chat_on()
    server.default = say("ok", usage={"input": 4096})
    chat.send("short")
    assert not chat.said(Notice)
    chat.send("word " * 10_000)
    assert "truncated the prompt to 4,096 tokens" in chat.said(Notice)[0]
    assert chat.router.describe("driver").window == 4096


JUNK = [None, 0, -1, 1e999, True, "", "x", "\ud800", [], [None], [[]], {}, {"type": {}}, {"a": 1}]


def damaged(value, chance):
    if chance.random() < 0.03:
        return chance.choice(JUNK)
    if isinstance(value, dict):
        return {k: damaged(v, chance) for k, v in value.items() if chance.random() > 0.02}
    return [damaged(item, chance) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("api", "kind"), list(zip(APIS, [ChatWriter, ResponsesWriter, AnthropicWriter], strict=True))
)
def test_damaged_events_give_a_problem_or_a_reply_that_can_be_sent_on(api, kind):
    writer, strictness, replies = kind(Target("lab/m1")), Strictness(), 0
    asked = Received(writer.path, {}, '{"model": "m1", "messages": [], "input": []}', 0)
    answer = say(thinking("Hm."), "Hello ", "😀", call("look", at="a"), call("look"))
    pieces = STREAMS[api](answer, asked, 1, strictness).pieces
    events = [json.loads(p.partition(b"data: ")[2]) for p in pieces if b"[DONE]" not in p]
    for seed in range(1500):
        chance, reader = random.Random(seed), writer.reader()
        some = [event for event in events for _ in range(chance.choice([0, 2, *[1] * 20]))]
        try:
            for event in some:
                for delta in reader.feed(damaged(event, chance) if seed % 3 else event):
                    delta.text.encode()
            reply = reader.reply("other/m1")
        except Problem as problem:
            problem.detail.encode()
            continue
        replies += 1
        body = Encoder().encode(Request("", [user("Hi"), reply.message], [LOOK]), writer)
        sent = Received(writer.path, {"anthropic-version": "1"}, body.data.decode(), 0)
        assert strictness.problem(sent) is None, seed
    assert 300 < replies < 1400


def test_a_bridge_that_renumbers_its_items_doubles_nothing(server, chat_on):
    said = {"type": "message", "content": [{"text": "Hello"}]}
    made = {"type": "function_call", "id": "f1", "name": "f", "arguments": "{}"}
    events = [
        {"type": "response.output_text.delta", "output_index": 0, "delta": "Hello"},
        {"type": "response.output_item.done", "output_index": 1, "item": said},
        {"type": "response.output_item.added", "output_index": 2, "item": made | {"call_id": "a"}},
        {"type": "response.output_item.done", "output_index": 2, "item": made | {"call_id": "b"}},
        {"type": "response.completed", "response": {"status": "incomplete"}},
    ]
    server.script(raw(*(f"data: {json.dumps(event)}\n\n".encode() for event in events)))
    reply = chat_on("openai-responses").send("Hi")
    assert (reply.message.text, len(reply.message.calls), reply.truncated) == ("Hello", 1, True)
