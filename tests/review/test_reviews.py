"""/review-diff and /review-commit: what the user sees, what the model gets, and the report."""

import json
import re

import pytest

from ipyopair.core import limits
from ipyopair.core.errors import ModelError, OpairError
from ipyopair.core.secrets import PLACEHOLDER
from ipyopair.models.local import WEAK_MODEL
from tests.support.desk import KEY
from tests.support.git import commit
from tests.support.model_server import call, fail
from tests.support.needs import shared
from tests.support.notebooks import code, picture, printed, saved

LOAD = "import pandas as pd\ndf = pd.read_csv('a.csv')"


def answer(*findings):
    return "```json\n" + json.dumps({"summary": "It cleans.", "findings": findings}) + "\n```"


@pytest.fixture
def change(desk):
    """A change whose cell 2 throws a result away."""
    before = saved(LOAD, code("len(df)", printed("100"), picture("A"), count=1), "df.head()")
    commit(desk.folder, {"n.ipynb": before, "a.py": "x = 1\ny = 2\n"})
    edited = code("df.dropna()\nlen(df)", printed("87654"), picture("B"), count=7)
    desk.write("n.ipynb", saved(LOAD, edited, "df.head()"))
    desk.write("a.py", "x = 1\ny = 3\n")
    return desk


def test_a_review_in_a_kernel_joins_the_conversation(change, kernel, server):
    found = {"severity": "low", "file": "a.py", "line": 2, "message": "Why three?"}
    change.write("AGENTS.md", "Prices are net.")
    server.script(call("read_file", path="a.py"), answer(found), "I will.")
    result = kernel.run("/review-diff").check()
    for expected in ("+df.dropna()", "100 → 87654", "n.ipynb, cell 2, line 1", "a.py, line 2"):
        assert expected in result.markdown
    request = server.requests[0]
    assert "pd.read_csv" in request.last_user
    assert "Prices are net." in request.last_user
    assert not re.search("AAAA|BBBB|execution_count", request.text)
    assert not {"write_file", "edit_file", "run_code", "ask_user"} & set(request.tool_names)
    kernel.say("Fix it.").check()
    assert "Why three?" in server.last.text


def test_the_request_for_a_real_one_line_fix_is_small(desk):
    history = shared("data/notebooks/history")
    commit(desk.folder, {"n.ipynb": (history / "one-line-fix.before.ipynb").read_bytes()})
    desk.write("n.ipynb", (history / "one-line-fix.after.ipynb").read_bytes())
    desk.slash("/review-diff")
    (request,) = desk.server.requests
    assert len(request.text.encode()) < 28_000
    assert re.search(r"-.*np\.infty.*\n *\d+ \+.*np\.inf\b", request.last_user)


def test_places_are_kept_as_far_as_they_exist(change):
    places = [("./n.ipynb", 2, 2), ("n.ipynb", 2, 9), ("n.ipynb", 9, 1), ("b/a.py", 1, 99)]
    places += [("ghost.py", None, 1)]
    findings = [
        {"severity": "Critical", "file": file, "cell": cell, "line": line, "message": "M"}
        for file, cell, line in places
    ]
    change.server.script(answer(*findings))
    report = change.slash("/review-diff")
    assert [f.place for f in report.findings if f.source == "review"] == [
        *("n.ipynb, cell 2, line 2", "n.ipynb, cell 2", "n.ipynb", "a.py", "")
    ]
    assert (report.findings[0].severity, report.model) == ("high", "lab/m1")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (answer(), []),
        ("No issues found.", []),
        ("This is not correct: see line 2.", [("medium", "a.py, line 2")]),
        ("Two:\n- [high] a.py:2 off\n2. **Low**: odd", [("high", "a.py, line 2"), ("low", "a.py")]),
        ('[{"location": "a.py:2", "text": "Off by one"}]', [("medium", "a.py, line 2")]),
    ],
)
def test_answers_in_any_form(change, reply, expected):
    change.server.script(reply)
    report = change.slash("/review-diff a.py")
    assert [(finding.severity, finding.place) for finding in report.findings] == expected
    if "\n" not in reply and "{" not in reply:
        assert reply in change.shown


@pytest.mark.parametrize("model", ["", WEAK_MODEL])
def test_without_a_fit_model_the_diff_and_checks_appear(change, model, monkeypatch):
    from ipyopair.models import router

    def nothing_found(*arguments):
        raise router.NoModel("No model.")

    monkeypatch.setattr(router, "discover", nothing_found)
    change.settings.model = model
    report = change.slash("/review-diff")
    assert [finding.source for finding in report.findings] == ["no-effect"]
    assert "+df.dropna()" in change.shown
    assert "only the checks ran" in change.shown


@pytest.mark.parametrize("answers", [(), ("n",)])
def test_a_provider_that_was_found_but_not_confirmed_gets_nothing(change, monkeypatch, answers):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    monkeypatch.setenv("OPENAI_BASE_URL", change.server.base_url)
    change.settings.model, change.settings.providers = "", {}
    assert change.slash("/review-diff", *answers).findings
    assert "only the checks ran" in change.shown
    assert "df.dropna" not in change.sent


def test_when_the_model_fails_the_checks_show_and_the_command_fails(change):
    change.server.script(fail(401))
    with pytest.raises(ModelError):
        change.slash("/review-diff")
    assert "no-effect" in change.shown
    assert "incomplete" in change.shown


def test_an_empty_answer_is_no_clean_bill(change):
    change.server.script(" ")
    with pytest.raises(OpairError, match="empty"):
        change.slash("/review-diff a.py")


def test_checks_report_only_what_the_change_touches_or_causes(desk):
    old_fault = "df.dropna()\nprint(df)"
    commit(desk.folder, {"n.ipynb": saved(LOAD, old_fault, "n = 1", "print(n)"), "k.py": KEY})
    desk.write("n.ipynb", saved("import os", LOAD, old_fault, "print(n)", "n = 1"))
    desk.write("k.py", f"{KEY}\n\na = '{KEY}'\nb = '{KEY}'  # opair: ignore[secret]\n")
    commit(desk.folder, {})
    report = desk.slash("/review-commit")
    assert {(f.source, f.place) for f in report.findings} == {
        ("secret", "k.py, line 1"),
        ("secret", "k.py, line 3"),
        ("order", "n.ipynb, cell 4, line 1"),
    }
    assert PLACEHOLDER in desk.sent
    assert KEY not in desk.sent + desk.shown


def test_an_empty_diff_asks_no_model_and_says_where_to_look(desk):
    class Unsaved:
        path = None

        def has_unsaved_changes(self):
            return True

    commit(desk.folder, {"n.ipynb": saved(code("a", count=1))})
    desk.write("sub/new.ipynb", saved("a"))
    desk.pair.live_notebook = Unsaved()
    assert not desk.slash("/review-diff").findings
    assert "sub/new.ipynb" in desk.shown
    assert "unsaved" in desk.shown
    desk.write("n.ipynb", saved(code("a", count=2)))
    assert not desk.slash("/review-diff").findings
    assert "only execution counts" in desk.shown
    assert not desk.server.requests


@pytest.mark.parametrize("window_is_known", [True, False])
def test_a_large_diff_goes_in_parts_with_every_line(desk, window_is_known):
    lines = [f"value_{number} = {number}" for number in range(1500)]
    commit(desk.folder, {"a.py": "\n".join(lines[:1000]), "n.ipynb": saved(*lines[1000:])})
    commit(desk.folder, {"long.py": "¤" * 9000})
    read = []

    def small_model(request):
        if len(request.last_user) > 15_000:
            return fail(400, {"error": {"code": "context_length_exceeded", "message": "Too long"}})
        read.append(request.last_user)
        return answer()

    desk.server.default = small_model
    if window_is_known:
        desk.settings.providers["lab"]["window"] = 8000
    report = desk.slash("/review-commit HEAD HEAD~1")
    assert all(f"+{line}" in "\n".join(read) for line in lines)
    assert "".join(read).count("¤") >= 9000
    assert re.search(r"in \d+ parts", report.notes[0])
    assert all(re.search(r"^diff \S+ \(added", part, re.M) for part in read[1:])


def test_limits(desk):
    commit(desk.folder, {"big.csv": "", "a.py": "", "n.ipynb": saved()})
    desk.write("big.csv", "1,2,3\n" * 400_000)
    desk.write("n.ipynb", saved(code("a", picture(size=3_000_000))))
    with pytest.raises(OpairError, match=r"(?s)limit is 2 MB.*big\.csv \(2\.8 MB\)"):
        desk.slash("/review-diff")
    assert not desk.slash("/review-diff n.ipynb").notes
    with (desk.folder / "n.ipynb").open("wb") as file:
        file.truncate(limits.NOTEBOOK_BYTES + 1)
    with pytest.raises(OpairError, match="200 MB"):
        desk.slash("/review-diff n.ipynb")


def test_without_shared_values_the_user_still_sees_them(change):
    commit(change.folder, {"t.csv": "id\n13579\n"})
    change.settings.share_values = False
    change.slash("/review-commit")
    change.tool("git_status")
    assert "df.dropna()" in change.sent
    for value in ("13579", "87654"):
        assert value not in change.sent
    change.slash("/review-commit")
    assert "13579" in change.shown


def test_a_review_keeps_its_diff_through_a_compaction(desk):
    commit(desk.folder, {"a.py": "x = 1\n"})
    desk.write("a.py", "".join(f"step_{n} = {n}\n" for n in range(900)))
    full = fail(400, {"error": {"code": "context_length_exceeded"}})
    desk.server.script(call("list_files"), full, "The summary.", "LGTM")
    desk.slash("/review-diff")
    assert "The summary." in desk.server.last.text
    assert desk.server.last.text.count("step_450 = ") == 1
