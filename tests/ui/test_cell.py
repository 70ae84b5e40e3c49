"""The cell's screen, on a shell that keeps its outputs as a notebook would."""

import json
import random
import threading
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from IPython.core.formatters import DisplayFormatter

from ipyopair.core.errors import NobodyToAsk
from ipyopair.core.events import (
    Code,
    Notice,
    Quiet,
    ReasoningDelta,
    ReplyEnded,
    ReplyStarted,
    StatusRow,
    TextDelta,
    ToolFinished,
    ToolStarted,
    Value,
)
from ipyopair.core.protocols import Approval, Decision
from ipyopair.ui import cell, reply
from ipyopair.ui.characters import harmless
from ipyopair.ui.outputs import Outputs
from ipyopair.ui.screens import open_screen
from tests.support.hostile import jumbles
from tests.support.kernel import wait_until


class Shell:
    def __init__(self):
        self.kernel = SimpleNamespace(_allow_stdin=True)
        self.display_pub = self
        self.display_formatter = DisplayFormatter()
        self.outputs, self.sent = {}, []

    def publish(self, data, metadata, *, transient, update):
        assert update == (transient["display_id"] in self.outputs)
        self.outputs[transient["display_id"]] = data
        self.sent.append(data)

    def clear_output(self):
        self.outputs.clear()

    @property
    def plain(self):
        return [data["text/plain"] for data in list(self.outputs.values())]

    def show(self, *events):
        with open_screen(self) as screen:
            for event in events:
                screen.emit(event)
        return self.plain


@pytest.fixture
def shell(monkeypatch):
    monkeypatch.setattr(cell, "button_approver", lambda shell: None)
    return Shell()


def test_the_first_text_shows_at_once_and_the_rest_without_another_event(shell):
    before = set(threading.enumerate())
    with open_screen(shell) as screen:
        screen.emit(ReplyStarted("lab/m1"))
        screen.emit(TextDelta("One"))
        assert shell.plain == ["One"]
        screen.emit(TextDelta(" two"))
        wait_until(lambda: shell.plain == ["One two"])
    assert set(threading.enumerate()) <= before


def test_the_waiting_hint_gives_way_to_the_answer(shell):
    with open_screen(shell) as screen:
        screen.emit(ReplyStarted("lab/m1"))
        wait_until(lambda: shell.plain == ["Waiting for lab/m1…"])
        screen.emit(TextDelta("Here"))
    assert shell.plain == ["Here"]


def test_a_hint_that_nothing_follows_leaves_no_blank(shell):
    with open_screen(shell) as screen:
        screen.emit(ReplyStarted("lab/m1"))
        wait_until(lambda: shell.plain)
        screen.emit(ReplyEnded("discarded"))
    assert shell.plain == ["A request ended with no reply to keep."]


def test_a_discarded_reply_vanishes_and_its_outputs_are_used_again(shell):
    lost = [ReasoningDelta("Hm"), TextDelta("lost " * 300 + "\n\nlost\n"), ReplyEnded("discarded")]
    kept = [Notice("Again"), ReplyStarted("m"), TextDelta("Kept"), ReplyEnded(), Quiet("usage")]
    assert shell.show(ReplyStarted("m"), *lost, *kept) == ["Again", "Kept", "usage"]


def test_reasoning_is_one_short_line_and_a_partial_reply_is_marked(shell):
    thought, text, mark = shell.show(
        *[ReasoningDelta("Let me\nsee. ")] * 500, TextDelta("So"), ReplyEnded("partial")
    )
    assert thought.startswith("Thinking: Let me see. Let") and len(thought) < 160
    assert (text, mark) == ("So", "(partial reply)")


def test_blank_text_makes_no_output(shell):
    assert shell.show(ReplyStarted("m"), TextDelta("\n\n"), ReplyEnded(), Notice("")) == []


def test_tool_calls_and_status_rows_change_in_place(shell):
    shown = shell.show(
        StatusRow("plan", "plan: starting"),
        ToolStarted("outer", "a"),
        ToolStarted("inner", ""),
        ToolFinished("inner", "declined"),
        ToolFinished("outer"),
        *(StatusRow("plan", f"plan: step {n}") for n in range(2000)),
        StatusRow("plan", "plan: ready", "done"),
    )
    assert shown == ["✓ plan: ready", "→ outer a", "✗ inner: declined"]
    assert len(shell.sent) < 200


def test_a_slow_call_is_shown_as_running_until_it_ends(shell):
    with open_screen(shell) as screen:
        screen.emit(ToolStarted("search_files", "price"))
        wait_until(lambda: shell.plain == ["→ search_files price …"])
        screen.emit(ToolFinished("search_files"))
    assert shell.plain == ["→ search_files price"]


def stream(shell, monkeypatch, chunks, seconds_per_chunk):
    """Stream a reply on a clock of our own, which ticks ten times a second."""
    now = 0.0
    monkeypatch.setattr(reply, "monotonic", lambda: now)
    streamed = reply.StreamedReply(Outputs(shell))
    for number, chunk in enumerate(chunks):
        now += seconds_per_chunk
        streamed.add_text(chunk)
        if number % round(0.1 / seconds_per_chunk) == 0:
            streamed.tick()
    streamed.flush()


def test_frozen_pieces_together_lose_no_character(monkeypatch):
    chance = random.Random(1)
    monkeypatch.setattr(reply, "_FROZEN_SIZE", 60)
    for seed in range(25):
        text, shell = "Start\n\n" + "\n\n".join(jumbles("https://a.invalid", 12, seed)), Shell()
        ends = sorted(chance.sample(range(1, len(text)), 60))
        chunks = [text[a:b] for a, b in zip([0, *ends], [*ends, None], strict=True)]
        stream(shell, monkeypatch, chunks, 0.05)
        assert "".join(shell.plain) == harmless(text)


@pytest.mark.parametrize(
    ("start", "line_end"),
    [("", ".\n\n"), ("", " "), ("- ", "\n- "), ("|a|\n|-|\n|", "|\n|"), ("```python\n", "\n")],
    ids=["paragraphs", "one paragraph", "list", "table", "code"],
)
def test_a_long_answer_sends_little(shell, monkeypatch, start, line_end):
    chunks = [start, *(" word" if n % 20 else f" $5{line_end}" for n in range(1, 5000))]
    stream(shell, monkeypatch, chunks, 0.0015)
    assert "".join(shell.plain) == "".join(chunks)
    assert sum(len(json.dumps(data)) + 700 for data in shell.sent) < 400_000
    assert (len(shell.plain) > 1) == (line_end == ".\n\n")


def test_a_diff_is_also_given_in_colour(shell):
    shell.show(Code("-<b>\n+$a$", "diff"))
    [data] = shell.outputs.values()
    assert data["text/markdown"] == "```diff\n-<b>\n+$a$\n```"
    assert data["text/html"].count("background-color") == 2 and "-&lt;b&gt;" in data["text/html"]


def typing(monkeypatch, *answers):
    """Have `input()` give these answers; return the list that collects its prompts."""
    prompts = []
    monkeypatch.setattr("builtins.input", lambda p: prompts.append(p) or answers[len(prompts) - 1])
    return prompts


@pytest.mark.parametrize(
    ("always", "answers", "decision", "record"),
    [
        ("", [" YES "], Decision(True), "Approved"),
        ("", ["n"], Decision(False), "Declined"),
        ("for a.py", ["a"], Decision(True, always=True), "Approved for a.py"),
        ("", ["always", "y"], Decision(True), "Approved"),
        ("", ["a", "a", "a"], Decision(False), "Declined"),
        ("", ["", "", ""], Decision(False), "Declined"),
        (
            "",
            ["yes, but later"],
            Decision(False, False, "yes, but later"),
            "Declined: yes, but later",
        ),
    ],
)
def test_typed_answers(shell, monkeypatch, always, answers, decision, record):
    prompts = typing(monkeypatch, *answers)
    with open_screen(shell) as screen:
        assert screen.approve(Approval("Edit a.py", always=always)) == decision
    assert shell.plain == ["Edit a.py?", record]
    assert len(prompts) == len(answers)
    assert ("[a]lways" in prompts[0]) == bool(always)


def test_the_preview_is_whole_and_hides_nothing(shell, monkeypatch):
    typing(monkeypatch, "n")
    code = "x = 1\n" * 50_000 + "ok\u202e\u200b\u3164\r\x1b[8m é"
    with open_screen(shell) as screen:
        screen.approve(Approval("Run\u2066\nthis", code, "python", "Too large to keep: df"))
    title, warning, hidden, preview, _ = shell.plain
    assert (title, warning) == (r"Run⟨\u2066⟩⟨\n⟩this?", "Warning: Too large to keep: df")
    assert "invisible" in hidden
    assert preview == "x = 1\n" * 50_000 + r"ok⟨\u202e⟩⟨\u200b⟩⟨\u3164⟩⟨\r⟩⟨\x1b⟩[8m é"


def test_buttons_replace_input(shell, monkeypatch):
    prompts = typing(monkeypatch)
    clicks = SimpleNamespace(approve=lambda approval: Decision(True))
    monkeypatch.setattr(cell, "button_approver", lambda shell: clicks)
    with open_screen(shell) as screen:
        assert screen.approve(Approval("Run this")).approved
    assert (prompts, shell.plain[-1]) == ([], "Approved")


def test_an_answer_is_recorded_unless_it_is_secret(shell, monkeypatch):
    typing(monkeypatch, "the second")
    monkeypatch.setattr("getpass.getpass", lambda prompt: "hunter2")
    with open_screen(shell) as screen:
        assert screen.ask("Which?") == "the second"
        assert screen.ask("Token?", secret=True) == "hunter2"
    assert shell.plain == ["Which?", "Answer: the second", "Token?", "Answered"]


def test_nobody_is_asked_where_input_is_not_allowed(shell):
    shell.kernel._allow_stdin = False
    with open_screen(shell) as screen, pytest.raises(NobodyToAsk):
        screen.approve(Approval("Run this"))


@dataclass
class Point:
    x: int


class Broken:
    def __repr__(self):
        raise ValueError


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (None, ["Done"]),
        ("*text*", ["*text*"]),
        (0, ["0"]),
        ([], ["[]"]),
        ([1, "a"], ["- 1\n- a"]),
        ({"a": 1, (2,): {3}}, ["key   value\n----  -----\na     1\n(2,)  {3}"]),
        ([{"x": 10}, {"名": "b"}], [" x  名\n--  --\n10\n    b"]),
        ({"best": [Point(1)]}, ["best", "x\n-\n1"]),
        (Broken(), ["<Broken whose repr raised ValueError>"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_values(shell, value, shown):
    assert shell.show(Value(value)) == shown


def test_huge_and_circular_values_are_bounded(shell):
    circular = {}
    circular["self"] = [circular]
    huge = ["x" * 10**7, b"x" * 10**7, list(range(10**6)), [{"a": "x" * 9999}] * 10**5, circular]
    shown = shell.show(*map(Value, huge))
    assert max(map(len, shown)) < 70_000
    assert "The first 200 of 100,000 rows" in shown


def test_frames_and_figures_draw_themselves(shell):
    import pandas
    from matplotlib.figure import Figure

    shell.show(Value(pandas.DataFrame({"a": [1]})), Value(Figure(figsize=(1, 1)).subplots()))
    frame, figure = shell.outputs.values()
    assert "<table" in frame["text/html"]
    assert figure["image/png"].startswith("iVBOR")
