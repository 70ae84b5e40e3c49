import re
import textwrap

from tests.support.model_server import call
from tests.support.needs import shared

IMPORTS = "from ipyopair import *\nimport ipyopair\n"
SCORE = '''
@command
def score(table: str, limit: int = 100) -> dict:
    """Score a table."""
    return {"table": table, "limit": limit}
'''
MAIL = """
class Mail(Agent):
    def initialize(self):
        self.set_system_prompt("You handle mail.")
        self.register_command("fetch", lambda args: {"count": 2}, description="Fetch mail")
        self.register_command("peek", lambda args: "peeked", read_only=True, slash_command="/look")
        self.register_command("send", lambda args: "sent", needs_approval=True)
        self.register_command(
            "ping", lambda args: "pong", expose_as=[CommandExposure.SLASH_COMMAND],
            slash_scope=SlashCommandScope.GLOBAL, argument_hint="<host>", argument_required=True,
            title="Ping", arguments=[CommandArgument(name="host", enum=["a", "b"])],
        )
"""


def define(kernel, source):
    return kernel.run(f"%%agent --define\n{IMPORTS}{source}")


def test_a_function_is_a_command_for_people_and_a_tool_that_asks(kernel, server):
    kernel.run(IMPORTS + SCORE).check()
    assert re.search(r"limit +5", kernel.run("/score sales limit=5").check().text)
    assert kernel.value("score('plain')") == "{'table': 'plain', 'limit': 100}"
    wrong = kernel.run("/score sales 3.7").error
    assert "limit must be integer" in wrong and "Usage: /score TABLE" in wrong

    server.script(call("score", table="t", limit=3.7), call("score", table="t"), "Scored.")
    result = kernel.say("score it", ["y"]).check()
    assert server.last.tool_results == [wrong, '{"table": "t", "limit": 100}']
    assert "The user ran /score sales limit=5" in server.last.text
    assert "Called score" in result.text

    assert "/score" in define(kernel, "@command\ndef score(): return 'replaced'").check().text
    assert "replaced" in kernel.run("/score").check().text


def test_register_and_what_results_look_like(kernel, server):
    kernel.run(
        """
import asyncio, pandas as pd, matplotlib.pyplot as plt
async def later(n: int):
    await asyncio.sleep(0)
    return [{"n": i} for i in range(n)]
def frame(): return pd.DataFrame({"price": range(100_000)})
def figure(): return plt.subplots()[0]
def odd():
    loop = {(1, 2): object(), "big": "x" * 5_000_000}
    loop["self"] = loop
    return loop
"""
    ).check()
    assert "Did you mean later" in kernel.run("/register latr").error
    assert "/register frame" in kernel.complete("/register fr")
    for name in ("later", "frame", "figure", "odd"):
        kernel.run(f"/register {name}").check()
    assert "| n |" in re.sub(" +", " ", kernel.run("/later 3").check().markdown)
    assert "<table" in str(kernel.run("/frame").check().outputs)
    assert str(kernel.run("/figure").check().outputs).count("image/png") == 1
    assert len(str(kernel.run("/odd").check().outputs)) < 200_000
    server.script([call("frame"), call("odd"), call("figure")], "Seen.")
    kernel.say("call them", ["y"] * 3).check()
    assert "price" in server.last.tool_results[0] and "image/png" in server.last.text
    assert all(len(result) <= 30_000 for result in server.last.tool_results)


def test_exposure_scope_focus_and_mode(kernel, server):
    assert "Mail has the focus" in define(kernel, MAIL).check().text
    assert "no command /fetch" in kernel.run("/fetch").error
    assert "peeked" in kernel.run("/look").check().text
    assert "Usage: /ping <host>" in kernel.run("/ping").error
    assert kernel.complete("/ping host=") == ["/ping host=a", "/ping host=b"]
    assert re.search(r"/ping <host> +Ping", kernel.run("/help").text)

    server.script([call("fetch"), call("send")], "Done.")
    assert len(kernel.say("mail", ["n"]).check().prompts) == 1
    assert {"fetch", "peek", "send"} <= set(server.last.tool_names)
    assert "ping" not in server.last.tool_names and "You handle mail." in server.last.system

    define(kernel, "class Other(Agent): pass").check()
    assert "Run /agent Mail" in kernel.run("/look").error
    assert "pong" in kernel.run("/ping a").check().text
    kernel.say("plain").check()
    assert "fetch" not in server.last.tool_names and "You handle mail." not in server.last.system
    kernel.run("%%agent mail\nto that agent").check()
    assert "fetch" in server.last.tool_names
    assert re.search(r"Other +yes", kernel.run("/agent").check().text)

    kernel.run("/agent Mail").check()
    kernel.run("/navigator").check()
    kernel.say("navigating").check()
    assert {"fetch", "peek", "send"} & set(server.last.tool_names) == {"peek"}


def test_a_bad_registration_fails_at_once_and_leaves_the_earlier_one(kernel):
    define(kernel, MAIL).check()
    for line, cause in {
        "self.register_command('compact', print)": "built-in name",
        "self.register_command('x', print, slash_command='help')": "built-in name",
        "self.register_command('two words', print)": "cannot name a command",
        "self.register_command('x', lambda: 1)": "takes one dict",
        "self.register_command('x', 'text')": "takes one dict",
        "self.register_command('x', print, expose_as=['everyone'])": "CommandExposure",
        "self.register_command('x', print, arguments=['a'])": "no argument",
        "self.update_section('none', '')": "register_section first",
        "1 / 0": "1 / 0",
    }.items():
        assert cause in define(kernel, f"class Mail(Agent):\n def initialize(self): {line}").error
    assert "built-in name" in kernel.run("@command\ndef read_file(): ...").error
    assert (
        "Did you mean async_enabled" in kernel.run("@command(asyn_enabled=1)\ndef f(): ...").error
    )
    assert "defines no Agent" in define(kernel, "x = 1").error
    assert "SyntaxError" in define(kernel, "def (").error
    assert "peeked" in kernel.run("/look").check().text


def test_a_handler_that_raises_shows_only_the_users_traceback(kernel, server):
    kernel.run(IMPORTS + "@command(read_only=True)\ndef boom():\n    return 1 / 0").check()
    error = kernel.run("/boom").error
    assert "return 1 / 0" in error and "ZeroDivisionError" in error and "runner" not in error
    server.script(call("boom"), "It broke.")
    assert "return 1 / 0" in kernel.say("try").check().text
    assert "ZeroDivisionError" in server.last.tool_results[0]


HOOKED = """
events = []
class Hooked(Agent):
    def initialize(self):
        self.register_section("s", "Runs", "<b>none</b>")
        self.register_command("bump", self.bump, slash_command="bump")
    def bump(self, args):
        self.save_state({"runs": self.load_state().get("runs", 0) + 1})
        self.update_section("s", "<b>some</b>")
        self.save_state({"runs": object()})
    def on_new_conversation(self, conversation_id):
        events.append("new")
        raise ValueError("hook trouble")
    async def on_conversation_switched(self, new, old, count): events.append(f"switched {count}")
    def on_conversation_deleted(self, *args): events.append("deleted")
    def on_agent_activated(self, previous_agent, conversation_id): events.append("activated")
    def on_agent_deactivated(self): events.append("deactivated")
    def on_shutdown(self): events.append("shutdown")
agent = Hooked()
"""


def test_hooks_state_and_sections(start_kernel):
    first, kernel = start_kernel(), start_kernel()
    first.run(IMPORTS + HOOKED + "ipyopair.register(agent);").check()
    assert "What was stored before is kept" in first.run("/bump").error
    assert "<b>some</b>" in str(first.run("%opair").check().messages)

    kernel.run(IMPORTS + HOOKED + "ipyopair.register(agent);").check()
    assert kernel.value("agent.load_state()") == "{'runs': 1}"
    kernel.say("hello").check()
    shown = kernel.run("/new").check().text
    assert "hook trouble" in shown
    kernel.run(re.search(r"/resume \S+", shown)[0]).check()
    kernel.run("/agent opair").check()
    kernel.run("/reset", ["y"]).check()
    assert kernel.value("agent.load_state()") == "{}"
    kernel.run("%unload_ext ipyopair").check()
    expected = "activated new switched 3 deactivated deleted new shutdown"
    assert kernel.value("' '.join(events)") == repr(expected)


def test_a_package_adds_an_agent_through_its_entry_point(start_kernel, tmp_path):
    (info := tmp_path / "site" / "team-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: team\nVersion: 1.0\n")
    entries = "[ipyopair.agents]\nmail = team:Mail\nbroken = team:Missing\n"
    (info / "entry_points.txt").write_text(entries)
    (info.parent / "team.py").write_text(IMPORTS + MAIL)
    kernel = start_kernel(env={"PYTHONPATH": str(info.parent)})
    shown = kernel.run("/ping b").check().text
    assert "pong" in shown and "broken did not load" in shown
    assert "peeked" in kernel.run("%%agent Mail\n/look").check().text


def seed_examples():
    """Each run of code lines in the description of the SDK that ours follows."""
    text = shared("seeds/opperator-commands.txt").read_text("utf-8")
    starts = r"from opperator|class |self\.|def |arguments=|[ )\]]{4}|[)\]]$|$"
    blocks = re.findall(rf"^(?=from opp|class |self\.)(?:(?=(?:{starts})).*\n)+", text, re.M)
    text_of = "from ipyopair import"
    ported = (re.sub(r"from opperator\w* import", text_of, block) for block in blocks)
    return [block.replace("OpperatorAgent", "Agent") for block in ported]


def test_every_example_of_the_sdk_that_ours_follows_runs(kernel, server):
    examples = seed_examples()
    assert len(examples) == 7
    client = "from unittest.mock import Mock\nAgent.email_client = Mock(get_unread=lambda: ['m'])"
    kernel.run(IMPORTS + client).check()
    whole = [example for example in examples if "class " in example]
    for example in whole:
        define(kernel, example).check()
    assert "count" in kernel.run("%%agent EmailAgent\n/fetch_emails").check().text

    for example in (example for example in examples if example not in whole):
        calls, *method = re.split(r"^(?=def )", example, flags=re.M)
        members = f"def initialize(self):\n{textwrap.indent(calls, '    ')}\n{''.join(method)}"
        define(kernel, f"class Part(EmailAgent):\n{textwrap.indent(members, '    ')}").check()
        if "send_email" in example:
            assert "sent" in kernel.run("/send_email a@b.c Hi 'A body'").check().text
        if "process_dataset" in example:
            server.script(
                call("process_dataset"), call("task_result", task="process_dataset"), "Ok"
            )
            kernel.say("process it").check()
            assert "10000" in server.last.tool_results[-1]


def test_a_command_is_still_one_after_a_reload(kernel):
    kernel.run(f"{IMPORTS}sales = [1]\n{SCORE}").check()
    kernel.run("%reload_ext ipyopair").check()
    assert "sales" in kernel.run("/score sales limit=5").check().text


def test_a_required_argument_with_no_declaration_is_the_text(kernel):
    options = "expose_as=['slash_command'], argument_required=True"
    body = f"self.register_command('ask', lambda args: args['text'].upper(), {options})"
    define(kernel, f"class Desk(Agent):\n    def initialize(self): {body}").check()
    assert "IT'S LATE" in kernel.run("/ask it's late").check().text
