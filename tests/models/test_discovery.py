"""Which model answers when none, or only some, are set."""

import pytest

from ipyopair.core.errors import Declined, NobodyToAsk, OpairError
from ipyopair.models import local
from ipyopair.models.router import NoModel
from tests.support.models import lab


@pytest.fixture
def keys(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "first-key-123")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "second-key-123")
    monkeypatch.setenv("OPENAI_BASE_URL", server.base_url)


def test_a_found_provider_is_confirmed_once_per_project(keys, server, chat_with):
    chat = chat_with()
    assert chat.router.describe("driver").name == "anthropic/claude-sonnet-5-6"
    assert chat.router.found_without_download()
    chat.screen.answers = ["n", "y"]
    with pytest.raises(Declined):
        chat.send("Hello")
    assert not server.requests
    chat.send()
    question = chat.screen.asked[-1]
    assert "anthropic" in question.title and "sample rows" in question.warning
    assert chat_with(store=chat.store).send("Hello").message.text == "ok"
    with pytest.raises(NobodyToAsk):
        chat_with().send("Another project")


def test_a_headless_run_needs_the_model_named(keys, server, chat_with, monkeypatch):
    chat = chat_with()
    chat.router.select("driver", "small")  # a size does not name a provider
    with pytest.raises(NobodyToAsk, match="IPYOPAIR_MODEL=anthropic/claude-haiku-5-5"):
        chat.send("Hello")
    assert not server.requests
    monkeypatch.setenv("IPYOPAIR_MODEL", "gpt-of-next-year")
    assert chat_with().send("Hello").message.model == "openai/gpt-of-next-year"


def test_a_role_with_no_model_follows_the_driver_rather_than_a_key(keys, server, chat_with):
    chat = chat_with(providers={"lab": lab(server)}, roles={"driver": "lab/m2"})
    chat.router.select("driver", "lab/m1")  # which is for that mode alone
    assert chat.send("Review", role="review").message.model == "lab/m2"
    chat.settings.roles = {}
    assert chat.send("Review", role="review").message.model == "lab/m1"


def test_a_running_ollama_is_used_without_a_question(server, chat_with, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
    server.routes["/api/tags"] = {
        "models": [
            {"name": "big:cloud", "remote_host": "https://ollama.example"},
            {"name": "bge:latest", "capabilities": ["embedding"]},
            {"name": "plain:latest", "capabilities": ["completion"]},
            {"name": "able:latest", "capabilities": ["completion", "tools"]},
        ]
    }
    chat = chat_with()
    assert chat.send("Hello").message.model == "ollama/able:latest"
    assert chat.router.select("driver", "plain")[0] == ["ollama/plain:latest"]
    assert not chat.router.describe("driver").calls_tools


def test_the_embedded_default_is_downloaded_only_after_a_yes(chat_with, monkeypatch):
    pytest.importorskip("mistralrs")
    monkeypatch.setattr("ipyopair.models.local.model.find_folder", lambda name: None)
    chat = chat_with()
    assert chat.router.describe("driver").name == local.DEFAULT_MODEL
    assert not chat.router.found_without_download()
    chat.screen.answers = ["n"]
    with pytest.raises(Declined, match="Nothing was downloaded"):
        chat.send("Hello")
    assert "8.1 GB" in chat.screen.asked[0].title
    with pytest.raises(NoModel, match="nobody is here to agree"):
        chat.send()


def test_with_nothing_at_all_the_message_says_how_to_set_up(chat_with, monkeypatch):
    monkeypatch.setattr(local, "is_installed", lambda: False)
    chat = chat_with()
    with pytest.raises(NoModel, match=r"ANTHROPIC_API_KEY.*Ollama.*ipyopair\[local\]"):
        chat.router.describe("driver")
    assert not chat.router.found_without_download()


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("antropic/claude", "Did you mean anthropic"),
        ("anthropic/claude", "ANTHROPIC_API_KEY is not set"),
        ("claude-sonnet-5-6", "ANTHROPIC_API_KEY is not set"),
        ("whatever", "provider/model"),
        ("ollama/qwen3", "ollama serve"),
    ],
)
def test_a_model_that_cannot_be_used_says_why(model, words, chat_with):
    with pytest.raises(OpairError, match=words):
        chat_with(model=model).send("Hello")
