import pytest

from ipyopair.models import route
from tests.support.models import Chat, closed_port, lab


@pytest.fixture(autouse=True)
def no_ollama(isolated, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", closed_port())


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(route, "BACKOFF_SECONDS", (0.001,) * len(route.BACKOFF_SECONDS))


@pytest.fixture
def chat_with():
    """Make a `Chat` with these settings."""
    made = []

    def make(**settings):
        made.append(Chat(**settings))
        return made[-1]

    yield make
    for chat in made:
        chat.router.close()


@pytest.fixture
def chat_on(server, chat_with):
    """Make a `Chat` with lab/m1 on the scripted server, in one wire format."""

    def make(api="openai-chat", **row):
        return chat_with(model="lab/m1", providers={"lab": lab(server, api, **row)})

    return make
