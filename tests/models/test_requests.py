"""What the three adapters send."""

import gc
import json
import weakref
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import pytest
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from pydantic import TypeAdapter

from ipyopair.core.errors import ModelError
from ipyopair.core.events import Notice
from ipyopair.core.messages import Image, Message, Reasoning, Text, ToolCall
from ipyopair.models import encoding
from tests.support.model_rules import without_cache_marks
from tests.support.model_server import ModelServer, call, fail, raw_call, thinking
from tests.support.models import APIS, lab, result, user

PLOT = Image("image/png", "cGxvdA==")
SDK_TYPES = {
    "openai-chat": CompletionCreateParamsStreaming,
    "openai-responses": ResponseCreateParamsStreaming,
    "anthropic": MessageCreateParamsStreaming,
}
every_api = pytest.mark.parametrize("api", APIS)


@cache
def adapter(api):
    return TypeAdapter(SDK_TYPES[api])


def whole(value):
    """pydantic checks an iterable only as it is read."""
    if isinstance(value, dict):
        return {key: whole(item) for key, item in value.items()}
    return [whole(item) for item in value] if isinstance(value, list | Iterator) else value


def assistant(*parts, **marks):
    return Message("assistant", user(*parts).parts, **marks)


def assert_extends(earlier, later):
    before, after = (
        r.text.replace(',"cache_control":{"type":"ephemeral"}', "") for r in (earlier, later)
    )
    assert after.startswith(before.removesuffix("]}") + ",")


@pytest.mark.parametrize(
    ("api", "model"),
    [("openai-chat", "m1"), ("openai-responses", "gpt-6-luna"), ("anthropic", "claude-opus-5-6")],
)
def test_requests_fit_the_sdk_types(api, model, server, chat_on):
    chat = chat_on(api, max_output=500)
    chat.settings.model = f"lab/{model}"
    thoughts = [] if api == "openai-chat" else [thinking("Hm.")]
    server.script([*thoughts, "Looking.", call("look", at="a"), call("look")], "Seen.")
    first, second = chat.send(user("See this", PLOT)).message.calls
    chat.send(result(first, "A plot", PLOT), result(second, "No", is_error=True))
    chat.send("Thanks")
    assert server.last.text.count(PLOT.data) == 2
    assert ("Hm." in server.last.text) == bool(thoughts)
    for request in server.requests:  # a key that the SDK does not know would be dropped
        assert whole(adapter(api).validate_python(request.json)) == request.json


@every_api
def test_each_request_starts_with_the_last_one(api, server, chat_on):
    chat = chat_on(api)
    server.script([thinking("Hm."), call("look")], "Done.", fail(400))
    [made] = chat.send(user("Context"), "Look").message.calls
    chat.send(result(made, "é😀", PLOT))
    with pytest.raises(ModelError):
        chat.send("This one gets no reply")
    chat.send("Nor is it merged with this one")
    for earlier, later in zip(server.requests, server.requests[1:], strict=False):
        assert_extends(earlier, later)
    assert server.connections == 1


@every_api
def test_a_retracted_message_is_gone_and_the_rest_stays(api, server, chat_on):
    chat = chat_on(api)
    server.script("One.", fail(400))
    chat.send("First")
    with pytest.raises(ModelError):
        chat.send("Retracted")
    chat.messages.pop()
    chat.send("Second")
    assert "Retracted" not in server.last.text
    assert_extends(server.requests[0], server.last)


def test_only_new_messages_are_encoded_and_none_is_kept_alive(server, chat_on, monkeypatch):
    chat, sizes, repair = chat_on(), [], encoding.repair
    monkeypatch.setattr(
        encoding, "repair", lambda new, *a: sizes.append(len(new)) or repair(new, *a)
    )
    for number in range(5):
        chat.send(f"Message {number}")
    assert sizes == [1, 2, 2, 2, 2]
    alive = [weakref.ref(message) for message in chat.messages]
    chat.messages.clear()
    gc.collect()
    assert not any(ref() for ref in alive)


def test_anthropic_marks_the_system_prompt_and_the_last_two_requests(server, chat_on):
    chat = chat_on("anthropic")
    for text in "abc":
        chat.send(text)
    assert "cache_control" in server.last.json["system"][0]
    marked = ["cache_control" in message["content"][-1] for message in server.last.history]
    assert marked == [False, False, True, False, True]


@pytest.mark.parametrize("change", ["nothing", "system", "tools", "history"])
def test_thinking_is_replayed_only_after_what_it_followed(change, server, chat_on):
    chat = chat_on("anthropic")
    server.script([thinking("Pondering."), "One."])
    chat.send("First")
    chat.messages = [replace(message) for message in chat.messages]  # as after /resume
    if change == "system":
        chat.system = "Navigate."
    elif change == "tools":
        chat.tools = []
    elif change == "history":
        chat.messages[0] = user("A summary")
    chat.send("Second")
    assert ("Pondering." in server.last.text) == (change == "nothing")
    assert not server.rejected


@every_api
@pytest.mark.parametrize("other_api", APIS)
def test_reasoning_goes_back_only_to_its_provider(api, other_api, server, chat_with):
    with ModelServer() as other:
        chat = chat_with(providers={"a": lab(server, api), "b": lab(other, other_api)})
        server.script([thinking("Pondering."), call("look")])
        [made] = chat.send("Look", model="a/m1").message.calls
        chat.send(result(made, "Seen"), model="b/m1")
        chat.send("Again", model="a/m1")
    assert "Pondering." not in other.last.text and other.last.tool_results == ["Seen"]
    assert "Pondering." in server.last.text
    assert not server.rejected + other.rejected


def one_call(id="c1", name="look", arguments="{}"):
    made = ToolCall(id, name, arguments)
    return [assistant(made), result(made, "Seen")]


HISTORIES = {
    "illegal id": one_call("functions.look:0|" + "x" * 80),
    "no id": one_call(""),
    "id used twice": one_call() + one_call(),
    "illegal name": one_call(name="multi_tool_use.parallel!"),
    "no name": one_call(name=""),
    "tool no longer offered": one_call(name="write_file"),
    "broken arguments": one_call(arguments='{"at": "a'),
    "arguments that are no object": one_call(arguments="[1]"),
    "arguments that JSON forbids": one_call(arguments='{"at": NaN, "b": "\\ud800"}'),
    "deep arguments": one_call(arguments='{"a":' * 900 + "1" + "}" * 900),
    "call without result": [one_call()[0], user("Stop")],
    "result without call": [one_call()[1]],
    "message between call and result": [one_call()[0], user("A task ended"), one_call()[1]],
    "empty result": [one_call()[0], result(ToolCall("c1", "look", ""), " ", is_error=True)],
    "empty reply": [assistant(), user("Well?"), assistant("\n"), user("Hello?")],
    "only reasoning": [assistant(Reasoning("Hm", {"field": "x"}), model="lab/m1"), user("So?")],
    "two replies": [assistant("One", partial=True), assistant("Two")],
    "empty message": [assistant("One"), user(" ")],
    "lone surrogate": [assistant("\ud83d"), user("caf\udce9")],
    "picture of another kind": [user(Image("image/svg+xml", "PHN2Zz4="))],
}


@every_api
def test_any_history_is_repaired(api, server, chat_on):
    chat = chat_on(api)
    for name, history in HISTORIES.items():
        for tools in (chat.tools, []):
            for opening in ([user("Start")], []):
                chat.messages, before = [*opening, *history], chat.tools
                chat.tools = tools
                assert chat.send().message.text == "ok", name
                chat.send("And then?")
                chat.tools = before
                assert ("Seen" in server.last.text) == ("Seen" in str(history)), name
    assert not server.rejected


def test_a_partial_reply_is_marked_for_the_model(server, chat_on):
    chat_on().send("Count", assistant("One, tw", partial=True), "Go on")
    assert server.last.history[2]["content"] == "One, tw\n\n[This reply was cut off.]"


@every_api
def test_calls_with_no_id_or_the_same_id_get_their_own(api, server, chat_on):
    server.script([raw_call("look", "", id) for id in ("", "same", "same")])
    calls = chat_on(api).send("Look").message.calls
    assert len({made.id for made in calls if made.id}) == 3
    assert [made.arguments for made in calls] == ["{}"] * 3


@every_api
def test_a_model_without_images_or_tools_gets_neither(api, server, chat_on):
    chat = chat_on(api, images=False, tools=False)
    made = ToolCall("c1", "look", '{"at": "df"}')
    chat.send(user("See", PLOT), assistant(made), result(made, "Seen", PLOT))
    chat.send("Again")
    assert PLOT.data not in server.last.text and server.last.text.count("picture is left out") == 2
    assert not server.last.tool_names and not server.last.tool_results
    assert "Seen" in server.last.text
    [notice] = chat.said(Notice)
    assert "cannot call tools" in notice


@pytest.mark.parametrize(
    ("status", "words", "gone"),
    [
        (400, "registry.ollama.ai/library/gemma:2b does not support tools", '"tools"'),
        (400, '"auto" tool choice requires --enable-auto-tool-choice to be set', '"tools"'),
        (404, "No endpoints found that support tool use.", '"tools"'),
        (500, "tools param requires --jinja flag", '"tools"'),
        (400, "Invalid content type. image_url is only supported by certain models.", PLOT.data),
        (400, "unknown variant `image_url`, expected `text`", PLOT.data),
        (400, "messages[1].content must be a string", PLOT.data),
        (422, "Extra inputs are not permitted: stream_options", "stream_options"),
    ],
)
def test_what_a_server_refuses_is_left_out_from_then_on(status, words, gone, server, chat_on):
    chat = chat_on()
    server.script(fail(status, {"error": {"message": words}}))
    chat.send(user("See", PLOT))
    chat.send("Again")
    assert [gone in request.text for request in server.requests] == [True, False, False]
    info = chat.router.describe("driver")
    assert (info.calls_tools, info.takes_images) == (gone != '"tools"', gone != PLOT.data)
    assert len(chat.said(Notice)) == (gone != "stream_options")


@pytest.mark.parametrize("provider", ["mistral", "deepseek", "google"])
def test_a_tool_loop_taken_over_meets_each_providers_own_rule(provider, server, chat_with):
    row = {"base_url": server.base_url, "api_key": "none", "prices": ""}
    made = ToolCall("toolu_01LtHJmixrs9NcWQkK8hu8hj", "look", "{}")
    chat = chat_with(model=f"{provider}/m", providers={provider: row})
    chat.send("Look", assistant(made, model="anthropic/x"), result(made, "Seen", PLOT))
    reply = server.last.history[2]
    [sent] = reply["tool_calls"]
    roles = [entry["role"] for entry in server.last.history]
    assert (len(sent["id"]) == 9) == (roles[4] == "assistant") == (provider == "mistral")
    assert ("stream_options" in server.last.json) == (provider != "mistral")
    assert ("reasoning_content" in reply) == (provider == "deepseek")
    assert ("extra_content" in sent) == (provider == "google")


def test_text_is_sent_as_text(server, chat_on):
    text = '"}]} "cache_control" \\ \x00 \u2028 {x}'
    chat_on("anthropic").send(user(Text(text)))
    [message] = without_cache_marks(json.loads(server.last.text)["messages"])
    assert message["content"] == [{"type": "text", "text": text}]
