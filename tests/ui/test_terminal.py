"""The console's screen, and terminal IPython at a real pseudo-terminal."""

import io
import os
import sys

import pytest

from ipyopair.core.errors import NobodyToAsk
from ipyopair.core.events import (
    Code,
    ReplyEnded,
    ReplyStarted,
    StatusRow,
    Table,
    TextDelta,
    Value,
)
from ipyopair.core.protocols import Approval
from ipyopair.ui.screens import console_screen
from tests.support.model_server import call, stall


class Tty(io.StringIO):
    def isatty(self):
        return True


def printed(*events, stream=None):
    stream = stream or io.StringIO()
    with console_screen(stream) as screen:
        for event in events:
            screen.emit(event)
    return stream.getvalue()


def test_escape_sequences_do_nothing_even_when_split_over_chunks():
    text = "a\x1b[31mb\r\nc\x1b]52;c;eA==\x07\x9b2J\x08\u202e"
    shown = printed(ReplyStarted("m"), *map(TextDelta, text), ReplyEnded("partial"))
    assert shown == "ab\nc" + r"\x1b]52;c;eA==\x07\x9b2J\x08\u202e" + "\n(partial reply)\n"


def test_colour_needs_a_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    diff = Code("-a\n+b\n", "diff")
    assert printed(diff, stream=Tty()) == "\x1b[31m-a\x1b[0m\n\x1b[32m+b\x1b[0m\n"
    assert printed(diff) == "-a\n+b\n"
    monkeypatch.setenv("NO_COLOR", "1")
    assert printed(diff, stream=Tty()) == "-a\n+b\n"


def test_a_log_gets_the_start_and_end_of_a_status_row():
    rows = [StatusRow("get", f"{n}%") for n in range(100)]
    assert printed(*rows, StatusRow("get", "ready", "done")) == "→ 0%\n✓ ready\n"


def test_tables_align():
    table = Table(["name", "n"], [["東京", 1200], ["a\nb"]], "Cities")
    assert printed(table) == "Cities\nname     n\n----  ----\n東京  1200\na b\n"


def test_discarded_text_is_said_to_be_so():
    shown = printed(TextDelta("lost"), ReplyEnded("discarded"), Value(None))
    assert shown == "lost\n(the text above was discarded)\nDone\n"


def test_a_narrow_encoding_does_not_fail():
    stream = io.TextIOWrapper(io.BytesIO(), "ascii", newline="")
    with console_screen(stream) as screen:
        screen.emit(StatusRow("a", "é", "done"))
    assert stream.buffer.getvalue() == b"? ?\n"


def test_the_end_of_input_is_nobody_to_ask(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    with console_screen(io.StringIO()) as screen, pytest.raises(NobodyToAsk):
        screen.approve(Approval("Run this"))


def test_a_prompt_goes_to_the_screens_own_stream(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO("the second\n"))
    with console_screen(stream := io.StringIO()) as screen:
        assert screen.ask("Which?") == "the second"
    assert (stream.getvalue(), capsys.readouterr().out) == ("Which? ", "")


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_terminal_ipython(project, server, configure):
    import pexpect

    env = {**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    arguments = ["-m", "IPython", "--no-banner", "--colors=nocolor", "--ext=ipyopair"]
    arguments += ["--TerminalInteractiveShell.autosuggestions_provider=None"]
    with pexpect.spawn(
        sys.executable, arguments, cwd=project, env=env, encoding="utf-8", timeout=120
    ) as terminal:

        def type_at(number, keys):
            terminal.expect_exact(f"In [{number}]")
            terminal.send(keys)

        server.script(call("run_code", code="print(6 * 7)"), "It is \x1b[2Jdone.")
        type_at(1, "%%agent\rWhat is {x}?\r>>> and $5\r\r\r")
        terminal.expect_exact("print(6 * 7)")
        terminal.expect_exact("[y]es")
        terminal.send("y\r")
        terminal.expect_exact("Approved")
        terminal.expect_exact("It is done.")
        assert "What is {x}?\n>>> and $5" in server.requests[0].last_user
        assert "42" in server.last.tool_results[0]

        server.script(stall("Half an answer"), call("run_code", code="1"), "Still here.")
        type_at(2, "%opair Go on\r")
        terminal.expect_exact("Half an answer")
        terminal.sendintr()
        terminal.expect_exact("(partial reply)")

        type_at(3, "%opair Run it\r")
        terminal.expect_exact("[y]es")
        terminal.sendintr()
        terminal.expect_exact("Interrupted")
        assert "Traceback" not in terminal.before

        type_at(4, "%opair Are you there?\r")
        terminal.expect_exact("Still here.")

        type_at(5, "/navig\t")
        terminal.expect_exact("ator")
    assert server.rejected == []
