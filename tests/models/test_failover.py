"""Errors, retries, degradation and failover."""

import threading

import pytest

from ipyopair.core import limits
from ipyopair.core.errors import Cancelled, Failure, ModelError
from ipyopair.core.events import Notice, ReplyEnded, TextDelta
from tests.support.kernel import wait_until
from tests.support.model_server import ModelServer, cut, fail, stall
from tests.support.models import closed_port, lab

ERRORS = [
    (401, {"type": "authentication_error", "message": "invalid x-api-key"}, Failure.AUTH),
    (400, {"status": "INVALID_ARGUMENT", "message": "Please pass a valid API key"}, Failure.AUTH),
    (429, {"code": "insufficient_quota", "message": "You exceeded your quota"}, Failure.CREDIT),
    (400, {"message": "Your credit balance is too low to access the API"}, Failure.CREDIT),
    (402, {"message": "Insufficient Balance"}, Failure.CREDIT),
    (429, {"code": "1113", "message": "Please recharge"}, Failure.CREDIT),
    (429, {"code": "1302", "message": "Too many at once"}, Failure.RATE_LIMIT),
    (429, {"message": "You exceeded your current quota, check billing"}, Failure.RATE_LIMIT),
    (529, {"type": "overloaded_error", "message": "Overloaded"}, Failure.SERVER),
    (400, {"message": "prompt is too long: 210000 tokens > 200000 maximum"}, Failure.WINDOW_FULL),
    (400, {"code": "context_length_exceeded", "message": "Too much"}, Failure.WINDOW_FULL),
    (400, {"message": "This model's maximum context length is 8192"}, Failure.WINDOW_FULL),
    (400, {"message": "The count (9) exceeds the maximum number of tokens"}, Failure.WINDOW_FULL),
    (400, {"code": "1261", "message": "Prompt exceeds max length"}, Failure.WINDOW_FULL),
    (400, {"message": "Please reduce the length of the messages"}, Failure.WINDOW_FULL),
    (500, {"message": "the request exceeds the available context size"}, Failure.WINDOW_FULL),
    (413, {"type": "request_too_large", "message": "Too many bytes"}, Failure.WINDOW_FULL),
    (403, {"type": "permission_error", "message": "Not allowed"}, Failure.AUTH),
    (403, {"code": "model_not_found", "message": "No access"}, Failure.NO_ACCESS),
    (403, {"code": 403, "message": "Your input was flagged"}, Failure.FILTERED),
    (404, {"message": "It does not exist or you do not have access to it"}, Failure.NO_ACCESS),
    (401, {"message": "key not allowed to access model"}, Failure.NO_ACCESS),
    (400, {"message": "Budget has been exceeded! Current cost: 10.1"}, Failure.CREDIT),
    (429, {"message": "Request too large for m on tokens per min"}, Failure.RATE_LIMIT),
    (400, {"message": "Input length (9000 tokens) exceeds the maximum"}, Failure.WINDOW_FULL),
    (422, {"message": "`inputs` tokens + `max_new_tokens` must be <= 8193"}, Failure.WINDOW_FULL),
    (403, {"message": "Access denied due to Firewall rules"}, Failure.NO_ACCESS),
    (404, {"code": "model_not_found", "message": "No such model"}, Failure.BAD_REQUEST),
]


@pytest.fixture
def backup():
    with ModelServer(default="From the backup") as running:
        yield running


@pytest.fixture
def chat(server, backup, chat_with):
    providers = {"a": lab(server), "b": lab(backup, "anthropic")}
    return chat_with(providers=providers, roles={"driver": ["a/m1", "b/m1"], "plan": "a/m2"})


@pytest.mark.parametrize(("status", "error", "failure"), ERRORS)
def test_each_providers_error_is_understood(status, error, failure, server, chat_on):
    server.default = fail(status, {"error": error})
    with pytest.raises(ModelError) as caught:
        chat_on().send("Hello")
    cause, _step = str(caught.value).splitlines()
    assert caught.value.failure is failure and error["message"] in cause
    assert len(server.requests) == (4 if failure in (Failure.SERVER, Failure.RATE_LIMIT) else 1)


def test_a_retry_is_visible_and_discards_what_was_shown(server, chat):
    server.script(cut("Half"), fail(503, "<html>Down</html>"), "Whole")
    assert chat.send("Hello").message.text == "Whole"
    assert [event.outcome for event in chat.screen.of(ReplyEnded)] == ["discarded"] * 2
    assert all("Retrying" in notice for notice in chat.said(Notice))


@pytest.mark.parametrize(
    ("headers", "message", "seconds"),
    [
        ({"retry-after": "7"}, "", 7),
        ({"retry-after-ms": "1500", "retry-after": "2"}, "", 1.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, "", 0),
        ({"retry-after": "nan"}, "Please retry in 4.5s.", 4.5),
    ],
)
def test_retry_after_is_honoured(headers, message, seconds, server, chat):
    server.script(fail(429, [{"error": {"message": message}}], headers))
    waits = []
    chat.cancel.sleep = waits.append
    chat.send("Hello")
    assert waits == [seconds]


def test_a_long_retry_after_fails_over_at_once(server, chat):
    server.script(fail(429, headers={"retry-after": "3600"}))
    assert chat.send("Hello").message.model == "b/m1"
    assert len(server.requests) == 1


def test_a_server_error_fails_over_for_one_turn_only(server, chat):
    server.script(*[fail(500)] * 4)
    assert chat.send("Hello").message.text == "From the backup"
    assert "Failing over to b/m1" in chat.said(Notice)[-1]
    assert chat.send("Again").message.model == "a/m1"


@pytest.mark.parametrize("status", [401, 402])
def test_a_provider_stays_degraded_in_every_role_until_selected(status, server, chat):
    server.script(fail(status))
    assert [chat.send(text).message.model for text in "ab"] == ["b/m1", "b/m1"]
    assert chat.router.describe("driver").name == "b/m1"
    with pytest.raises(ModelError, match=r"a is degraded[\s\S]*/model a/m2"):
        chat.send("Plan", role="plan")
    assert len(server.requests) == 1
    assert chat.router.select("navigator", "a/m2") == (["a/m2"], ["a"])
    assert chat.send("Again").message.model == "a/m1"


def test_a_new_key_gives_a_fresh_start(server, chat_on, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "first-key-1")
    chat = chat_on(api_key_env="LAB_KEY")
    server.script(fail(401))
    with pytest.raises(ModelError, match="LAB_KEY"):
        chat.send("Hello")
    monkeypatch.setenv("LAB_KEY", "second-key-2")
    assert chat.send().message.text == "ok"


def test_a_bad_request_does_not_fail_over(server, backup, chat):
    server.script(fail(400))
    with pytest.raises(ModelError):
        chat.send("Hello")
    assert not backup.requests


def test_a_key_that_happens_to_be_set_gets_no_data(server, backup, chat_on, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "another-key-1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", backup.url)
    server.default = fail(500)
    with pytest.raises(ModelError):
        chat_on().send("Hello")
    assert not backup.requests


def test_a_provider_with_no_key_or_no_server_is_passed_over(server, chat_with):
    providers = {
        "keyless": lab(server, api_key_env="UNSET_KEY"),
        "down": {"base_url": f"http://{closed_port()}/v1"},
        "up": lab(server),
    }
    chat = chat_with(providers=providers, roles={"driver": ["keyless/m", "down/m", "up/m"]})
    assert chat.send("Hello").message.model == "up/m"
    notices = chat.said(Notice)
    assert "UNSET_KEY is not set" in notices[0] and "Cannot reach down/m" in notices[-1]


def test_silence_is_a_server_error(server, chat_on, monkeypatch):
    monkeypatch.setattr(limits, "SILENCE_SECONDS", 0.5)
    server.script(stall("Thinking"))
    chat = chat_on()
    assert chat.send("Hello").message.text == "ok"
    assert "silent for 0.5 s" in chat.said(Notice)[0]


@pytest.mark.parametrize("when", ["mid-stream", "before the headers", "between retries"])
def test_cancel_from_another_thread_ends_the_wait(when, server, chat):
    reply, has_begun = {
        "mid-stream": (stall("Thinking"), lambda: chat.said(TextDelta)),
        "before the headers": (
            lambda request: server.stopped.wait() and "",
            lambda: server.requests,
        ),
        "between retries": (fail(429, headers={"retry-after": "29"}), lambda: chat.said(Notice)),
    }[when]
    server.script(reply)
    threading.Thread(target=lambda: wait_until(has_begun) and chat.cancel.request()).start()
    with pytest.raises(Cancelled):
        chat.send("Hello")
    assert len(server.requests) == 1
