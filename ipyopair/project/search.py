"""Walking a folder and searching texts, each within a limit of size and of time."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import OpairError
from ipyopair.project.programs import Program, ProgramFailed, TimedOut
from ipyopair.project.root import Location, Project

MOST_ENTRIES = 20_000
SECONDS = 10

# A pattern can take for ever, and only a process can be stopped in the middle of a match.
_MATCHER = """
import json, re, sys
pattern, most, texts = json.load(sys.stdin)
try:
    search = re.compile(pattern).search
except (re.error, OverflowError, RecursionError) as error:
    sys.exit(f"error: {error}")
found = []
for index, text in enumerate(texts):
    for number, line in enumerate(text.removesuffix("\\n").split("\\n"), 1):
        if len(found) < most and (match := search(line)):
            found.append([index, number, line[max(0, match.start() - 100) :][:300]])
json.dump(found, sys.stdout)
"""
_BATCH_CHARACTERS = 2_000_000


@dataclass
class Walk:
    """The files below a folder, nearest first, and the entries that may not be looked at."""

    files: list[Location] = field(default_factory=list)
    closed: list[Location] = field(default_factory=list)
    is_complete: bool = True


def walk(project: Project, start: Location, is_open: Callable[[Location], bool]) -> Walk:
    """Links to folders are not followed. Git is asked once for each level, not for each file."""
    result, room, seen = Walk(), MOST_ENTRIES, set()
    level = [start.path]
    while level and result.is_complete:
        paths = list(islice((path for folder in level for path in _entries(folder)), room + 1))
        result.is_complete, room, level = len(paths) <= room, room - len(paths), []
        for path, at in sorted(zip(paths, project.locate_all(paths), strict=True)):
            if not is_open(at):
                result.closed.append(at)
            elif os.path.isdir(at.path):
                level += [at.path] if at.path == path else []
            elif at.path not in seen:
                seen.add(at.path)
                result.files.append(at)
    return result


def _entries(folder: Path) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        yield from (Path(entry.path) for entry in entries if entry.name != ".git")


def matches_glob(name: str, glob: str) -> bool:
    """Whether a path, or any end of it, fits a pattern such as `*.py` or `src/**/*.{py,R}`."""
    if choice := re.fullmatch(r"([^{}]*)\{([^{}]*)\}([^{}]*)", glob):
        return any(matches_glob(name, choice[1] + one + choice[3]) for one in choice[2].split(","))
    spellings = (glob, glob.replace("**/", ""))
    return not glob or any(fnmatch(name, one) or fnmatch(name, f"*/{one}") for one in spellings)


@dataclass
class Matches:
    """The lines found, as the label of their text, their number and an excerpt."""

    lines: list[tuple[str, int, str]] = field(default_factory=list)
    is_complete: bool = True


def search(pattern: str, texts: Iterable[tuple[str, str]], most: int, cancel: Cancel) -> Matches:
    """The first `most` lines that match, in texts that each come with a label."""
    command = [sys.executable, "-I", "-S", "-W", "ignore", "-c", _MATCHER]
    matcher = Program(command, Path.cwd(), cancel=cancel, seconds=SECONDS / 2)
    result, deadline, waiting = Matches(), time.monotonic() + SECONDS, iter(texts)
    while batch := _next_batch(waiting, deadline):
        request = json.dumps([pattern, most + 1 - len(result.lines), [text for _, text in batch]])
        try:
            found = json.loads(matcher.run(stdin=request.encode()))
        except ProgramFailed as error:
            raise OpairError(
                f"The pattern is no valid regular expression: {error.said}.\n"
                "Put a backslash before each of ( [ { * + ? that is meant literally."
            ) from None
        except TimedOut:
            raise OpairError("The pattern takes too long to match.\nUse a simpler one.") from None
        result.lines += [(batch[index][0], number, line) for index, number, line in found]
        if len(result.lines) > most or time.monotonic() > deadline:
            return Matches(result.lines[:most], is_complete=False)
    return result


def _next_batch(texts: Iterator[tuple[str, str]], deadline: float) -> list[tuple[str, str]]:
    batch, size = [], 0
    for label, text in texts:
        batch.append((label, text))
        if (size := size + len(text)) > _BATCH_CHARACTERS or time.monotonic() > deadline:
            break
    return batch
