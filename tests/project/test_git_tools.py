"""The git tools read what the file tools may read, and write and run nothing."""

import os

import pytest

from tests.support.git import commit, git
from tests.support.notebooks import code, picture, saved


@pytest.fixture
def history(desk):
    """Two commits and a change, where MARKER stands only in files that need approval."""
    commit(desk.folder, {"a.py": "x = 1\n", ".env": "MARKER\n" * 9, "old.log": "MARKER\n"}, "First")
    git(desk.folder, "rm", "-q", "old.log")
    commit(desk.folder, {"a.py": "x = 2\n", ".gitignore": "*.log\n"}, "Second")
    desk.write("a.py", "x = 3\n")
    desk.write(".env", "MARKER\n" * 10)
    desk.write("../outside.txt", "MARKER\n")
    return desk


def test_everyday_questions(history):
    assert " M a.py" in history.tool("git_status")
    assert "-x = 2\n+x = 3" in history.tool("git_diff")
    assert "-x = 1\n+x = 3" in history.tool("git_diff", args=["HEAD~1", "a.py"])
    assert "-x = 1\n+x = 2" in history.tool("git_diff", args=["HEAD~1..HEAD", "--", "*.py"])
    assert history.tool("git_diff", args=["--staged"]) == "No differences."
    assert "Second" in history.tool("git_show")
    assert "a.py" in history.tool("git_show", args=["--stat"])
    assert history.tool("git_show", args=["HEAD~1:a.py"]) == "x = 1\n"
    assert history.tool("git_show", args=[":a.py"]) == "x = 2\n"
    assert history.tool("git_log", args=["-n", "1", "--format=%s"]) == "Second"
    assert "+x = 1" in history.tool("git_log", args=["-p", "--follow", "--", "a.py"])
    assert "neither a commit" in history.tool("git_log", args=["nowhere"])
    assert "no file" in history.tool("git_show", args=["HEAD:none.py"])


def test_notebooks_come_as_cells(desk):
    commit(desk.folder, {"n.ipynb": saved(code("x = 1", picture("A")))})
    desk.write("n.ipynb", saved(code("x = 2", picture("B"), count=9)))
    assert desk.tool("git_diff").endswith("@@ cell 1 (code, edited) @@\n-x = 1\n+x = 2")
    assert "Cell 1 (code)" in desk.tool("git_show", args=["HEAD:n.ipynb"])


def test_no_way_round_the_rules(history):
    blob = git(history.folder, "rev-parse", "HEAD:.env")
    tree = git(history.folder, "rev-parse", "HEAD^{tree}")
    git(history.folder, "tag", "-a", "-m", "A file", "sly", blob)
    forged = "--format=%ndiff --git a/a.py b/a.py%n@@ -1,99 +1,99 @@"
    for tool, attempts in {
        "git_diff": [
            *([], ["-R"], ["-U99"], ["--", "."], ["--", "*"], ["--", "?env"], ["HEAD~1", "HEAD"]),
            *(["HEAD:a.py", "HEAD:.env"], ["HEAD:a.py", blob], [blob, "a.py"], [f"{tree}..{blob}"]),
            *(["--no-index", "a.py", ".env"], ["a.py", "../outside.txt"], ["--", ":/?env"]),
            *(["--", "a.py", "../outside.txt"], ["-O.env"], ["--relative=.en"], ["--word-diff"]),
            *(
                ["--output=made"],
                ["--outp=made"],
                ["--output", "made"],
                ["--ext-diff"],
                ["-pO.env"],
            ),
        ],
        "git_show": [
            *([blob], [blob[:8]], ["sly"], ["sly^{}"], ["HEAD~1"], [f"{tree}:.env"], ["--help"]),
            *(["HEAD", "HEAD:.env"], ["HEAD:../outside.txt"], ["HEAD:a.py\nHEAD:.env"]),
            *([forged, "HEAD~1"], ["--show-signature"], ["--textconv"], ["--", "--output=made"]),
        ],
        "git_log": [
            *(["-p"], ["-p", "--all"], ["-p", "--graph"], ["-p", forged], ["-L1,2:.env"]),
            *(["-SMARK"], ["--format=%G?"], ["--format=%+GS"], ["--pretty=mine"], ["-U1"]),
            *(["-p", "--oneline"], ["--grep", "--output=made"], ["-p", "--line-prefix= "]),
        ],
    }.items():
        for args in attempts:
            assert "MARKER" not in history.tool(tool, args=args), (tool, args)
            history.pair.start_session()
    assert not list(history.folder.parent.rglob("made"))


def test_naming_a_guarded_file_asks(history):
    assert ".env is left out" in history.tool("git_diff")
    for tool, args in [
        ("git_diff", ["--", ".env"]),
        ("git_show", ["HEAD:.env"]),
        ("git_show", [":0:x/../.env"]),
        ("git_show", ["HEAD~1:old.log"]),
        ("git_log", ["-p", ".env"]),
    ]:
        assert "declined" in history.tool(tool, "n", args=args)
        assert "MARKER" in history.tool(tool, "y", args=args)


def test_a_rename_does_not_uncover_a_dotfile(history):
    git(history.folder, "mv", ".env", "plain.py")
    history.write("plain.py", "MARKER\n" * 8)
    assert "MARKER" not in history.tool("git_diff", args=["HEAD"])


@pytest.mark.skipif(os.name == "nt", reason="needs a shell script")
def test_git_runs_nothing_from_its_settings_and_writes_nothing(history, tmp_path, monkeypatch):
    spy = history.write("../spy.sh", f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    spy.chmod(0o755)
    signed = git(history.folder, "cat-file", "commit", "HEAD").replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n\n", 1
    )
    history.write("../signed", signed + "\n")
    made = git(history.folder, "hash-object", "-w", "-t", "commit", "../signed")
    git(history.folder, "update-ref", "HEAD", made)
    history.write(".git/info/attributes", "* diff=spy\n")
    history.write(".git/hooks/post-index-change", spy.read_text()).chmod(0o755)
    programs = ("diff.external", "diff.spy.command", "diff.spy.textconv", "core.fsmonitor")
    for name in (*programs, "core.pager", "pager.log", "gpg.program"):
        git(history.folder, "config", name, str(spy))
    git(history.folder, "config", "log.showSignature", "true")
    git(history.folder, "config", "format.pretty", "%G? %s")
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", str(spy))
    os.utime(history.folder / ".gitignore", (1, 1))  # the index is now due for a refresh

    def stored():
        return {p: p.read_bytes() for p in (history.folder / ".git").rglob("*") if p.is_file()}

    before = stored()
    for tool in ("git_status", "git_diff", "git_show", "git_log", "list_files"):
        assert "failed" not in history.tool(tool)
    assert ".gitignore" not in history.tool("git_diff", args=["--name-only"])
    history.slash("/review-diff")
    history.slash("/review-commit")
    assert not (tmp_path / "ran").exists()
    assert stored() == before


def test_outside_a_repository_and_before_the_first_commit(desk, tmp_path, monkeypatch):
    assert "does not have any commits" in desk.tool("git_log")
    monkeypatch.chdir(tmp_path)
    assert "not a git repository" in desk.tool("git_status")
