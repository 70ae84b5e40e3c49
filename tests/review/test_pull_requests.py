"""/review-pr with the real gh, against a mock of GitHub's API."""

import socket

import pytest

from ipyopair.core.errors import OpairError
from tests.support.git import commit, git
from tests.support.needs import program
from tests.support.notebooks import code, picture, saved

program("gh")
if not hasattr(socket, "AF_UNIX"):
    pytest.skip("needs Unix sockets", allow_module_level=True)

EDIT = "diff a b/n.ipynb (modified)\n@@ cell 1 (code, edited) @@\n-x = 1\n+x = 2"


@pytest.fixture
def hub(desk, tmp_path, monkeypatch):
    """A pull request that the project has not fetched, onto a branch that has moved on."""
    from tests.support.github import serving

    origin = tmp_path / "origin"
    git(tmp_path, "init", "-q", "origin")
    commit(origin, {"a b/n.ipynb": saved(code("x = 1", picture("A"))), "a.py": "a = 1\n"})
    git(origin, "branch", "start")
    git(origin, "switch", "-qc", "topic")
    changes = {"a b/n.ipynb": saved(code("x = 2", picture("B"))), "new.ipynb": saved("y = 1")}
    commit(origin, changes | {"a.py": "a = 2\nbold = '\x1b[1m'\n"})
    git(origin, "switch", "-q", "main")
    commit(origin, {"a b/n.ipynb": saved("x = 99")})
    git(desk.folder, "remote", "add", "origin", "http://github.localhost/lab/study.git")
    with serving(origin, monkeypatch) as running:
        yield running


@pytest.mark.parametrize("too_large", [False, True])
def test_notebooks_come_as_cells_with_nothing_checked_out(desk, hub, too_large):
    hub.diff_is_too_large = too_large
    desk.slash("/review-pr 7")
    for expected in (EDIT, "+y = 1", "-a = 1\n+a = 2", "Scale the features"):
        assert expected in desk.shown
    assert "BBBB" not in desk.sent
    assert git(desk.folder, "count-objects").startswith("0 objects")
    desk.slash("/review-pr 7 --exclude '*.py' --name-only")
    assert EDIT in desk.shown
    assert "a.py" not in desk.shown


def test_what_the_repository_holds_is_not_downloaded(desk, hub):
    git(desk.folder, "fetch", "-q", str(hub.origin), "start")
    desk.slash("/review-pr topic")
    assert EDIT in desk.shown
    assert set(hub.paths) == {"pulls/7"}


def test_by_url_or_repository_from_any_folder(desk, hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arguments in ("http://github.localhost/lab/study/pull/7", "7 -R lab/study --color always"):
        desk.slash(f"/review-pr {arguments}")
        assert EDIT in desk.shown


def test_failures_name_their_cause(desk, hub, monkeypatch):
    def fails(arguments, cause):
        with pytest.raises(OpairError, match=cause):
            desk.slash(f"/review-pr {arguments}")

    fails("", "needs arguments")
    fails("--web", "comes first")
    fails("7 -w", "not passed on")
    fails("8", "gh failed")
    monkeypatch.delenv("GH_TOKEN")
    fails("7", "gh auth login")
    monkeypatch.delenv("GH_HOST")  # gh now knows no host at all, and asks none
    fails("7", "gh auth login")
    monkeypatch.setenv("PATH", "")
    fails("7", "gh was not found")
    assert not desk.server.requests
