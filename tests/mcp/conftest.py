import json
from contextlib import ExitStack

import pytest

from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Text
from ipyopair.core.settings import Opair
from ipyopair.sdk.assistant import Assistant
from ipyopair.sdk.servers import Servers
from ipyopair.store.workspace import Workspace
from tests.support.lab_tools import lab_server
from tests.support.model_server import call
from tests.support.screen import FakeScreen
from tests.support.tool_servers import plain_server, serving


class User:
    """Someone at an assistant that has nothing but the server commands, and a scripted model."""

    def __init__(self, folder, model, programs=True, private_urls=True, **settings):
        lab = {"api": "openai-chat", "base_url": model.base_url, "models": ["m1"]}
        settings = Opair(model="lab/m1", providers={"lab": lab}, **settings)
        self.assistant = Assistant(settings, Workspace(folder))
        Servers(self.assistant, programs=programs, private_urls=private_urls)
        self.model, self.folder, self.screen = model, folder, FakeScreen()

    def types(self, line, *answers):
        self.screen = FakeScreen(*answers)
        return self.assistant.slash(line, self.screen)

    def fails(self, line, *answers):
        """The message of a command that must fail, and leave tools and store as they were."""
        before = self.tools.keys(), self.stored()
        with pytest.raises(OpairError) as failure:
            self.types(line, *answers)
        assert (self.tools.keys(), self.stored()) == before
        return str(failure.value)

    def result(self, tool, answer="y", /, **arguments):
        """The result of a turn in which the model calls the tool."""
        self.screen = FakeScreen(answer)
        self.model.script(call(tool, **arguments), "Done.")
        self.assistant.send("Go on.", self.screen)
        return self.assistant.conversation.messages[-2].parts[0]

    def uses(self, tool, answer="y", /, **arguments):
        content = self.result(tool, answer, **arguments).content
        return "\n".join(part.text for part in content if isinstance(part, Text))

    @property
    def tools(self):
        return {tool.name: tool for tool in self.assistant.registry.tools()}

    def stored(self):
        files = [*self.folder.glob("servers/*"), *self.folder.glob("tokens/*.json")]
        return {path: json.loads(path.read_text()) for path in files}


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def new_user(isolated, server, stack):
    """Each user that this makes has the same workspace, as after a restart."""

    def make(**options):
        user = User(isolated / "store" / "workspace", server, **options)
        stack.callback(user.assistant.router.close)
        stack.callback(user.assistant.close)
        return user

    return make


@pytest.fixture
def user(new_user):
    return new_user()


@pytest.fixture
def weather():
    with plain_server() as running:
        yield running


@pytest.fixture(scope="module")
def lab():
    """The mcp package's server over streamable HTTP."""
    server = lab_server()
    with serving(lambda origin: server.streamable_http_app()) as origin:
        server.origin, server.url = origin, f"{origin}/mcp"
        yield server
