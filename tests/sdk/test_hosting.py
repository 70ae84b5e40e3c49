import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ipyopair import Agent, CommandArgument, OpairError, command, create_agent
from ipyopair.sdk import hosting
from tests.support.model_server import call, fail, say


class Notes(Agent):
    def initialize(self):
        self.seen = []
        text = [CommandArgument(name="text", required=True)]
        self.register_command("note", self.note, slash_command="note", arguments=text)

    def note(self, args):
        self.seen.append(args["text"])
        self.save_state([*self.load_state([]), args["text"]])
        return {"saved": self.load_state(), "seen": self.seen}

    @command
    def dangerous(self):
        raise AssertionError("nobody approved this")


@pytest.fixture
def agent(configure):
    with closing(create_agent(Notes)) as hosted:
        yield hosted


def test_the_replies_of_the_commands(agent, server):
    tools = agent.commands.list_tools("u")
    assert tools.startswith("Available tools:\n- memory_set\n- memory_get\n- ")
    assert tools.endswith("\n- note")
    enabled = "Debug mode enabled. You'll see internal processing details."
    assert agent.commands.debug("u", "c") == enabled
    assert re.match(r"ok\n\ndebug: request to lab/m1", agent.chat("u", "c", "hi"))
    assert agent.chat("other", "c", "hi") == "ok"
    assert agent.commands.debug("u", "c") == "Debug mode disabled."
    assert agent.commands.reset("u", "c") == "Context cleared. Starting fresh."
    assert "nope" in agent.commands.uninstall_mcp("u", "nope")


def test_a_hosted_agent_has_no_kernel_files_programs_or_unapproved_tools(agent, server, tmp_path):
    server.script(
        [call("read_file", path="a"), call("run_code", code="1"), call("dangerous")], "No"
    )
    agent.chat("u", "c", "/reset")
    assert all("no tool" in result for result in server.last.tool_results)
    assert set(server.last.tool_names) <= {
        "memory_set",
        "memory_get",
        "read_more",
        "task_result",
        "note",
    }
    for url in (f"-- touch {tmp_path}/ran", "--", server.url):
        assert not agent.commands.install_mcp("u", "c", url).startswith("Installed")
    assert not (tmp_path / "ran").exists()


def test_chats_are_apart_and_last_across_processes(agent, server, isolated):
    agent.chat("u", "one", "apples")
    agent.chat("u", "two", "pears")
    assert "apples" not in server.last.text
    with closing(create_agent(Notes)) as second:
        second.chat("u", "one", "plums")
    agent.chat("u", "one", "figs")
    said = [entry["content"] for entry in server.last.history if entry["role"] == "user"]
    assert said == ["apples", "plums", "figs"]
    assert len(list((isolated / "store").rglob("*.jsonl"))) == 2


def test_mistakes(agent, server):
    assert "Usage: /note TEXT" in agent.chat("u", "c", "/note")
    server.script(fail(400))
    with pytest.raises(OpairError):
        agent.chat("u", "c", "hi")
    assert agent.chat("u", "c", "hi") == "ok"
    with pytest.raises(OpairError, match="user id"):
        agent.chat("", "c", "hi")
    with pytest.raises(OpairError, match="subclass of Agent"):
        create_agent(Notes())
    with pytest.raises(OpairError, match="Did you mean model"):
        create_agent(Notes, modle="x")


def test_fifty_users_on_sixteen_threads_stay_apart(agent, server, monkeypatch, isolated):
    monkeypatch.setattr(hosting, "_USERS_IN_MEMORY", 20)
    odd = ["../x", "..", "a/b", "a_b", "A_B", "con", "é", "e\u0301", "\0", "x" * 1000]
    users = [*odd, *(f"user{number}" for number in range(40))]

    def model(request):
        mark = re.findall(r"mark-\d+", request.text)[-1]
        if request.history[-1]["role"] == "tool":
            return request.tool_results[-1]
        storing = request.last_user.endswith("store")
        return call("memory_set", key="k", value=mark) if storing else call("memory_get", key="k")

    def store(number):
        agent.chat(users[number], "chat", f"mark-{number} store")
        agent.chat(users[number], "chat", f"/note mark-{number}")
        if number % 5 == 0:
            agent.commands.reset(users[number], "chat")

    def recall(number):
        memory = agent.chat(users[number], "chat", f"mark-{number} recall")
        return memory, json.loads(agent.chat(users[number], "chat", "/note last"))

    server.default = model
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(store, range(50)))
        recalled = list(pool.map(recall, range(50)))
    for number, (memory, notes) in enumerate(recalled):
        own = [] if number % 5 == 0 else [f"mark-{number}"]
        assert re.findall(r"mark-\d+", memory) == own and notes["saved"] == [*own, "last"]
        assert set(notes["seen"]) <= {*own, "last"}
    assert all(len(set(re.findall(r"mark-\d+", request.text))) == 1 for request in server.requests)
    assert [path.name for path in (isolated / "store").iterdir()] == ["hosted"]


def test_a_background_result_stays_in_its_chat(configure, server):
    class Payroll(Agent):
        @command(async_enabled=True)
        def payslip(self):
            return "4,321 euros"

    with closing(create_agent(Payroll)) as agent:
        agent.chat("u", "private", "/payslip --wait")
        server.script(call("task_result", task="payslip"), "No.")
        agent.chat("u", "group", "hi")
        assert "4,321" not in server.last.text and "no task" in server.last.tool_results[-1]
        agent.chat("u", "private", "hi")
        assert "4,321" in server.last.text


def test_a_reply_that_was_cut_off_says_so(agent, server):
    server.script(say("The total is 12", ending="length"))
    assert agent.chat("u", "c", "total?").endswith("output limit.]")


def test_a_password_typed_as_an_argument_is_hidden(configure, server, isolated):
    class Gate(Agent):
        @command
        def login(self, user: str, password: str):
            return len(password)

    with closing(create_agent(Gate)) as agent:
        assert agent.chat("u", "c", "/login ann tiger-1ily-typed") == "16"
        agent.chat("u", "c", "hi")
    stored = "".join(path.read_text() for path in isolated.rglob("*.jsonl"))
    assert "/login ann" in stored and "tiger-1ily" not in stored + server.last.text
