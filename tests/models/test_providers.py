"""Provider rows, keys, proxies and certificates."""

import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import ModelError, OpairError
from ipyopair.core.messages import Request
from ipyopair.core.secrets import redact
from ipyopair.models.providers import BUILT_IN
from ipyopair.models.rows import find_provider
from tests.support.model_server import ModelServer, fail, say
from tests.support.models import closed_port, lab, user
from tests.support.needs import program


@pytest.mark.parametrize(
    ("name", "variable", "value", "url"),
    [
        ("anthropic", "", "", "https://api.anthropic.com/v1/x"),
        ("anthropic", "ANTHROPIC_BASE_URL", "https://a.example/v1/", "https://a.example/v1/x"),
        ("openai", "", "", "https://api.openai.com/v1/x"),
        ("groq", "", "", "https://api.groq.com/openai/v1/x"),
        ("mistral", "", "", "https://api.mistral.ai/v1/x"),
        ("azure", "AZURE_OPENAI_ENDPOINT", "https://a.example/", "https://a.example/openai/v1/x"),
        ("azure", "AZURE_OPENAI_ENDPOINT", "https://a.test/openai", "https://a.test/openai/v1/x"),
        ("azure", "AZURE_OPENAI_ENDPOINT", "https://a.test/d?v=1", "https://a.test/d/x?v=1"),
        ("ollama", "OLLAMA_HOST", "0.0.0.0", "http://127.0.0.1:11434/v1/x"),
        ("ollama", "OLLAMA_HOST", ":9", "http://127.0.0.1:9/v1/x"),
        ("ollama", "OLLAMA_HOST", "[::1]", "http://[::1]:11434/v1/x"),
        ("ollama", "OLLAMA_HOST", "https://gpu.example", "https://gpu.example/v1/x"),
    ],
)
def test_addresses(name, variable, value, url, monkeypatch):
    if variable:
        monkeypatch.setenv(variable, value)
    assert find_provider(name, {}).url("/x") == url


def test_openai_speaks_chat_completions_only_at_another_address(monkeypatch):
    assert find_provider("openai", {}).api == "openai-responses"
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.openai.com/v1")
    assert find_provider("openai", {}).api == "openai-responses"
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:8000/v1")
    assert find_provider("openai", {}).api == "openai-chat"
    assert find_provider("openai", {"openai": {"api": "anthropic"}}).api == "anthropic"


@pytest.mark.parametrize("name", [name for name, row in BUILT_IN.items() if row.prices])
def test_each_hosted_row_answers_with_its_key_price_and_window(
    name, server, chat_with, monkeypatch
):
    row = BUILT_IN[name]
    monkeypatch.setenv(row.key_variables[0], f" {name}-key-123\r\n")
    server.default = say("ok", usage={"input": 1000, "output": 10, "cached": 500})
    chat = chat_with(providers={name: {"base_url": server.base_url}})
    costs = [chat.send("Hello", model=f"{name}/{model}").usage.cost for model in row.models]
    assert all(0 < cost < 0.1 for cost in costs)
    header = {"anthropic": "x-api-key", "azure": "api-key"}.get(name, "authorization")
    assert server.last.headers[header].removeprefix("Bearer ") == f"{name}-key-123"
    assert chat.send("Hello", model=f"{name}/not-known-yet").usage.cost is None


def test_windows(server, chat_with):
    row = {"base_url": server.base_url, "api_key": "none"}
    chat = chat_with(model="groq/openai/gpt-oss-20b", providers={"groq": row})
    chat.send("Hello")
    assert chat.router.describe("driver").window == 131_072
    chat.settings.providers = {"groq": row | {"window": 9000}}
    assert chat.router.describe("driver").window == 9000


def test_a_first_answer_from_your_own_server_loads_no_prices_and_no_ssl_context(server):
    code = f"""
import ssl, sys
from tests.support.models import Chat
ssl.SSLContext.__new__ = None
Chat(model="lab/m1", providers={{"lab": {lab(server)!r}}}).send("Hello")
assert "genai_prices" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=__file__.rpartition("tests")[0])
    assert server.last.last_user == "Hello"


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({}, "has no base_url"),
        ({"base_url": "localhost:8000"}, "http or https URL"),
        ({"base_url": "http://x:port"}, "http or https URL"),
        ({"baseurl": "http://x"}, "Did you mean base_url"),
        ({"base_url": "http://x", "api": "openai"}, "one of openai-chat"),
        ({"base_url": "http://x", "models": "m1"}, "a list of names"),
        ({"base_url": "http://x", "window": "8k"}, "a number of tokens"),
        ({"base_url": "http://x", "api_key_env": "a-key-1234"}, "the name of a variable"),
    ],
)
def test_a_malformed_row_says_what_is_wrong(row, words, chat_with):
    with pytest.raises(OpairError, match=words) as caught:
        chat_with(model="lab/m1", providers={"lab": row}).send("Hello")
    assert "a-key-1234" not in str(caught.value)


def test_a_token_function_is_called_for_each_request_and_kept_secret(server, chat_on):
    tokens = iter(["token-number-1", "token-number-2"])
    chat = chat_on("anthropic", token=lambda: next(tokens), headers={"X-Team": "data"})
    chat.send("One"), chat.send("Two")
    sent = [(r.headers["authorization"], r.headers["x-team"]) for r in server.requests]
    assert sent == [("Bearer token-number-1", "data"), ("Bearer token-number-2", "data")]
    assert "token-number-2" not in redact("it is token-number-2")
    with pytest.raises(ModelError, match="function raised StopIteration"):
        chat.send("Three")


def test_a_key_is_hidden_before_its_first_use(chat_on, monkeypatch):
    monkeypatch.setenv("LAB_ACCESS", "plain words of access")
    chat_on(api_key_env="LAB_ACCESS", api_key="ollama", headers={"X-Auth": "Key f3K9x2Lq8Zp1Vb"})
    assert redact("plain words of access f3K9x2Lq8Zp1Vb ollama").count("hidden") == 2


def test_a_key_that_cannot_be_a_header_is_refused_unseen(server, chat_on):
    with pytest.raises(ModelError, match="line break") as caught:
        chat_on(api_key="half-of-a\nkey-1234").send("Hello")
    assert "key-1234" not in str(caught.value) and not server.requests


def test_a_redirect_is_not_followed(server, chat_on):
    with ModelServer() as elsewhere:
        server.script(fail(307, "", {"location": f"{elsewhere.base_url}/chat/completions"}))
        with pytest.raises(ModelError, match="redirects to"):
            chat_on(api_key="the-key-1234").send("Hello")
        assert not elsewhere.connections


def test_the_proxy_serves_other_hosts_but_never_loopback(server, chat_on, monkeypatch):
    for name in ("NO_PROXY", "no_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url)
    chat_on(base_url="http://models.invalid/v1").send("Hello")
    assert server.last.path == "http://models.invalid/v1/chat/completions"
    monkeypatch.setenv("http_proxy", f"http://{closed_port()}")
    assert chat_on().send("Hello").message.text == "ok"


def test_requests_ca_bundle_is_trusted(tmp_path, chat_on, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "-x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), "req", *options.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ModelServer(default=say("Sa", "fe", delay=0.12), tls=context) as secure:
        chat = chat_on(base_url=secure.base_url)
        with pytest.raises(ModelError, match=r"(?i)certificate[\s\S]*REQUESTS_CA_BUNDLE"):
            chat.send("Hello")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "missing.pem"))
        with pytest.raises(OpairError, match="Correct REQUESTS_CA_BUNDLE"):
            chat.send()
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        assert chat.send().message.text == "Safe"


def test_a_connection_that_the_server_closed_is_replaced(server, chat_on):
    chat = chat_on()
    chat.send("One")
    server.drop_connections()
    assert chat.send("Two").message.text == "ok"


def test_threads_share_a_router_but_not_a_preference(server, chat_on):
    chat = chat_on()
    server.default = lambda request: f"{request.model} {request.last_user}"

    def ask(number):
        with chat.router.preferring("m2" if number % 2 else None):
            route = chat.router.route("driver", chat.screen)
        return route.reply(Request("", [user(str(number))]), chat.screen, Cancel()).message.text

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(40))) == [f"m{1 + n % 2} {n}" for n in range(40)]
