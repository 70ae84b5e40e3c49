"""Seeded random tests of line diffs and of the patch parser, with git as the judge."""

import io
import random
import subprocess

from ipyopair.project.patch import FilePatch, apply_hunks, parse_patches
from ipyopair.project.textdiff import hunks, unified_diff
from tests.support.git import commit

LINES = ["", "a", "b", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "\\", " é", "a\r"]
NAMES = ["plain.py", "with space.py", "a b/b c.py", "é ü.py", "x b/x", "-dash.py"]


def random_text(rng):
    return "".join(rng.choice([*LINES, str(rng.random())]) + "\n" for _ in range(rng.randrange(40)))


def changed(rng, text):
    lines = text.split("\n")[:-1]
    for _ in range(rng.randrange(1, 4)):
        start = rng.randrange(len(lines) + 1)
        lines[start : start + rng.randrange(3)] = rng.choices(LINES, k=rng.randrange(3))
    return "".join(line + "\n" for line in lines)


def test_our_hunks_turn_the_old_text_into_the_new():
    rng = random.Random(1)
    for _ in range(500):
        old = random_text(rng)
        new = changed(rng, old)
        found = hunks(old, new, (old, new), rng.randrange(4))
        assert apply_hunks(old.encode(), found) == new.encode()


def test_a_long_file_with_many_changes_keeps_a_small_diff():
    old = [f"line {number}\n" for number in range(50_000)]
    new = [line.upper() if index % 100 == 0 else line for index, line in enumerate(old)]
    assert unified_diff("".join(old), "".join(new)).count("\n+") == 500


def test_a_change_to_the_last_line_end_shows():
    assert unified_diff("a", "a\n").endswith("-a\n+a\n\\ The last line gains its line end\n")


def test_gits_patches_parse_back_to_both_sides_and_damage_breaks_nothing(project):
    rng = random.Random(2)
    old = {f"{n}/{name}": random_text(rng) for n in range(30) for name in NAMES}
    new = {name: changed(rng, text) for name, text in old.items()}
    commit(project, old)
    commit(project, new)
    for options in ([], ["-U0"]):
        output = subprocess.check_output(["git", "show", *options], cwd=project)
        patches = [p for p in parse_patches(io.BytesIO(output)) if isinstance(p, FilePatch)]
        assert {patch.name for patch in patches} == {name for name in old if old[name] != new[name]}
        for patch in patches:
            before, after = old[patch.name].encode(), new[patch.name].encode()
            assert apply_hunks(before, patch.hunks) == after
            assert apply_hunks(after, patch.hunks, reverse=True) == before

    for _ in range(2000):
        start = rng.randrange(len(output))
        damaged = bytearray(output[start : start + 600])
        for _ in range(20):
            at = rng.randrange(len(damaged) + 1)
            damaged[at : at + rng.randrange(3)] = rng.choice(
                [b"", b"\n", b'"', b"\\", b"\xff", b"@"]
            )
        items = parse_patches(io.BytesIO(damaged))
        starts = (b"\n" + damaged).count(b"\ndiff --git ")
        assert sum(isinstance(item, FilePatch) for item in items) == starts
