"""Reviews in repositories as people really have them."""

import hashlib
import os
import subprocess
import sys

import pytest

from ipyopair.core.errors import OpairError
from tests.support.git import commit, git
from tests.support.kernel import wait_until
from tests.support.notebooks import code, printed, saved

EDIT = "@@ cell 1 (code, edited) @@\n-x = 1\n+x = 2"


def run_module(folder, *arguments):
    subprocess.run([sys.executable, "-m", *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def edited(desk):
    commit(desk.folder, {"sub/n.ipynb": saved("x = 1"), "a.py": "a = 1\n"}, "The start")
    desk.write("sub/n.ipynb", saved("x = 2"))
    return desk


def test_arguments_pass_through_from_any_folder(edited, monkeypatch):
    monkeypatch.chdir(edited.folder / "sub")
    for name, value in {"noprefix": "true", "relative": "true", "mnemonicPrefix": "true"}.items():
        git(edited.folder, "config", f"diff.{name}", value)
    git(edited.folder, "config", "color.diff", "always")
    layouts = ("--stat --name-only", "--color-words --no-prefix", "--exit-code -U0 --text")
    layouts += ("--stat-width=40", "--cumulative", "-ps")
    for arguments in ("", "HEAD n.ipynb", "-- .", "--relative", *layouts):
        edited.slash(f"/review-diff {arguments}")
        assert EDIT in edited.shown, arguments
    edited.slash("/review-diff -R")
    assert "-x = 2\n+x = 1" in edited.shown
    git(edited.folder, "add", "-A")
    assert "--staged" in edited.slash("/review-diff").notes[0]
    edited.slash("/review-diff --staged")
    assert EDIT in edited.shown
    commit(edited.folder, {})
    for line in ('/review-diff "HEAD~1..HEAD"', "/review-commit", "/review-commit --oneline"):
        edited.slash(line)
        assert EDIT in edited.shown
    assert "range" in edited.slash('/review-diff --staged "HEAD~1..HEAD"').notes[0]
    assert EDIT in edited.shown
    edited.slash("/review-commit HEAD~1")
    assert "The start" in edited.server.last.text
    assert "cell 1 (code, added)" in edited.shown


def test_arguments_that_write_or_run_are_refused(edited):
    writing = ("--output=made", "--output made", "--outp=made", "HEAD --ou=made")
    running = ("--ext-diff", "--ext", "--textc", "--show-sig", "--help", "--format=%GS")
    for arguments in (*writing, *running, "--diff-merges remerge"):
        with pytest.raises(OpairError, match="write a file or run a program"):
            edited.slash(f"/review-commit {arguments}")
    assert not (edited.folder / "made").exists()


def test_failures_name_their_cause(edited, tmp_path, monkeypatch):
    for line, cause in [
        ("/review-diff nowhere", "unknown revision"),
        ("/review-diff --nonsense", "invalid option"),
        ("/review-diff --no-index a.py none.py", "none.py"),
        ("/review-commit HEAD:a.py", "not a commit"),
    ]:
        with pytest.raises(OpairError, match=cause):
            edited.slash(line)
    with monkeypatch.context() as patch, pytest.raises(OpairError, match="git was not found"):
        patch.setenv("PATH", "")
        edited.slash("/review-diff")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OpairError, match="not a git repository"):
        edited.slash("/review-diff")
    assert not edited.server.requests


def test_two_files_outside_any_repository(desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    desk.write("../old.ipynb", saved("x = 1"))
    new = desk.write("../a newer one.ipynb", saved("x = 2"))
    desk.slash("/review-diff --no-index old.ipynb 'a newer one.ipynb'")
    assert EDIT in desk.shown
    if os.name != "nt":
        desk.slash(f"/review-diff --no-index old.ipynb '{new.resolve()}'")
        assert EDIT in desk.shown


def test_outputs_that_nbstripout_strips_are_not_sent(desk):
    run_module(desk.folder, "nbstripout", "--install")
    commit(desk.folder, {"n.ipynb": saved(code("x = 1", printed("PRIVATE"), id="a"))})
    desk.write("n.ipynb", saved(code("x = 2", printed("PRIVATE too"), id="a")))
    objects = git(desk.folder, "count-objects")
    desk.slash("/review-diff")
    assert EDIT in desk.shown
    assert EDIT in desk.tool("git_diff")
    assert "PRIVATE" not in desk.sent
    assert git(desk.folder, "count-objects") == objects


@pytest.mark.skipif(os.name == "nt", reason="needs a shell")
def test_an_interrupt_ends_a_filter_that_hangs(edited, kernel):
    import psutil

    edited.write(".gitattributes", "*.ipynb filter=slow\n")
    git(edited.folder, "config", "filter.slow.clean", "echo $$ > next; mv next pid; sleep 200")
    started = edited.folder / "pid"
    assert not kernel.run("/review-diff", interrupt_when=lambda _: started.exists()).ok

    def has_ended():
        try:
            return psutil.Process(int(started.read_text())).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_ended)
    assert "+a = 1" in kernel.run("/review-commit a.py").check().markdown


def test_nbdime_as_the_diff_driver(edited):
    run_module(edited.folder, "nbdime", "config-git", "--enable")
    assert git(edited.folder, "config", "diff.jupyternotebook.command")
    edited.slash("/review-diff")
    assert EDIT in edited.shown


@pytest.mark.parametrize("attributes", ["binary", "text eol=crlf"])
def test_attributes(edited, attributes):
    edited.write(".gitattributes", f"*.ipynb {attributes}\n")
    edited.write("sub/n.ipynb", saved("x = 2").replace(b"\n", b"\r\n"))
    edited.slash("/review-diff")
    assert EDIT in edited.shown


def test_notebooks_behind_lfs_pointers(desk):
    for data in (saved("x = 1"), saved("x = 2")):
        oid = hashlib.sha256(data).hexdigest()
        stored = desk.write(f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}", data)
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 9\n"
        commit(desk.folder, {"n.ipynb": pointer})
    desk.slash("/review-commit")
    assert EDIT in desk.shown
    stored.unlink()
    assert "git lfs fetch" in desk.slash("/review-commit").findings[0].message


def test_a_merge_in_conflict_and_then_resolved(edited):
    git(edited.folder, "switch", "-qc", "topic")
    commit(edited.folder, {"a.py": "a = 2\n"})
    git(edited.folder, "switch", "-q", "main")
    commit(edited.folder, {"sub/n.ipynb": saved("x = 3"), "a.py": "a = 3\n"})
    subprocess.run(["git", "merge", "topic"], cwd=edited.folder, capture_output=True)
    (finding,) = edited.slash("/review-diff").findings
    assert (finding.file, finding.severity) == ("sub/n.ipynb", "high")
    assert "merge conflict" in finding.message
    assert "+<<<<<<< HEAD\n a = 3\n+=======\n+a = 2" in edited.shown
    assert (
        "resolved: a.py, sub/n.ipynb" in edited.slash("/review-diff --staged").findings[0].message
    )
    commit(edited.folder, {"sub/n.ipynb": saved("x = 2"), "a.py": "a = 2\n"})
    edited.slash("/review-commit")
    assert "-x = 3\n+x = 2" in edited.shown


def test_renames_deletions_binary_files_and_odd_names(desk):
    odd = "a b/é [1].ipynb" if os.name == "nt" else 'a b/é "[1]"\t\\.ipynb'
    rest = [f"step_{number}()" for number in range(20)]
    before = {"old.ipynb": saved("x = 1", *rest), "gone.ipynb": saved("bye()"), "p.png": b"\0a"}
    commit(desk.folder, before | {"same.ipynb": saved(*"abcdefgh" * 9), "bad.ipynb": "{"})
    git(desk.folder, "rm", "-q", "old.ipynb", "gone.ipynb")
    git(desk.folder, "mv", "same.ipynb", "moved.ipynb")
    commit(desk.folder, {odd: saved("x = 2", *rest), "p.png": b"\0b", "bad.ipynb": saved("ok = 1")})
    desk.slash("/review-commit")
    assert f"diff {odd} (renamed from old.ipynb)\n{EDIT}" in desk.shown
    assert "diff moved.ipynb (renamed from same.ipynb)\ndiff p.png (modified, binary)" in desk.shown
    assert "-bye()" in desk.shown
    assert "+ok = 1" in desk.shown


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_a_link_to_a_notebook_is_a_link(edited):
    (edited.folder / "latest.ipynb").symlink_to("sub/n.ipynb")
    commit(edited.folder, {})
    assert not edited.slash("/review-commit").findings
    assert "+sub/n.ipynb" in edited.shown


def test_a_shallow_clone_is_pointed_out(edited, tmp_path, monkeypatch):
    commit(edited.folder, {})
    git(tmp_path, "clone", "-q", "--depth=1", edited.folder.as_uri(), "ci")
    monkeypatch.chdir(tmp_path / "ci")
    assert "shallow" in edited.slash("/review-commit").notes[0]


def test_code_that_git_takes_for_binary_does_not_pass_as_reviewed(desk):
    commit(desk.folder, {"a.py": "x = 1\n", ".gitattributes": "*.py -diff\n"})
    desk.write("a.py", "x = 1 / 0\n")
    assert [finding.source for finding in desk.slash("/review-diff").findings] == ["unreviewed"]
    desk.slash("/review-diff --text")
    assert "+x = 1 / 0" in desk.shown
