"""Transcripts: append-only JSON Lines, one file and one writer for each session.

A session is named by its start time until its first message gives it a title. Only sessions with
a title hold a conversation, so only those are listed.
"""

import json
import os
import re
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.core.text import did_you_mean
from ipyopair.store.folders import FILE_MODE, StoreError, check_version, damaged, make_private

VERSION = 1
_SUFFIX = ".jsonl"
_UNTITLED = "_"
_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)


class Transcript:
    """The writer of one session. Records that the disk refuses wait for the next write."""

    def __init__(self, folder: Path, parent: str = "") -> None:
        self.id = os.urandom(8).hex()
        self.problem: OpairError | None = None
        self._folder = folder
        self._started = time.strftime("%Y-%m-%d-%H%M%S")
        self._title = ""
        self._path: Path | None = None
        self._lock = threading.Lock()
        header = {"type": "session", "version": VERSION, "id": self.id, "parent": parent}
        self._unwritten = bytearray(_line(header))

    @property
    def slug(self) -> str:
        """The name to resume it by, or "" while it is not listed."""
        name = self._path.stem if self._path else ""
        return "" if name.startswith(_UNTITLED) else name

    def entitle(self, text: str) -> None:
        """Name the session after these words, unless it has a title."""
        words = re.findall(r"[^\W_]+", text[:200].lower())
        self._title = self._title or "-".join(words[:5])[:40].strip("-") or "session"

    def append(self, record: Json) -> None:
        self.append_lines(_line(record | {"time": round(time.time(), 3)}))

    def append_lines(self, lines: bytes) -> None:
        with self._lock:
            self._unwritten += lines
            try:
                self._flush()
                self.problem = None
            except OSError as error:
                self.problem = StoreError(error)

    def _flush(self) -> None:
        if self._path is None or (self._title and self._path.name.startswith(_UNTITLED)):
            claimed = self._claim_name()
            if self._path and self._path.exists():
                os.replace(self._path, claimed)
            self._path = claimed
        try:
            descriptor = os.open(self._path, _APPEND)
        except FileNotFoundError:  # /reset in another kernel took the file: start a new one
            self._unwritten[:0] = _line({"type": "session", "version": VERSION, "id": self.id})
            self._path = self._claim_name()
            descriptor = os.open(self._path, _APPEND)
        try:
            while self._unwritten:
                del self._unwritten[: os.write(descriptor, self._unwritten)]
        finally:
            os.close(descriptor)

    def _claim_name(self) -> Path:
        make_private(self._folder)
        name = f"{self._started}-{self._title}" if self._title else _UNTITLED + self._started
        for attempt in count(1):
            path = self._folder / (name + (f"-{attempt}" if attempt > 1 else "") + _SUFFIX)
            try:
                os.close(os.open(path, _APPEND | os.O_CREAT | os.O_EXCL, FILE_MODE))
                break
            except FileExistsError:
                continue
        return path


def _line(record: Json) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def list_slugs(folder: Path) -> list[str]:
    """The sessions that hold a conversation, newest first."""
    try:
        names = os.listdir(folder)
    except FileNotFoundError, NotADirectoryError:
        return []
    except OSError as error:
        raise StoreError(error) from None
    slugs = [name[: -len(_SUFFIX)] for name in names if name.endswith(_SUFFIX)]
    return sorted((slug for slug in slugs if not slug.startswith(_UNTITLED)), reverse=True)


def delete_transcript(folder: Path, slug: str) -> None:
    with suppress(OSError):
        (folder / (slug + _SUFFIX)).unlink()


def read_transcript(folder: Path, slug: str) -> tuple[list[Json], bytes]:
    """A session's records after its header, parsed and as they are on disk.

    A last line that a kill left unfinished is passed over.
    """
    if slug not in (slugs := list_slugs(folder)):
        nearest = did_you_mean(slug, slugs[:200])
        raise OpairError(f"There is no session {slug}.{nearest}\n/resume lists the sessions.")
    path = folder / (slug + _SUFFIX)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise StoreError(error) from None
    header, _, body = data[: data.rfind(b"\n") + 1].partition(b"\n")
    if not header:
        return [], b""
    check_version(path, _parse(path, header, 1).get("version"), VERSION)
    return [_parse(path, line, n) for n, line in enumerate(body.splitlines(), 2)], body


def _parse(path: Path, line: bytes, number: int) -> Json:
    try:
        record = json.loads(line)
    except ValueError, RecursionError:
        record = None
    if not isinstance(record, dict):
        raise damaged(path, f" at line {number}")
    return record
