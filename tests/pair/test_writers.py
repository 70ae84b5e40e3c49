import pytest

from tests.support.model_server import call, fail


@pytest.mark.parametrize("role", ["plan", "document"])
def test_a_writer_asks_creates_edits_and_reports(role, configure, start_kernel, server, project):
    configure(roles={role: "lab/m2"})
    (project / "old.md").write_text("old\n")
    (project / "AGENTS.md").write_text("Write in British English.")
    kernel = start_kernel()
    kernel.say("private main chat").check()
    kernel.run("/navigator").check()
    server.script(
        call("ask_user", question="For whom?"),
        call("write_file", path="notes/new.md", content="draft\n"),
        call("edit_file", path="notes/new.md", old="draft", new="final"),
        call("edit_file", path="old.md", old="old", new="changed"),
        call("run_code", code="print(1)"),
        "I wrote the notes.",
    )
    result = kernel.run(f"/{role} the team's cleaning step", ["analysts", "y", "n"]).check()

    assert len(result.prompts) == 3 and f"{role}: done" in result.text
    assert (project / "notes/new.md").read_text() == "final\n"
    assert (project / "old.md").read_text() == "old\n"
    request = server.last
    assert request.model == "m2" and "the team's cleaning step" in request.text
    assert "British English" in request.text and "private main chat" not in request.text
    assert "git_log" in request.tool_names and "no tool run_code" in request.tool_results[-1]

    server.script(call("edit_file", path="notes/new.md", old="final", new="later"), "Again.")
    kernel.run(f"/{role} more").check()
    assert (project / "notes/new.md").read_text() == "later\n"
    kernel.say("what now?").check()
    assert server.last.model == "m1" and "I wrote the notes." in server.last.text
    assert "Created notes/new.md" in server.last.text and "For whom?" not in server.last.text


def test_a_failed_sub_agent_says_so_and_reports_nothing(kernel, server):
    server.script(fail(400))
    result = kernel.run("/plan it")
    assert not result.ok and "plan: failed" in result.text
    kernel.say("hello").check()
    assert "sub-agent reports" not in server.last.text


def test_a_sub_agents_read_does_not_let_the_pair_overwrite_what_it_has_not_seen(
    kernel, server, project
):
    (file := project / "a.py").write_text("x = 1\n")
    server.script(call("read_file", path="a.py"), "Read.")
    kernel.say("Read a.py").check()
    file.write_text("x = 1\ny = 2\n")
    server.script(call("read_file", path="a.py"), "A plan.")
    kernel.run("/plan tidy up").check()
    server.script(call("write_file", path="a.py", content="x = 3\n"), "Done.")
    kernel.run("%%agent\nSet x to 3", ["y"])
    assert "changed since it was read" in server.last.text and "y = 2" in file.read_text()
