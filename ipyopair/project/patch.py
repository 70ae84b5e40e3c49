"""Reading the patches that git and gh print."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from ipyopair.core import limits
from ipyopair.project.textdiff import Hunk, Line, split_lines

_HUNK = re.compile(r"(@@+) -(\d{1,12})(,0\b)?.*? \+(\d{1,12})(,0\b)?")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_BYTES_KEPT = 10 * limits.DIFF_BYTES  # of all files together
_LINK = "120000"  # git's mode for a symbolic link
_STARTS = (b"diff --git ", b"diff --cc ", b"diff --combined ")
_HEADER = re.compile(
    rb"(?:old|new|deleted|copy|rename|(?:dis)?similarity|index|mode|---|\+\+\+|Binary files) "
)


@dataclass
class FilePatch:
    """The change to one file. A side's id is that of its blob, perhaps abbreviated.

    `size` is the bytes of its hunks; where they were too many to keep, `is_whole` is false.
    """

    old_name: str
    name: str
    status: str = "modified"  # or "added", "deleted", "renamed", "copied"
    old_id: str = ""
    new_id: str = ""
    old_mode: str = ""
    mode: str = ""
    is_binary: bool = False
    hunks: list[Hunk] = field(default_factory=list)
    size: int = 0
    is_whole: bool = True

    @property
    def is_notebook(self) -> bool:
        names = (self.old_name.lower(), self.name.lower())
        return self.mode != _LINK and any(name.endswith(".ipynb") for name in names)


def parse_patches(stream: IO[bytes], *, notebook_hunks: bool = False) -> list[FilePatch | str]:
    """The files' patches, and the text between them, such as commit messages.

    Hunks end where their lines do, whatever their headers claim, so that no text can make the
    lines of one file pass for those of another.
    """
    items: list[FilePatch | str] = []
    lines, room = _Lines(stream), _BYTES_KEPT
    while lines.next and room > -_BYTES_KEPT:
        if not lines.next.startswith(_STARTS):
            text = b"".join(lines.take_text())
            items.append(text.decode("utf-8", "replace"))
            room -= len(text)
            continue
        patch = _header(lines)
        if notebook_hunks:
            allowed = room
        else:
            allowed = 0 if patch.is_notebook else min(room, limits.DIFF_BYTES)
        _read_hunks(lines, patch, allowed)
        room -= patch.size if patch.is_whole else 0
        items.append(patch)
    return items


class _Lines:
    """Lines with one in view. Of a line past every limit, only the start is held in memory."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.next = b""
        self.take()

    def take(self) -> bytes:
        taken = self.next
        self.next = rest = self._stream.readline(_BYTES_KEPT + 1)
        while rest and not rest.endswith(b"\n"):
            rest = self._stream.readline(_BYTES_KEPT)
        return taken

    def take_text(self) -> Iterator[bytes]:
        size = 0
        while self.next and not self.next.startswith(_STARTS) and size < _BYTES_KEPT:
            size += len(self.next)
            yield self.take()


def _text(line: bytes) -> str:
    return line.decode("utf-8", "replace").removesuffix("\n")


def _header(lines: _Lines) -> FilePatch:
    _, kind, names = _text(lines.take()).split(" ", 2)
    old_name, name = _both_names(names) if kind == "--git" else [_unquote(names)] * 2
    patch = FilePatch(old_name, name)
    while _HEADER.match(lines.next):
        _read_header_line(patch, _text(lines.take()))
    return patch


def _both_names(names: str) -> list[str]:
    """Names may hold spaces. Unless they are equal, later lines of the header name them again."""
    middle = len(names) // 2
    old, new = names[:middle], names[middle + 1 :]
    if old[3:] != new[3:] and (pair := re.fullmatch(rf'({_QUOTED}|.*?) ("?[ab]/.*)', names)):
        old, new = pair.groups()
    return [_unquote(old)[2:], _unquote(new)[2:]]


def _read_header_line(patch: FilePatch, line: str) -> None:
    match line.split(" ", 2):
        case ["new" | "deleted" as word, "file", mode]:
            patch.status, patch.mode = "added" if word == "new" else word, mode[-6:]
        case ["old", "mode", mode]:
            patch.old_mode = mode
        case ["new", "mode", mode]:
            patch.mode = mode
        case ["rename" | "copy" as word, "from", name]:
            patch.status = "renamed" if word == "rename" else "copied"
            patch.old_name = _unquote(name)
        case ["rename" | "copy", "to", name]:
            patch.name = _unquote(name)
        case ["index", ids, *mode] if both := re.fullmatch(r"(\w+)[\w,]*\.\.(\w+)", ids):
            patch.old_id, patch.new_id = both.groups()
            patch.mode = "".join(mode) or patch.mode
        case ["Binary", *_]:
            patch.is_binary = True


def _unquote(name: str) -> str:
    """A name that git has put in C quotes, with its odd bytes in octal."""
    if not re.fullmatch(r'"(?:[^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*"', name):
        return name
    unescaped = codecs.decode(name[1:-1].encode(), "unicode_escape")
    return unescaped.encode("latin-1").decode("utf-8", "replace")


def _read_hunks(lines: _Lines, patch: FilePatch, allowed: int) -> None:
    """Of a merge's combined diff, the change against the first parent is kept."""
    old = new = columns = 1
    while lines.next.startswith((b"@@", b" ", b"+", b"-", b"\\")):
        raw = lines.take()
        patch.size += len(raw)
        if patch.size > allowed:
            continue
        if header := _HUNK.match(line := _text(raw)):
            columns = len(header[1]) - 1
            old, new = int(header[2]) + bool(header[3]), int(header[4]) + bool(header[5])
            patch.hunks.append([])
        elif patch.hunks and line[0] in " +-" and (line[0] == "-" or "-" not in line[:columns]):
            patch.hunks[-1].append(Line(line[0], old, new, line[columns:]))
            old, new = old + (line[0] != "+"), new + (line[0] != "-")
    patch.is_whole = patch.size <= max(allowed, 0)
    patch.hunks = [hunk for hunk in patch.hunks if hunk and patch.is_whole]


def apply_hunks(data: bytes, hunks: list[Hunk], *, reverse: bool = False) -> bytes | None:
    """The other side of a patch, with each line ended; None if the hunks do not fit the data."""
    lines = split_lines(data.decode("utf-8", "replace"))
    not_here, not_there = ("-", "+") if reverse else ("+", "-")
    result: list[str] = []
    position = 0
    for hunk in hunks:
        start = (hunk[0].new if reverse else hunk[0].old) - 1
        expected = [line.text for line in hunk if line.sign != not_here]
        if start < position or lines[start : start + len(expected)] != expected:
            return None
        result += lines[position:start] + [line.text for line in hunk if line.sign != not_there]
        position = start + len(expected)
    return "".join(line + "\n" for line in result + lines[position:]).encode()
