"""`ipyopair check`, which is `/check` in a shell."""

import json

import pytest

from ipyopair.cli import main
from tests.support.checks import save_notebook

BROKEN, SOUND = ["print(x)", "x = 1"], ["x = 1", "print(x)"]


@pytest.fixture
def check(project, monkeypatch, capsys):
    monkeypatch.chdir(project)

    def run(*words):
        code = main(["check", "--json", *words])
        shown = capsys.readouterr()
        return code, json.loads(shown.out), shown.err

    return run


def files(report):
    return [finding["file"] for finding in report["findings"]]


def test_a_sound_notebook_and_the_check_that_could_not_run(project, check):
    save_notebook(project / "a b.ipynb", SOUND)
    code, report, _ = check("a b.ipynb")
    assert (code, report["findings"]) == (0, [])
    assert "join check" in report["notes"][0]


def test_with_no_argument_it_checks_what_git_does_not_ignore(project, check):
    (project / ".gitignore").write_text("scratch/\n")
    for name in ("a.ipynb", "deep/b.ipynb", "scratch/c.ipynb", ".ipynb_checkpoints/a.ipynb"):
        save_notebook(project / name, BROKEN)
    code, report, _ = check()
    assert (code, files(report)) == (1, ["a.ipynb", "deep/b.ipynb"])
    assert files(check("scratch", "deep/*.ipynb")[1]) == ["scratch/c.ipynb", "deep/b.ipynb"]


def test_a_name_starts_at_the_current_folder(project, check, monkeypatch):
    save_notebook(project / "a.ipynb", SOUND)
    save_notebook(project / "deep" / "a.ipynb", BROKEN)
    monkeypatch.chdir(project / "deep")
    assert files(check("a.ipynb")[1]) == ["deep/a.ipynb"]


@pytest.mark.parametrize("bad", ["missing.ipynb", "cut.ipynb"])
def test_an_unreadable_notebook_fails_after_the_others_were_reported(project, check, bad):
    save_notebook(project / "a.ipynb", BROKEN)
    (project / "cut.ipynb").write_text('{"cells": [')
    code, report, shown = check(bad, "a.ipynb")
    assert code == 2
    assert bad in report["error"] and files(report) == ["a.ipynb"]
    assert "used before" in " ".join(shown.split())


def test_what_was_skipped_is_noted(project, check):
    save_notebook(project / "r.ipynb", BROKEN, language="R")
    save_notebook(project / "odd.ipynb", ["x = (", "x"])
    code, report, _ = check()
    assert code == 0
    assert "cell 1: not valid Python" in report["notes"][0]
    assert "r.ipynb was skipped" in report["notes"][1]


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(project, check):
    path = save_notebook(project / "a.ipynb", ["%%time\n!ls\nprint(x)", "x = 1"])
    expected = check()[:2]
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\\n", b"\\r\\n"))
    assert check()[:2] == expected
    assert expected[1]["findings"][0]["line"] == 3
