"""Real services' streams, split anywhere, read as the official SDKs read them."""

import json
import random
from itertools import pairwise

import anthropic
import openai
import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState

from ipyopair.core.errors import Failure, ModelError
from ipyopair.core.events import ReasoningDelta, TextDelta
from ipyopair.core.messages import Reasoning
from tests.support.model_server import fail, raw
from tests.support.models import result
from tests.support.needs import shared

STREAMS = shared("data/streams")
FAILING = {
    "groq-tool-use-failed.1.sse": (Failure.SERVER, "Tool call validation failed"),
    "openrouter-error-inside-stream.1.sse": (Failure.BAD_REQUEST, "Token limit reached"),
    "openrouter-rate-limit.429.json": (Failure.RATE_LIMIT, "temporarily rate-limited upstream"),
    "bad-key.401.json": (Failure.AUTH, "Incorrect API key"),
}
WHOLE = [path for path in sorted(STREAMS.glob("*/*")) if path.name not in FAILING]
ASK = [{"role": "user", "content": "Hello"}]


def split(data, seed):
    cuts = sorted(random.Random(seed).sample(range(1, len(data)), min(400, len(data) - 1)))
    return raw(*(data[start:end] for start, end in pairwise([0, *cuts, len(data)])))


def by_chat_sdk(server):
    state = ChatCompletionStreamState()
    with openai.OpenAI(base_url=server.base_url, api_key="none") as client:
        for chunk in client.chat.completions.create(model="m", messages=ASK, stream=True):
            state.handle_chunk(chunk)
            usage = chunk.usage and chunk.usage.model_dump()
            counts = usage or chunk.model_extra.get("x_groq", {}).get("usage")
    message = state.current_completion_snapshot.choices[0].message
    calls = [(c.id, c.function.name, c.function.arguments) for c in message.tool_calls or ()]
    return message.content or "", calls, (counts["prompt_tokens"], counts["completion_tokens"])


def by_responses_sdk(server):
    with openai.OpenAI(base_url=server.base_url, api_key="none") as client:
        *_, last = client.responses.create(model="m", input=ASK, stream=True)
    final = last.response
    calls = [(i.call_id, i.name, i.arguments) for i in final.output if i.type == "function_call"]
    return final.output_text, calls, (final.usage.input_tokens, final.usage.output_tokens)


def by_anthropic_sdk(server):
    with (
        anthropic.Anthropic(base_url=server.url, api_key="none") as client,
        client.messages.stream(model="m", max_tokens=9, messages=ASK) as stream,
    ):
        final = stream.get_final_message()
    text = "".join(block.text for block in final.content if block.type == "text")
    calls = [(b.id, b.name, json.dumps(b.input)) for b in final.content if b.type == "tool_use"]
    return text, calls, (final.usage.input_tokens, final.usage.output_tokens)


SDKS = {
    "openai-chat": by_chat_sdk,
    "openai-responses": by_responses_sdk,
    "anthropic": by_anthropic_sdk,
}


@pytest.mark.parametrize("path", WHOLE, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_recording_gives_what_the_sdk_reads(path, server, chat_on):
    api, data = path.parent.name, path.read_bytes()
    server.script(raw(data))
    text, calls, counts = SDKS[api](server)
    assert text or calls
    for seed, variant in enumerate([data, data, data.replace(b"\n", b"\r\n")]):
        chat = chat_on(api)
        server.script(split(variant, seed))
        reply = chat.send("Hello")
        assert reply.message.text == "".join(chat.said(TextDelta)) == text
        ours = [(call.id, call.name, json.loads(call.arguments)) for call in reply.message.calls]
        assert ours == [(id, name, json.loads(arguments)) for id, name, arguments in calls]
        assert (reply.usage.input, reply.usage.output) == counts
        thoughts = [part.text for part in reply.message.parts if isinstance(part, Reasoning)]
        assert "".join(chat.said(ReasoningDelta)) == "".join(thoughts)


@pytest.mark.parametrize("name", FAILING)
def test_a_recorded_failure_gives_the_right_error(name, server, chat_on):
    [path] = STREAMS.glob(f"*/{name}")
    if path.suffix == ".json":
        server.default = fail(int(name.split(".")[1]), path.read_text())
    else:
        server.default = split(path.read_bytes(), seed=1)
    failure, words = FAILING[name]
    with pytest.raises(ModelError, match=words) as caught:
        chat_on(path.parent.name).send("Hello")
    assert caught.value.failure is failure


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("anthropic/thinking-then-tool-call.1.sse", "signature"),
        ("anthropic/redacted-thinking.1.sse", "data"),
        ("openai-responses/reasoning.1.sse", "encrypted_content"),
    ],
)
def test_recorded_reasoning_goes_back_unchanged(name, key, server, chat_on):
    recorded = (STREAMS / name).read_text("utf-8")
    server.strictness.problem = lambda request: None  # it did not sign these itself
    server.script(raw(recorded.encode()))
    chat = chat_on(name.split("/")[0])
    calls = chat.send("Hello").message.calls
    chat.send(*[result(call, "done") for call in calls] or ["Go on"])
    entry = server.last.history[1]
    sealed = (entry["content"][0] if "role" in entry else entry)[key]
    assert len(sealed) > 100 and f'"{sealed}"' in recorded
