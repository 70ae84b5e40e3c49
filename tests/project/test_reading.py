"""read_file, list_files and search_files, as a model meets them."""

import os
import sys

import pytest

from ipyopair.core.errors import NobodyToAsk
from ipyopair.core.permission import Place
from ipyopair.core.secrets import PLACEHOLDER
from ipyopair.project import search
from ipyopair.project.root import Project
from tests.support.desk import KEY
from tests.support.git import commit, git
from tests.support.notebooks import code, picture, printed, saved

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"


@pytest.fixture
def guarded(desk, tmp_path):
    """A project where the word MARKER stands only in files that need approval."""
    commit(desk.folder, {".gitignore": "data/\n*.log\n", "src/a.py": "x = 1\n", ".env": "MARKER"})
    for name in ("data/a.csv", "data/raw/b.csv", "data/.hidden", "run.log", "../outside.txt"):
        desk.write(name, "MARKER\n")
    if os.name != "nt":
        (desk.folder / "link.py").symlink_to(tmp_path / "outside.txt")
        (desk.folder / "env.py").symlink_to(".env")
        (desk.folder / "up").symlink_to(tmp_path)
    return desk


@posix_only
def test_each_path_has_its_place(guarded):
    expected = {
        Place.ORDINARY: ["src/a.py", "new/file.py", "data/../src/a.py", ":(top)x", "."],
        Place.DOTFILE: [".env", "env.py", "src/.cache/x", "data/.hidden"],
        Place.IGNORED: ["data", "data/raw/b.csv", "data/new.csv", "run.log"],
        Place.OUTSIDE: ["../outside.txt", "link.py", "up/outside.txt", "up/project/../x"],
        Place.GIT: [".git/config", ".GIT/x", ".git./x", "sub/.git/x", "GIT~1/x", "../b/.git/x"],
    }
    for place, paths in expected.items():
        assert {path: guarded.pair.project.locate(path).place for path in paths} == dict.fromkeys(
            paths, place
        )


@pytest.mark.parametrize(
    ("rules", "ignored"),
    [
        ("*\n!*/\n!*.py\n", {"src/b.csv", "data/x.csv", "data/README.md"}),
        ("data/*\n!data/README.md\n", {"data/x.csv"}),
    ],
)
def test_ignore_rules_with_exceptions(desk, rules, ignored):
    names = {"src/a.py", "src/b.csv", "data/x.csv", "data/README.md"}
    for name in names:
        desk.write(name, "")
    desk.write(".gitignore", rules)
    listed = desk.tool("list_files")
    assert {name for name in names if name not in listed} == ignored
    assert "data/x.csv" in desk.tool("list_files", "y", path="data", ignored=True)


def test_a_tracked_file_is_not_ignored(desk):
    commit(desk.folder, {"kept.log": "tracked"})
    desk.write(".gitignore", "*.log")
    assert desk.tool("read_file", path="kept.log") == "tracked"


@posix_only
def test_reads_outside_the_ordinary_ask_first(guarded):
    for path in (".env", "env.py", "run.log", "data/a.csv", "../outside.txt", "link.py"):
        assert "declined" in guarded.tool("read_file", "n", path=path)
    for path in (".env", "data", "..", "up", ".git"):
        assert "declined" in guarded.tool("list_files", "n", path=path)
        assert "declined" in guarded.tool("search_files", "n", pattern="M", path=path)
    assert "No matches" in guarded.tool("search_files", pattern="MARK")
    listed = guarded.tool("list_files")
    assert "src/a.py (6 bytes)" in listed
    assert "data/" in listed
    assert not any(name in listed for name in (".env", "run.log", "a.csv", "outside.txt"))
    assert "MARKER" not in guarded.sent
    assert guarded.tool("read_file", "y", path=".env") == "MARKER"


def test_an_ignored_folder_can_be_allowed_whole(guarded):
    guarded.tool("read_file", "a", path="data/raw/b.csv")
    assert guarded.screen.asked[0].always == "for data/"
    assert guarded.tool("read_file", path="data/a.csv") == "MARKER\n"
    found = guarded.tool("search_files", pattern="MARKER")
    assert [line.split(":")[0] for line in found.split("\n")[:-1]] == [
        "data/a.csv",
        "data/raw/b.csv",
    ]


def test_a_glob_may_offer_a_choice(guarded):
    assert "src/a.py" in guarded.tool("list_files", glob="**/*.{R,py}")
    assert "No files" in guarded.tool("list_files", glob="*.{R,jl}")


def test_with_nobody_to_ask_the_turn_fails(guarded):
    with pytest.raises(NobodyToAsk):
        guarded.tool("read_file", path=".env")


def test_in_the_home_folder_every_read_asks(guarded, monkeypatch):
    monkeypatch.setenv("HOME", str(guarded.folder))
    monkeypatch.setenv("USERPROFILE", str(guarded.folder))
    assert "declined" in guarded.tool("read_file", "n", path="src/a.py")
    assert "declined" in guarded.tool("git_log", "n")
    assert "src/a.py" in guarded.tool("search_files", "y", pattern="x =")


def test_without_git_what_may_be_ignored_asks(guarded, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "declined" in guarded.tool("read_file", "n", path="run.log")


def test_paths_from_a_subfolder_and_in_a_linked_work_tree(guarded, monkeypatch, tmp_path):
    monkeypatch.chdir(guarded.folder / "src")
    for path in ("src/a.py", "a.py", "../src/a.py"):
        assert guarded.tool("read_file", path=path) == "x = 1\n"
    git(guarded.folder, "worktree", "add", "-q", str(tmp_path / "second"))
    assert Project.find(tmp_path / "second" / "src") == Project(tmp_path / "second", True)


def test_a_long_file_comes_in_pages_that_lose_nothing(desk):
    lines = [f"line {number} {'x' * 40}" for number in range(1, 1501)]
    desk.write("long.py", "\ufeff" + "\r\n".join(lines))
    read = []
    while len(read) < len(lines):
        *page, position = desk.tool("read_file", path="long.py", start=len(read) + 1).split("\n")
        read += page
    assert read == lines
    assert "the end" in position
    assert desk.tool("read_file", path="long.py", start=2, count=1).endswith("start=3 goes on]")


@posix_only
def test_odd_files(desk):
    os.mkfifo(desk.folder / "pipe.txt")
    (desk.folder / "loop").symlink_to("loop")
    desk.write("a.bin", b"\0\1")
    desk.write("old.txt", "café".encode("latin-1"))
    with desk.write("huge.csv", "a," * 50_000).open("ab") as file:
        file.truncate(5_000_000_000)
    assert "pipe" in desk.tool("read_file", path="pipe.txt")
    assert "binary" in desk.tool("read_file", path="a.bin")
    assert "caf" in desk.tool("read_file", path="old.txt")
    assert "left out" in desk.tool("read_file", path="huge.csv")
    assert "cannot be read" in desk.tool("read_file", path="loop")
    assert "folder" in desk.tool("read_file", path=".")
    assert "no file" in desk.tool("read_file", path="missing.py")
    assert "not a valid path" in desk.tool("read_file", path="a\0b")
    assert "huge.csv" in desk.tool("search_files", pattern="zzz")


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names of any bytes")
def test_a_name_that_is_not_utf_8(desk):
    desk.write(os.fsdecode(b"caf\xe9.py"), "x = 1")
    assert "5 bytes" in desk.tool("list_files")
    assert ".py:1: x = 1" in desk.tool("search_files", pattern="x")


def test_a_notebook_is_read_and_searched_as_cells(desk):
    desk.write(
        "n.ipynb", saved("import os", code("total = 1", printed("one\n"), picture(), id="b"))
    )
    text = desk.tool("read_file", path="n.ipynb", start=2)
    assert "Cell 2 (code, id b)" in text
    assert "one\n[a picture]" in text
    assert "AAAA" not in text
    assert desk.tool("search_files", pattern="tot.l") == "n.ipynb:cell 2:1: total = 1"


def test_secrets_can_be_neither_read_nor_guessed(desk):
    edge = "-----{} PRIVATE KEY-----"
    pem = "\n".join([edge.format("BEGIN"), BODY, BODY, "Zm9vYmFy", edge.format("END")])
    desk.write("a.py", f'KEY = "{KEY}"\n{pem}\n')
    assert PLACEHOLDER in desk.tool("read_file", path="a.py")
    desk.tool("read_file", path="a.py", start=4)
    assert "No matches" in desk.tool("search_files", pattern="api03-Z")
    assert "does not occur" in desk.tool("edit_file", path="a.py", old="api03-Z", new="")
    assert not any(secret in desk.sent for secret in (KEY, BODY, "Zm9vYmFy"))


def test_a_column_of_passwords_is_hidden_on_every_page(desk):
    desk.write("users.csv", "\ufeffuser;password\r\nann;tiger-1ily\r\nbob;sw0rdfish\r\n")
    assert desk.tool("read_file", path="users.csv", start=3).startswith(f"bob;{PLACEHOLDER}\n[")


def test_null_stands_for_an_argument_that_is_left_out(desk):
    desk.write("a.py", "x = 1\n")
    assert desk.tool("read_file", path="a.py", start=None, count=None) == "x = 1\n"


def test_a_secret_is_hidden_where_it_stands_bare_too(desk):
    desk.write("a.py", 'password = "tiger-1ily-a"\nconnect("ann", "tiger-1ily-a")\n')
    desk.write("n.ipynb", saved('password = "tiger-1ily-b"', 'connect("tiger-1ily-b")'))
    desk.tool("read_file", path="a.py")
    assert "connect" in desk.tool("read_notebook", path="n.ipynb", cell=2)
    assert "tiger-1ily" not in desk.sent


def test_a_column_of_passwords_is_hidden_in_a_diff(desk):
    rows = "user,password\n" + "".join(f"u{n},tiger-1ily-{n}\n" for n in range(20))
    commit(desk.folder, {"users.csv": rows})
    desk.write("users.csv", rows + "ann,tiger-1ily-x\n")
    assert f"+ann,{PLACEHOLDER}" in desk.tool("git_diff")
    assert "tiger-1ily" not in desk.sent


def test_bad_patterns_end(desk, monkeypatch):
    monkeypatch.setattr(search, "SECONDS", 3)
    desk.write("a.py", "a" * 60 + "!")
    assert "no valid regular expression" in desk.tool("search_files", pattern="(")
    assert "too long" in desk.tool("search_files", pattern="(a+)+$")


def test_a_huge_tree_and_many_matches_say_where_they_stop(desk, monkeypatch):
    monkeypatch.setattr(search, "MOST_ENTRIES", 20)
    for number in range(30):
        desk.write(f"many/{number}.py", "x\n" * 50)
    assert "Stopped after" in desk.tool("list_files", glob="**/*.py")
    assert "stopped here" in desk.tool("search_files", pattern="x")


def test_data_is_withheld_also_from_earlier_history(desk):
    commit(desk.folder, {"t.csv": "VALUE1\n", "n.ipynb": saved(code("f()", printed("VALUE2")))})
    commit(desk.folder, {"t.csv": "VALUE3\n", "a.py": "VALUE_NAME = 1\n"})

    def look_everywhere():
        for path in ("t.csv", "n.ipynb"):
            desk.tool("read_file", path=path)
            desk.tool("git_show", args=[f"HEAD:{path}"])
        desk.tool("git_log", args=["-p"])
        return desk.tool("search_files", pattern="VALUE")

    assert "VALUE3" in look_everywhere()
    desk.settings.share_values = False
    desk.server.clear()
    assert "VALUE_NAME" in look_everywhere()
    assert "data file" in desk.tool("edit_file", path="t.csv", old="VAL", new="")
    assert "f()" in desk.sent
    assert not any(f"VALUE{number}" in desk.sent for number in (1, 2, 3))
