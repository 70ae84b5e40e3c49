"""Each fault fails the cell with its cause and the next step, and the next message works."""

import pytest

from tests.support.model_server import call, cut, fail, raw_call, stall
from tests.support.models import APIS, lab

KEY = "opaque-lab-credential-77"
FULL = fail(400, {"error": {"code": "context_length_exceeded", "message": "Too long"}})


def assert_fails(result, *words):
    assert not result.ok and len(result.error.splitlines()) <= 3
    assert all(word in result.error for word in words), result.error


@pytest.mark.parametrize("api", APIS)
def test_faults(api, server, configure, start_kernel, isolated):
    configure(providers={"lab": lab(server, api, api_key_env="LAB_ACCESS")})
    kernel = start_kernel()
    kernel.run("import os, ipyopair.models.route as r; r.BACKOFF_SECONDS = (0, 0, 0)").check()

    def assert_recovers():
        server.script("Working again")
        assert "Working again" in kernel.say("And now?").check().text

    assert_fails(kernel.say("Hello"), "LAB_ACCESS is not set")
    assert not server.requests
    kernel.value(f"os.environ.update(LAB_ACCESS={KEY!r})")
    assert_recovers()

    server.script(fail(401, {"error": {"message": f"Incorrect key provided: {KEY}"}}))
    refused = kernel.say("Hello")
    assert_fails(refused, "refused the key", "LAB_ACCESS", "/model lab/m1")
    assert KEY not in str(refused.messages)
    assert_fails(kernel.say("Hello"), "degraded", "/model lab/m1")
    kernel.run("/model lab/m1").check()
    assert_recovers()

    server.script(fail(429, {"error": {"code": "insufficient_quota"}}))
    assert_fails(kernel.say("Hello"), "no credit", "Top up")
    kernel.run("/model lab/m1").check()
    assert_recovers()

    for reply, words in [
        (fail(429), "rate limit"),
        (fail(500), "HTTP 500"),
        (cut("Half an answer"), "cut short"),
        (cut("Half an answer", dropped=True), "cut short"),
    ]:
        server.script(*[reply] * 4)
        result = kernel.say("Hello")
        assert_fails(result, words, "/model")
        assert result.text.count("Retrying") == 3
        assert_recovers()

    server.script(stall("So far so"))
    assert not kernel.say("Hello", interrupt_when=lambda result: "So far so" in result.text).ok
    assert_recovers()
    assert "So far so" in server.last.text

    server.script([raw_call("read_file", '{"path": '), call("no.such tool")], "Sorry")
    assert "Sorry" in kernel.say("Hello").check().text
    assert len(server.last.tool_results) == 2
    assert_recovers()

    server.script(FULL, "A summary", "It fits now")
    assert "It fits now" in kernel.say("Hello").check().text
    server.script(FULL, "A summary", FULL)
    assert_fails(kernel.say("Hello"), "context window", "/compact")
    assert_recovers()

    assert not server.rejected
    assert not any(KEY in path.read_text("utf-8") for path in isolated.rglob("*.jsonl"))


def test_a_found_provider_in_a_kernel(server, configure, start_kernel):
    configure(model="", providers={})
    kernel = start_kernel(env={"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": server.url})
    assert_fails(kernel.say("Hello", stdin=False), "IPYOPAIR_MODEL")
    assert not server.requests
    confirmed = kernel.say("Hello", ["y"]).check()
    assert "sample rows" in confirmed.text + "".join(confirmed.prompts)
    assert "$0." in kernel.say("Again").check().text
