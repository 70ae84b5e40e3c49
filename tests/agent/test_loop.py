import re

import pytest

from ipyopair import OpairError
from ipyopair.core.errors import Cancelled
from ipyopair.core.events import Listing, Notice
from tests.support.model_server import call, fail, raw_call, say, stall
from tests.support.screen import FakeScreen

FULL = fail(
    400, {"error": {"code": "context_length_exceeded", "message": "maximum context length"}}
)


def test_each_request_starts_with_the_previous_one(kernel, server, project):
    (project / "AGENTS.md").write_text("Use polars.")
    server.script(call("list_variables"), "One.")
    kernel.run("x = 1")
    kernel.say("first").check()
    kernel.run("x = 2")
    (project / "AGENTS.md").write_text("Use pandas.")
    kernel.say("second").check()
    bodies = [request.json for request in server.requests]
    for earlier, later in zip(bodies, bodies[1:], strict=False):  # noqa: RUF007
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]


def test_malformed_and_unknown_calls_get_results_that_say_so(pair, server):
    bad = [raw_call("read_file", '{"path": "a'), raw_call("read_file", "[1]")]
    server.script([*bad, call("reed_file"), call("read_file", path=3)], "Sorry.")
    assert pair.send("go", FakeScreen()).text == "Sorry."
    cut, not_object, unknown, invalid = server.last.tool_results
    assert "not a JSON object" in cut and "not a JSON object" in not_object
    assert "Did you mean read_file?" in unknown
    assert "path must be string" in invalid and "Usage: read_file PATH" in invalid


def test_an_interrupt_keeps_the_partial_text_and_answers_every_call(kernel, server):
    server.script(stall("Half a thou"))
    result = kernel.say("think", interrupt_when=lambda result: "Half" in result.text)
    assert "Interrupted" in result.error and "partial" in result.text
    server.script([call("run_code", code="a = 1"), call("run_code", code="b = 1")])
    result = kernel.say("run", [KeyboardInterrupt])
    assert "Interrupted" in result.error and "Nothing" in result.text
    kernel.say("next").check()
    assert "Half a thou" in server.last.text and not server.rejected
    assert ["interrupted" in text for text in server.last.tool_results] == [True, True]
    assert kernel.value("'a' in dir() or 'b' in dir()") == "False"


def test_fifty_steps_ask_whether_to_go_on(pair, server):
    server.default = call("memory_get", key="k")
    screen = FakeScreen("y", "n")
    with pytest.raises(Cancelled, match="100 tool steps"):
        pair.send("loop", screen)
    assert len(server.requests) == 100 and "50 tool steps" in screen.asked[0].title
    server.default = "Stopped."
    assert pair.send("enough", screen).text == "Stopped."


def test_calls_that_keep_being_cut_off_end_the_turn(pair, server):
    server.default = say(raw_call("write_file", '{"path": "a.py", "content": "x'), ending="length")
    with pytest.raises(OpairError, match="output limit 3 times"):
        pair.send("go", FakeScreen())
    assert len(server.requests) == 3 and "send less at once" in server.last.tool_results[-1]


def test_a_result_that_a_filter_refused_is_withdrawn(pair, server, project):
    (project / "a.txt").write_text("rude words")
    server.script(call("read_file", path="a.txt"), fail(400, {"error": {"code": "content_filter"}}))
    with pytest.raises(OpairError, match="refused"):
        pair.send("go", FakeScreen())
    pair.send("and now?", FakeScreen())
    assert "rude words" not in server.last.text and not server.rejected


def test_a_long_result_is_cut_in_the_middle_and_can_be_paged(pair, server):
    def numbers():
        return " ".join(map(str, range(30_000)))

    pair.agents.register(numbers, read_only=True)
    server.script(call("numbers"), call("read_more", result="1", offset=90_000), "Done.")
    pair.send("go", FakeScreen())
    cut, page = server.last.tool_results
    assert len(cut) <= 30_000 and cut.startswith("0 1 2") and cut.endswith("29999")
    assert 'read_more(result="1"' in cut and page.startswith(numbers()[90_000:100_000])


def test_the_list_of_changes_comes_from_the_tools(pair, server):
    writes = [call("write_file", path=name, content="x = 1\n") for name in ("a.py", "b.py")]
    server.script(writes, "I wrote a.py, b.py and c.py.")
    pair.send("write", screen := FakeScreen("y", "call it util.py"))
    assert screen.of(Listing)[-1].lines == ["Created a.py (+1 -0)"]
    assert "call it util.py" in server.last.tool_results[1]


def test_a_message_that_no_model_answered_does_not_stay(pair, server):
    server.script(fail(400, {"error": {"message": "poison"}}))
    with pytest.raises(OpairError, match="poison"):
        pair.send("the bad one", FakeScreen())
    pair.send("the good one", FakeScreen())
    assert "the bad one" not in server.last.text


def test_a_full_window_compacts_and_keeps_the_new_message_whole(pair, server):
    pair.send("old words", screen := FakeScreen())
    server.script(FULL, "The summary.", "Answer.")
    assert pair.send("new words", screen).text == "Answer."
    assert "old words" not in server.last.text and "The summary." in server.last.text
    assert server.last.last_user.endswith("new words")
    assert "being compacted" in screen.of(Notice)[0].text


@pytest.mark.parametrize("steps", [[], [call("memory_get", key="k")]], ids=["start", "midway"])
def test_a_turn_keeps_its_request_and_the_conventions_through_a_compaction(
    pair, server, project, steps
):
    (project / "AGENTS.md").write_text("Use metric units.")
    pair.send("old words", FakeScreen())
    server.script(*steps, FULL, "The summary.", "Done.")
    assert pair.send("leave raw.csv alone", FakeScreen()).text == "Done."
    assert [server.last.text.count(words) for words in ("metric units", "raw.csv alone")] == [1, 1]
    assert "old words" not in server.last.text and not server.rejected


def test_a_message_that_can_never_fit_leaves_the_history_whole(pair, server):
    pair.settings.providers["lab"]["window"] = 10_000
    pair.send("old words", FakeScreen())
    server.script(FULL)
    with pytest.raises(OpairError, match="does not fit"):
        pair.send("word " * 20_000, FakeScreen())
    pair.send("less", FakeScreen())
    assert "old words" in server.last.text


def test_context_that_does_not_fit_is_cut_down_and_the_window_is_learnt(kernel, server):
    refusal = fail(
        400, {"error": {"message": "This model's maximum context length is 8192 tokens"}}
    )
    server.default = lambda request: refusal if len(request.text) > 24_000 else "ok"
    for number in range(20):
        kernel.run(f"print('step-{number}', *range(400))")
    assert "less of it is sent" in kernel.say("what now?").check().text
    assert "step-19" in server.last.last_user and server.last.text.count("what now?") == 1
    assert re.search(r"window [4-8]\d% full", kernel.run("%opair").text)


def test_near_the_limit_it_compacts_by_itself_even_between_tool_steps(pair, server):
    pair.settings.providers["lab"]["window"] = 10_000
    server.script(
        say(call("memory_get", key="k"), usage={"input": 8_800, "output": 5, "cached": 0}),
        "The summary.",
        "Done.",
    )
    assert pair.send("go", FakeScreen()).text == "Done."
    assert "The summary." in server.last.text and not server.last.tool_results
    assert not server.rejected


def test_a_conversation_larger_than_the_window_is_summarised_in_parts(pair, server):
    for number in range(6):
        pair.send(f"fact-{number} " + "filler " * 1500, FakeScreen())
    server.clear()
    server.default = lambda request: FULL if len(request.text) > 20_000 else "A summary."
    pair.slash("/compact", FakeScreen())
    accepted = "".join(r.text for r in server.requests if len(r.text) <= 20_000)
    assert all(f"fact-{number}" in accepted for number in range(6))
    assert len(pair.conversation.messages) == 1


@pytest.mark.parametrize("reply", [fail(400), "", say("Half a summ", ending="length")])
def test_a_failed_compaction_loses_nothing(pair, server, reply):
    pair.send("keep this", FakeScreen())
    server.script(reply)
    with pytest.raises(OpairError):
        pair.slash("/compact", FakeScreen())
    assert [message.text for message in pair.conversation.messages] == ["keep this", "ok"]
