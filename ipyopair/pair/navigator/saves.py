"""What the user has changed in the project's files since the navigator last looked."""

import os
import threading
from collections.abc import Collection, Iterable
from pathlib import Path

from ipyopair.commands.results import WITHHELD
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Text
from ipyopair.core.permission import Place
from ipyopair.core.secrets import redact
from ipyopair.core.text import fenced, head_and_tail
from ipyopair.notebook.outputs import without_base64
from ipyopair.notebook.read import is_notebook, parse_notebook
from ipyopair.project import disk
from ipyopair.project.content import editable_text, is_data
from ipyopair.project.root import Location, Project
from ipyopair.project.textdiff import unified_diff

_LARGEST_TEXT = 300_000  # bytes
_LARGEST_NOTEBOOK = 20_000_000
_READ_AT_START = 50_000_000
_SHOWN = 6000  # characters of one file's changes
_WRITTEN_BY_HAND = (".yaml", ".yml", ".json", ".txt")


def is_watched(name: str) -> bool:
    return not is_data(name) or name.lower().endswith(_WRITTEN_BY_HAND)


class Saves:
    """Keeps the source of each file: a text, or the cells of a notebook without their outputs."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._sources: dict[Path, list[str]] = {}
        self._lock = threading.Lock()

    def remember(self, paths: Iterable[Path], stop: threading.Event | None = None) -> None:
        """Take these files as they are now to be no news; the latest first, if there are many."""
        room = _READ_AT_START
        for _, size, path in sorted(map(_age_and_size, paths), reverse=True):
            if (stop and stop.is_set()) or room < 0:
                return
            room -= min(size, _LARGEST_NOTEBOOK)
            self._swap(Location(path, path.name, Place.ORDINARY))

    def news(self, path: Path, already_seen: Collection[str]) -> Text | None:
        """What has changed in a file's source, but for the cells that were already seen."""
        at = self._project.locate(path)
        if at.place is not Place.ORDINARY:
            return None
        old, new = self._swap(at)
        if new is None or new == old:
            return None
        if is_notebook(at.name):
            known = {*(old or ()), *already_seen}
            cells = [(n, source) for n, source in enumerate(new, 1) if source not in known]
            body = "\n\n".join(f"# cell {n}\n{redact(source)}" for n, source in cells if source)
        else:
            body = unified_diff(redact("".join(old or ())), redact(new[0]))
        if not body.strip():
            return None
        head = f"The user saved {at.name}. What is new in it:"
        shown = fenced(head_and_tail(without_base64(body), _SHOWN))
        return Text(f"{head}\n{shown}", f"{head} {WITHHELD}" if is_data(at.name) else None)

    def _swap(self, at: Location) -> tuple[list[str] | None, list[str] | None]:
        with self._lock:
            old = self._sources.get(at.path)
            try:
                self._sources[at.path] = new = _source(at)
            except OpairError:  # too large, not text, or half written
                return old, None
            return old, new


def _source(at: Location) -> list[str]:
    if is_notebook(at.name):
        notebook = parse_notebook(disk.read_whole(at, _LARGEST_NOTEBOOK), at.name)
        return [cell.source.strip() for cell in notebook.cells]
    return [editable_text(disk.read_whole(at, _LARGEST_TEXT), at.name)]


def _age_and_size(path: Path) -> tuple[float, int, Path]:
    try:
        status = os.stat(path)
    except OSError:
        return 0, 0, path
    return status.st_mtime, status.st_size, path
