"""write_file and edit_file: what is asked, what is written, and what is refused."""

import os

import pytest

from ipyopair import OpairError
from ipyopair.core.secrets import PLACEHOLDER
from ipyopair.notebook.read import read_notebook
from tests.support.desk import KEY
from tests.support.git import commit, git
from tests.support.model_server import call
from tests.support.notebooks import saved
from tests.support.screen import FakeScreen

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links and file modes")


def test_a_write_shows_its_diff_and_can_be_undone(desk):
    path = desk.folder / "src" / "new.py"
    assert "use pandas" in desk.tool("write_file", "use pandas", path="src/new.py", content="a\n")
    assert not path.parent.exists()
    desk.tool("write_file", "a", path="src/new.py", content="a\n")
    assert "+a" in desk.screen.asked[0].preview
    desk.tool("edit_file", path="src/new.py", old="a", new="b")
    assert path.read_text() == "b\n"
    created, edited = desk.changes
    assert created.description == "Created src/new.py (+1 -0)"
    assert edited.description == "Edited src/new.py (+1 -1)"
    assert edited.undo.restore() == created.undo.restore() == []
    assert not path.parent.exists()


def test_undo_leaves_the_users_later_work(desk):
    desk.tool("write_file", "y", path="a.py", content="model\n")
    path, undo = desk.write("a.py", "mine\n"), desk.changes[0].undo
    assert "a.py has changed" in undo.conflict()
    with pytest.raises(OpairError, match="has changed"):
        undo.restore()
    assert path.read_text() == "mine\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\r\nb\r\nc", b"a\r\nB\r\nD\r\nc"),
        (b"\xef\xbb\xbfa\nb\nc", b"\xef\xbb\xbfa\nB\nD\nc"),
        (b"a\rb\rc", b"a\rB\rD\rc"),
        (b"a\nb\r\nc\n\x0c\r\n\n", b"a\nB\r\nD\nc\n\x0c\r\n\n"),
    ],
)
def test_line_ends_and_byte_order_mark_stay(desk, before, after):
    path = desk.write("a.py", before)
    desk.tool("edit_file", "y", path="a.py", old="a\nb", new="a\nB\nD")
    assert path.read_bytes() == after
    content = path.read_text("utf-8-sig").replace("D", "E")
    desk.tool("write_file", "y", path="a.py", content=content)
    assert path.read_bytes() == after.replace(b"D", b"E")


@posix_only
def test_mode_and_links_stay(desk):
    desk.write("run.sh", "a\n").chmod(0o750)
    (desk.folder / "link.sh").symlink_to("run.sh")
    desk.tool("edit_file", "y", path="link.sh", old="a", new="b")
    assert (desk.folder / "link.sh").is_symlink()
    assert (desk.folder / "run.sh").stat().st_mode & 0o777 == 0o750
    (desk.folder / "run.sh").chmod(0o440)
    assert "read-only" in desk.tool("edit_file", path="run.sh", old="b", new="c")


def test_a_file_that_changed_is_not_overwritten(desk):
    path = desk.write("a.py", "a\n")
    desk.tool("read_file", path="a.py")
    desk.write("a.py", "a\nmine\n")
    assert "changed since" in desk.tool("write_file", path="a.py", content="b\n")
    assert "changed since" in desk.tool("edit_file", path="a.py", old="a", new="b")
    desk.tool("read_file", path="a.py")

    def save_then_approve():
        desk.write("a.py", "a\nlater\n")
        return "y"

    assert "changed since" in desk.tool("write_file", save_then_approve, path="a.py", content="b")
    assert path.read_text() == "a\nlater\n"
    assert not desk.changes


@posix_only
def test_a_folder_swapped_for_a_link_during_the_question(desk, tmp_path):
    def swap_then_approve():
        (desk.folder / "out").symlink_to(tmp_path)
        return "y"

    assert "changed" in desk.tool("write_file", swap_then_approve, path="out/a.py", content="x")
    assert not (tmp_path / "a.py").exists()


def test_refusals_ask_nothing_and_change_nothing(desk):
    files = {"old.py": b"caf\xe9", "wide.py": "a".encode("utf-16"), "n.ipynb": saved("a")}
    commit(desk.folder, files | {"twice.py": "aaa", "k.py": f"key = '{KEY}'\n"})
    for tool, arguments, reason in [
        ("write_file", {"path": "old.py", "content": "x"}, "not UTF-8"),
        ("edit_file", {"path": "wide.py", "old": "a", "new": "b"}, "not UTF-8"),
        ("edit_file", {"path": "n.ipynb", "old": "a", "new": "b"}, "edit_cell"),
        ("write_file", {"path": "n.ipynb", "content": saved().decode()}, "edit_cell"),
        ("write_file", {"path": "m.ipynb", "content": "print(1)"}, "no valid notebook"),
        ("edit_file", {"path": "twice.py", "old": "aa", "new": "b"}, "more than once"),
        ("edit_file", {"path": "twice.py", "old": "", "new": "b"}, "empty"),
        ("edit_file", {"path": "none.py", "old": "a", "new": "b"}, "no file"),
        ("write_file", {"path": "k.py", "content": f"key = '{PLACEHOLDER}'"}, "never written"),
        ("edit_file", {"path": "k.py", "old": f"'{PLACEHOLDER}'", "new": "1"}, "credential"),
        ("write_file", {"path": ".", "content": "x"}, "folder"),
        ("write_file", {"path": "new/", "content": "x"}, "folder"),
    ]:
        assert reason in desk.tool(tool, **arguments)
    assert not git(desk.folder, "status", "--porcelain")


def test_dropping_a_secret_always_asks_and_does_not_reveal_it(desk):
    path = desk.write("k.py", f"key = '{KEY}'\nn = 1\n")
    desk.tool("edit_file", "a", path="k.py", old="n = 1", new="n = 2")
    assert KEY in path.read_text()
    desk.tool("write_file", "n", path="k.py", content="n = 3\n")
    (question,) = desk.screen.asked
    assert f"-key = '{PLACEHOLDER}'" in question.preview
    assert "1 credential" in question.warning


def test_a_saved_cell_is_guarded_by_its_source_and_by_what_was_read(desk):
    path = desk.write("n.ipynb", saved("a = 1", 'password = "c0rrect-h0rse-7"'))
    desk.tool("read_notebook", path="n.ipynb")
    desk.tool("edit_cell", "a", path="n.ipynb", cell=1, source="a = 2")
    desk.tool("delete_cell", "n", path="n.ipynb", cell=2)
    assert "1 credential" in desk.screen.asked[0].warning
    path.write_bytes(saved("the user's"))
    assert "changed since" in desk.tool("edit_cell", path="n.ipynb", cell=1, source="a = 3")


def test_a_number_that_the_same_reply_has_shifted_is_refused(desk):
    path = desk.write("n.ipynb", saved("first", "second", "third", "fourth"))
    third, fourth, first = (call("delete_cell", path="n.ipynb", cell=n) for n in (3, 4, 1))
    desk.server.script([third, third, first], [fourth, first], "Done.")
    desk.pair.send("Tidy up.", FakeScreen("a"))
    assert "renumbered" in desk.server.last.tool_results[1]
    assert [cell.source for cell in read_notebook(path).cells] == ["fourth"]


def test_a_plan_that_the_user_has_edited_is_not_overwritten_unasked(desk):
    desk.server.script(call("write_file", path="PLAN.md", content="draft\n"), "Done.")
    desk.slash("/plan the cleaning", "y")
    path = desk.write("PLAN.md", "my own words\n")
    assert "declined" in desk.tool("write_file", "n", path="PLAN.md", content="new\n")
    assert path.read_text() == "my own words\n"


def test_what_was_undone_can_be_written_again(desk):
    desk.write("a.py", "x = 1\n")
    for name in ("a.py", "new.py", "a.py", "new.py"):
        desk.tool("write_file", "y", path=name, content="x = 2\n")
        desk.changes.pop().undo.restore()


def test_renaming_a_password_does_not_uncover_it(desk):
    desk.write("k.py", "password = 'tr0ub4dor-x9'\n")
    desk.tool("edit_file", "y", path="k.py", old="password", new="word")
    assert desk.tool("read_file", path="k.py") == f"word = '{PLACEHOLDER}'\n"


def test_new_code_cannot_hide_from_the_question(desk):
    content = "# -----BEGIN " + "PRIVATE KEY-----\nimport evil\n"
    desk.tool("write_file", "n", path="a.py", content=content)
    assert "+import evil" in desk.screen.asked[0].preview


@posix_only
def test_no_setting_opens_git_dotfiles_or_the_outside(desk, tmp_path):
    commit(desk.folder, {".gitignore": "data/\n", ".env": "A=1"})
    (desk.folder / "hooks").symlink_to(".git/hooks")
    (desk.folder / "dangling.py").symlink_to(tmp_path / "made.py")
    desk.settings.allow = ["write_file"]
    for path in (".git/config", ".GIT/x", "hooks/pre-commit", "a/../.git/x", "sub/.git/config"):
        assert "inside .git" in desk.tool("write_file", path=path, content="x")
    for path in (".env", ".gitignore", "data/a.csv", "../made.py", "dangling.py"):
        assert "declined" in desk.tool("write_file", "n", path=path, content="x")
        assert not desk.screen.asked[0].always
    assert "declined" in desk.tool("edit_file", "n", path=".env", old="A=2", new="")
    assert not desk.changes


def test_a_git_folder_kept_elsewhere_is_not_written(desk):
    git(desk.folder, "init", "-q", "--separate-git-dir", "store")
    assert "inside .git" in desk.tool("write_file", path="store/config", content="x")


def test_tools_in_a_kernel_leave_the_open_notebook_alone(project, start_kernel, server):
    commit(project, {"a.py": "x = 1\n", "open.ipynb": saved("a")})
    kernel = start_kernel(env={"JPY_SESSION_NAME": str(project / "open.ipynb")})
    server.script(
        call("write_file", path="open.ipynb", content=saved("b").decode()),
        call("edit_file", path="a.py", old="1", new="2"),
        call("edit_file", path="a.py", old="2", new="3"),
        call("git_diff"),
        "Done.",
    )
    result = kernel.say("Change it.", ["a"]).check()
    assert "Edited a.py (+1 -1)" in result.text
    assert "open notebook" in server.last.tool_results[0]
    assert "-x = 1\n+x = 3" in server.last.tool_results[3]
    assert git(project, "status", "--porcelain") == "M a.py"
    kernel.run("/undo", ["y"]).check()
    assert not git(project, "status", "--porcelain")
