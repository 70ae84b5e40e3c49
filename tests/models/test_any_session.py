"""Whatever happens in a session, each adapter's next request is one that a strict server takes."""

import random
from contextlib import ExitStack, suppress

import pytest

from ipyopair.core.errors import OpairError
from ipyopair.core.events import TextDelta, ToolStarted
from ipyopair.core.messages import Image, Text
from ipyopair.core.settings import Opair
from ipyopair.pair.pair import Pair
from ipyopair.store.transcript import list_slugs
from tests.support.model_server import ModelServer, call, cut, fail, raw_call, say, thinking
from tests.support.models import APIS, lab
from tests.support.screen import FakeScreen

NAMES = ("a", "b", "c")
TOO_LONG = {"error": {"message": "prompt is too long"}}


class Impatient(FakeScreen):
    """A user who answers at random, and now and then interrupts."""

    def __init__(self, chance):
        super().__init__(*chance.choices(["y", "n", "not now", KeyboardInterrupt], k=3))
        self.chance = chance

    def emit(self, event):
        if isinstance(event, TextDelta | ToolStarted) and self.chance.random() < 0.08:
            raise KeyboardInterrupt


def any_reply(chance):
    calls = [
        call("read_file", path="notes.txt"),
        call("write_file", path=f"{chance.random()}.txt", content="é"),
        call("ask_user", question="Which?"),
        call("functions.unknown"),
        raw_call("list_files", '{"path', id="functions.list_files:0"),
        raw_call("list_files", "", id="call_0"),
        raw_call("list_files", "[]", id=""),
    ]
    thought = [thinking(f"Thought {chance.random()}")] * chance.randint(0, 1)
    replies = [
        (5, [*thought, "An ", "answer"]),
        (6, [*thought, chance.choice(["", " ", "Looking"]), *chance.choices(calls, k=2)]),
        (1, [*thought, chance.choice(["", "\n"])]),
        (1, say(*thought, "Long", calls[4], ending="length")),
        (1, cut("Half", dropped=chance.random() < 0.5)),
        (2, fail(chance.choice([429, 500]), headers={"retry-after": "999"})),
        (1, fail(chance.choice([400, 401, 402, 503]))),
        (0.5, fail(400, TOO_LONG)),
    ]
    return chance.choices([reply for _, reply in replies], [weight for weight, _ in replies])[0]


def act(pair, chance):
    screen, roll = Impatient(chance), chance.random()
    if roll < 0.55:
        pair.send(f"Message {roll}", screen)
    elif roll < 0.6:
        pair.conversation.tell(Text("A task ended"), Image("image/png", "cGxvdA=="))
    elif roll < 0.63:
        pair.settings.share_values = not pair.settings.share_values
    elif roll < 0.7:
        pair.slash(f"/resume {chance.choice(list_slugs(pair.workspace.sessions) or [''])}", screen)
    else:
        lines = ["/driver", "/navigator", "/compact", "/compact --uncached", "/model", "/model"]
        pair.slash(chance.choice([*lines, f"/model {chance.choice(NAMES)}/m1"]), screen)


def check_session(seed, project, monkeypatch):
    monkeypatch.chdir(project)
    (project / "notes.txt").write_text("Some notes")
    chance = random.Random(seed)
    with ExitStack() as stack:
        servers = [stack.enter_context(ModelServer(lambda _: any_reply(chance))) for _ in APIS]
        providers = dict(zip(NAMES, map(lab, servers, APIS, strict=True), strict=True))
        roles = {
            role: [f"{name}/m1" for name in chance.sample(NAMES, 3)]
            for role in ("driver", "navigator", "compactUncached")
        }
        pair = Pair(Opair(providers=providers, roles=roles))
        stack.callback(pair.close)
        for _ in range(4):
            for _ in range(15):
                with suppress(OpairError, KeyboardInterrupt):
                    act(pair, chance)
            for name, server in zip(NAMES, servers, strict=True):
                server.script("Still here")
                pair.slash(f"/model {name}/m1", FakeScreen())
                assert pair.send("Are you there?", FakeScreen()).text == "Still here"
            pair.slash("/model", FakeScreen())
        assert [server.rejected for server in servers] == [[], [], []]


@pytest.mark.parametrize("seed", range(8))
def test_a_few_sessions(seed, project, monkeypatch):
    check_session(seed, project, monkeypatch)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(8, 100))
def test_many_sessions(seed, project, monkeypatch):
    check_session(seed, project, monkeypatch)
