import json
import os
import stat
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ipyopair import OpairError
from ipyopair.core.messages import Image, Message, Reasoning, Text, ToolCall, ToolResult, Usage
from ipyopair.sdk.session import Session
from ipyopair.store.transcript import list_slugs
from ipyopair.store.workspace import Workspace

TURN = [
    Message("user", (Text("é \u2028 \ud800", "hidden"), Image("image/png", "AAAA"))),
    Message("assistant", (Reasoning("hm", {"s": 1}), ToolCall("c", "f", "{}")), "lab/m1"),
    Message("tool", (ToolResult("c", "f", (Text("no"),), is_error=True),)),
    Message("assistant", (Text("half"),), "lab/m1", partial=True, saw_values=True),
]


@pytest.fixture
def workspace(tmp_path):
    return Workspace.of_project(tmp_path)


@pytest.fixture
def stored(workspace):
    session = Session(workspace)
    session.conversation.note_command("/help")
    session.entitle("Why is the JOIN empty, again?")
    for message in TURN:
        session.conversation.append(message)
    session.conversation.spend("lab/m1", "driver", Usage(10, 2, 4, 0, 0.5))
    return workspace.sessions / f"{session.transcript.slug}.jsonl"


def test_a_fork_holds_everything_and_the_original_is_untouched(workspace, stored):
    before = stored.read_bytes()
    fork = Session.fork(workspace, stored.stem)
    fork.conversation.tell(Text("more"))
    again = Session.fork(workspace, fork.transcript.slug).conversation
    assert stored.stem.endswith("-why-is-the-join-empty")
    assert again.messages[:-1] == TURN
    assert again.spent == [("lab/m1", "driver", Usage(10, 2, 4, 0, 0.5))]
    assert stored.read_bytes() == before and b'"/help"' in before


def test_a_file_cut_at_any_byte_resumes_with_every_call_answered(workspace, stored):
    whole = stored.read_bytes()
    for length in range(0, len(whole), 7):
        stored.write_bytes(whole[:length])
        messages = Session.fork(workspace, stored.stem).conversation.messages
        finished = whole[:length].rpartition(b"\n")[0].count(b'"type":"message"')
        assert messages[:finished] == TURN[:finished]
        assert not messages or not messages[-1].calls


def test_a_newer_format_and_a_damaged_line_are_refused_unchanged(workspace, stored):
    header, *lines = stored.read_text().splitlines(keepends=True)
    for content, cause in [
        (json.dumps(json.loads(header) | {"version": 99}) + "\n", "newer ipyopair"),
        ("".join([header, "{oops\n", *lines]), "damaged at line 2"),
    ]:
        stored.write_text(content)
        with pytest.raises(OpairError, match=cause):
            Session.fork(workspace, stored.stem)
        assert stored.read_text() == content and list_slugs(workspace.sessions) == [stored.stem]


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_a_mangled_transcript_opens_or_gives_our_error(workspace, stored, data):
    whole = stored.read_bytes()
    at = data.draw(st.integers(0, len(whole)))
    junk = data.draw(st.sampled_from([b"", b"\n", b"[]\n", b"{}\n", b"\xff", b"null", b"1"]))
    mangled = stored.with_name("mangled.jsonl")
    mangled.write_bytes(whole[:at] + junk + whole[at + data.draw(st.integers(0, 20)) :])
    with suppress(OpairError):
        assert len(Session.fork(workspace, "mangled").conversation.messages) <= len(TURN)


def test_sessions_that_start_together_get_files_of_their_own(workspace):
    for number in range(5):
        session = Session(workspace)
        session.entitle("same words")
        session.conversation.tell(Text(str(number)))
    forks = [Session.fork(workspace, slug) for slug in list_slugs(workspace.sessions)]
    assert sorted(fork.conversation.messages[0].text for fork in forks) == list("01234")


def test_what_the_disk_refused_is_written_once_it_can_be(workspace, isolated):
    (blocker := isolated / "store").write_text("a file where the folder should be")
    session = Session(workspace)
    session.entitle("first")
    session.conversation.tell(Text("first"))
    assert "IPYOPAIR_HOME" in str(session.transcript.problem)
    blocker.unlink()
    session.conversation.tell(Text("second"))
    fork = Session.fork(workspace, session.transcript.slug)
    assert [message.text for message in fork.conversation.messages] == ["first", "second"]


@pytest.mark.skipif(os.name == "nt", reason="POSIX modes")
def test_only_the_owner_can_read_the_store(workspace, stored, isolated):
    workspace.shelf("memory").put("k", "v")
    paths = [isolated / "store", *(isolated / "store").rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o700, 0o600}


def test_a_shelf_takes_any_key_and_keeps_the_old_value_when_a_write_fails(workspace):
    shelf, keys = workspace.shelf("memory"), ["../up", "a", "A", "", "\0", "x" * 5000]
    for key in keys:
        shelf.put(key, [key])
    with pytest.raises(OpairError, match="Cannot store 'a'"):
        shelf.put("a", {"frame": object()})
    assert dict(shelf.items()) == {key: [key] for key in keys}
