"""The adapters alone: a long stream beside the official SDKs, and a long history."""

import statistics
import time
from collections.abc import Callable
from functools import partial

import anthropic
import openai

from benchmarks.harness import Row
from tests.support.model_server import ModelServer, say
from tests.support.models import APIS, Chat, lab

_ASK = [{"role": "user", "content": "Hello"}]


def _cpu(work: Callable[[], object]) -> float:
    """Of this thread, which leaves the server out."""
    started = time.thread_time()
    work()
    return time.thread_time() - started


def _official(api: str, server: ModelServer) -> Callable[[], object]:
    if api == "anthropic":
        messages = anthropic.Anthropic(base_url=server.url, api_key="none").messages
        create = partial(messages.create, messages=_ASK, max_tokens=9)
    elif api == "openai-chat":
        chat = openai.OpenAI(base_url=server.base_url, api_key="none").chat
        create = partial(chat.completions.create, messages=_ASK)
    else:
        responses = openai.OpenAI(base_url=server.base_url, api_key="none").responses
        create = partial(responses.create, input=_ASK)
    return lambda: sum(1 for _ in create(model="m1", stream=True))


def _rows(api: str, server: ModelServer) -> list[Row]:
    chat = Chat(model="lab/m1", providers={"lab": lab(server, api)})
    ours, official = partial(chat.send, "word " * 200), _official(api, server)
    turns = [_cpu(ours) * 1000 for _ in range(205)]
    official()
    server.script(*[say(["ab "] * 5000, delay=0.001)] * 2)
    streamed, peer = _cpu(ours), _cpu(official)
    chat.router.close()
    return [
        Row(f"{api}: 5,000 chunks at 1 ms, CPU", "s", streamed, None, {"official SDK": peer}),
        Row(
            f"{api}: request and reply of turn 200, CPU", "ms", statistics.median(turns[-9:]), None
        ),
    ]


def measure() -> list[Row]:
    with ModelServer() as server:
        return [row for api in APIS for row in _rows(api, server)]
