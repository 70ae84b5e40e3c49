import json
import re

import pytest

from ipyopair import OpairError
from tests.support.kernel import wait_until
from tests.support.model_server import call, say, stall
from tests.support.screen import FakeScreen

SLUG = r"\d{4}-\d\d-\d\d-\d{6}-[\w-]+"
ACTING = {
    "write_file",
    "edit_file",
    "insert_cell",
    "edit_cell",
    "delete_cell",
    "run_code",
    "run_cell",
}


def transcripts(isolated):
    return sorted((isolated / "store").rglob("*.jsonl"))


def test_compact_reuses_the_prefix_and_keeps_the_mode_prompt(kernel, server, isolated):
    assert "no conversation" in kernel.run("/compact").check().text
    server.script(call("list_variables"), "None yet.", "THE SUMMARY")
    kernel.say("first words").check()
    before = server.last
    assert "THE SUMMARY" in kernel.run("/compact").check().text
    assert server.last.history[: len(before.history)] == before.history
    assert server.last.json["tools"] == before.json["tools"]
    kernel.say("next").check()
    assert "THE SUMMARY" in server.last.text and "first words" not in server.last.text
    assert server.last.system == before.system and "Driver mode" in before.system
    (path,) = transcripts(isolated)
    assert "None yet." in path.read_text() and path.read_text().count('"line":"/compact"') == 2


def test_compact_uncached_is_one_prompt_on_its_own_role(configure, start_kernel, server):
    configure(roles={"compactUncached": "lab/m2"})
    kernel = start_kernel()
    server.script(call("memory_get", key="k"), "An answer.")
    kernel.say("first words").check()
    kernel.run("/compact --uncached").check()
    request = server.last
    assert request.model == "m2" and not request.tool_names
    assert [entry["role"] for entry in request.history] == ["system", "user"]
    assert all(words in request.last_user for words in ("first words", "memory_get", "An answer."))
    assert re.search(r"lab/m2 +compactUncached +1", kernel.run("/cost").check().text)


def test_navigator_mode_really_takes_the_write_and_run_tools_away(kernel, server, project):
    assert "Already in driver" in kernel.run("/driver").check().text
    kernel.run("%config Opair.allow = ['run_code', 'write_file']")
    kernel.run("/navigator").check()
    assert "Already in navigator" in kernel.run("/navigator").check().text
    server.script([call("run_code", code="x = 1"), call("write_file", path="a", content="")], "Oh.")
    kernel.say("do it").check()
    assert not ACTING & set(server.last.tool_names) and "read_file" in server.last.tool_names
    assert all("no tool" in result for result in server.last.tool_results)
    assert kernel.value("'x' in dir()") == "False" and not (project / "a").exists()
    kernel.run("/driver").check()
    kernel.say("and now?").check()
    assert set(server.last.tool_names) >= ACTING


def test_resume_forks_with_conversation_and_usage(start_kernel, server, isolated):
    first = start_kernel()
    assert "no sessions" in first.run("/resume").check().text
    server.script(say("Noted.", usage={"input": 700, "output": 7, "cached": 0}))
    first.say("Fixing the auth bug").check()
    slug = re.search(SLUG, first.run("/resume").check().text)[0]
    assert slug.endswith("-fixing-the-auth-bug")
    assert "open session" in first.run(f"/resume {slug}").error
    assert slug in first.run("/quit").check().text
    (original,) = transcripts(isolated)
    before = original.read_bytes()

    second = start_kernel()
    assert f"/resume {slug}" in second.complete("/resume 20")
    assert f"Did you mean {slug}" in second.run(f"/resume {slug}x").error
    assert "no session" in second.run("/resume ../../etc").error
    for _ in range(2):
        second.run(f"/resume {slug}").check()
        assert "700" in second.run("/cost").check().text
        second.say("go on").check()
        assert "Noted." in server.last.text and "variables are gone" in server.last.last_user
        assert server.last.text.count("go on") == 1
    assert original.read_bytes() == before


def test_new_and_quit_end_the_conversation_and_what_was_allowed(kernel, server):
    for ending in ("/new", "/quit"):
        server.script(*[call("write_file", path="a.py", content=ending * n) for n in (1, 2)], "Ok.")
        assert len(kernel.say(f"words before {ending}", ["a"]).check().prompts) == 1
        kernel.run("kept = 1")
        kernel.run(ending).check()
        kernel.say(f"after {ending}").check()
        assert "words before" not in server.last.text and kernel.value("kept") == "1"


def test_what_was_allowed_in_one_project_is_asked_again_in_the_next(
    pair, server, tmp_path, monkeypatch
):
    pair.settings.model, pair.settings.providers["lab"]["api_key"] = "", "a-key-for-the-lab"
    for folder in (tmp_path / "project", tmp_path / "other"):
        folder.mkdir(exist_ok=True)
        monkeypatch.chdir(folder)
        server.script(call("write_file", path="a.py", content=""), "Done.")
        pair.send("write", screen := FakeScreen("y", "a"))
        assert [asked.title for asked in screen.asked] == [
            "Use lab/m1 for this project",
            "Create a.py",
        ]
    (folder / "a.py").unlink()
    folder.rmdir()
    with pytest.raises(OpairError, match="no longer exists"):
        pair.send("hello", screen)


def test_a_session_of_commands_alone_can_be_resumed(pair):
    def answer():
        return 42

    pair.agents.register(answer)
    pair.slash("/answer", screen := FakeScreen())
    pair.slash("/quit", screen)
    pair.slash(re.search(r"/resume \S+", screen.events[-1].text)[0], screen)
    assert "42" in pair.conversation.messages[0].text


def test_busy_rules_for_other_threads(kernel, server):
    kernel.run("/cost")
    kernel.run(
        """
import threading
from ipyopair.core.screens import Relay
pair = get_ipython().magics_manager.registry["OpairMagics"].pair
def attempt(action):
    try:
        return action()
    except Exception as error:
        return str(error)
ended = []
turn = threading.Thread(target=lambda: ended.append(attempt(lambda: pair.send("hi", Relay()))))
"""
    ).check()
    server.script(stall("Thinking"))
    kernel.run("turn.start()").check()
    wait_until(lambda: server.requests)
    for refused in ("/compact", "/resume x", "/new", "%opair hello"):
        assert "busy" in kernel.run(refused).error
    assert kernel.run("/navigator").check().text == "" and kernel.value("pair.mode") == "'driver'"
    assert "Session ended" in kernel.run("/quit").check().text
    assert kernel.value("turn.join(60) or ended") == "['Cancelled.']"
    assert "ok" in kernel.say("a new session").check().text


def test_fix_sends_the_last_error_even_if_it_was_sent_before(kernel, server):
    assert "nothing to fix" in kernel.run("/fix").check().text
    kernel.run("{}['colour']", cell_id="a")
    kernel.say("hello").check()
    kernel.run("1 + 1")
    kernel.run("/fix it's urgent").check()
    assert all(w in server.last.last_user for w in ("{}['colour']", "KeyError", "it's urgent"))
    kernel.run("{}.get('colour')", cell_id="a")
    assert "nothing to fix" in kernel.run("/fix").check().text


def test_fix_sees_an_error_below_a_message_in_the_same_cell(kernel, server):
    assert not kernel.run("%opair hi\n1 / 0").ok
    kernel.run("/fix").check()
    assert "ZeroDivisionError" in server.last.last_user


def test_ask_user(kernel, server):
    server.script(call("ask_user", question="Which year?"), "Thanks.")
    assert "Which year?" in kernel.say("plot it", ["2024"]).check().text
    assert server.last.tool_results == ["2024"]
    server.script(call("ask_user", question="Which month?"))
    assert not kernel.say("and the month", stdin=False).ok


def test_memory_debug_tools_and_reset(start_kernel, server, isolated):
    kernel = start_kernel()
    server.script(call("memory_set", key="unit", value="euros"), "Stored.")
    assert "Remembered unit: euros" in kernel.say("remember").check().text
    assert "You'll see internal processing details." in kernel.run("/debug").check().text

    kernel = start_kernel()
    server.script(call("memory_get", key="unit"), "Euros.")
    shown = kernel.say("which unit?").check().text
    assert server.last.tool_results == ["euros"] and "keys: unit" in server.requests[-2].last_user
    assert "debug: request to lab/m1" in shown and "debug: tool memory_get: ok" in shown
    assert "- memory_set\n- memory_get" in kernel.run("/tools").check().text

    declined = kernel.run("/reset", ["n"])
    assert "2 sessions, 1 memory key" in declined.text and not declined.ok
    assert not kernel.run("/reset", stdin=False).ok and len(transcripts(isolated)) == 2
    assert "Context cleared. Starting fresh." in kernel.run("/reset", ["y"]).check().text
    assert not [path for path in (isolated / "store").rglob("*") if path.is_file()]
    assert "debug" not in kernel.say("who am I?").check().text
    assert "unit" not in server.last.last_user and len(server.last.history) == 2


def test_an_unwritable_store_is_said_and_stops_nothing(start_kernel, server, isolated):
    (isolated / "store").write_text("not a folder")
    kernel = start_kernel()
    shown = kernel.say("first").check().text
    assert "ok" in shown and "not being saved" in shown and "IPYOPAIR_HOME" in shown
    (isolated / "store").unlink()
    assert "not being saved" not in kernel.say("second").check().text
    (path,) = transcripts(isolated)
    assert json.loads(path.read_text().splitlines()[0])["version"] == 1
    assert "first" in path.read_text() and "first" in server.last.text
