"""A pair with no kernel, at work in a scratch project with the scripted model."""

import pytest

from ipyopair.core.events import Code, Markdown, Notice
from ipyopair.core.settings import Opair
from ipyopair.pair.pair import Pair
from tests.support.model_server import call
from tests.support.screen import FakeScreen

# Put together here, so that no scanner takes this file for a leak.
KEY = "sk-" + "ant-api03-Zq7Lm2Xv9Rt4Bn8Kc5Wd1Hy6"


class Desk:
    def __init__(self, folder, server):
        lab = {"api": "openai-chat", "base_url": server.base_url, "models": ["m1"]}
        self.folder, self.server = folder, server
        self.settings = Opair(model="lab/m1", providers={"lab": lab})
        self.pair = Pair(self.settings)
        self.screen = FakeScreen()
        self.changes = []
        self.pair.turn_ended.connect(lambda turn: self.changes.extend(turn.ledger.changes))

    def tool(self, name, *answers, **arguments):
        """Have the model call a tool, and return the result that it is sent."""
        self.screen = FakeScreen(*answers)
        self.server.script(call(name, **arguments), "Done.")
        self.pair.send("Go on.", self.screen)
        assert not self.screen.answers, "a question was expected"
        return self.server.last.tool_results[-1]

    def slash(self, line, *answers):
        self.screen = FakeScreen(*answers)
        return self.pair.slash(line, self.screen)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    @property
    def shown(self):
        return "\n".join(event.text for event in self.screen.of((Code, Markdown, Notice)))

    @property
    def sent(self):
        """All that has reached the model."""
        return "\n".join(request.text for request in self.server.requests)


@pytest.fixture
def desk(project, server, monkeypatch):
    monkeypatch.chdir(project)
    working = Desk(project, server)
    yield working
    working.pair.close()
