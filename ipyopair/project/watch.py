"""Watching the project's ordinary files. Dot folders and ignored ones are never entered."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event

lazy import watchfiles

from ipyopair.core.permission import Place
from ipyopair.project.root import Project

MOST_FOLDERS = 2000  # each takes one of the system's watches; those nearest the root win
_NEVER_SOURCE = frozenset({"__pycache__", "node_modules", "site-packages", "conda-meta"})
_WAKE_MILLISECONDS = 200


def watch_files(project: Project, wants: Callable[[str], bool], stop: Event) -> Iterator[set[Path]]:
    """First all files whose name it `wants`; then, until `stop`, those that may have changed."""
    since = 0.0
    while not stop.is_set():
        began, folders = time.time(), _folders(project, stop)
        changes = watchfiles.watch(
            *folders or [project.root],
            watch_filter=None,
            debounce=500,
            stop_event=stop,
            rust_timeout=_WAKE_MILLISECONDS,
            yield_on_timeout=True,
            raise_interrupt=False,
            recursive=False,
            ignore_permission_denied=True,
        )
        try:
            next(changes, None)  # from here on, no change is missed
        except FileNotFoundError:
            if project.root.is_dir():
                continue  # a folder went away meanwhile
            return
        yield _ordinary(project, _changed_files(folders, wants, since))
        for batch in filter(None, changes):
            paths = {Path(name) for _, name in batch}
            if files := _ordinary(project, (path for path in paths if wants(path.name))):
                yield {path for path in files if path.is_file()}
            added = (Path(name) for change, name in batch if change is watchfiles.Change.added)
            if _ordinary(project, (p for p in added if is_source_folder(p))):
                break
        since = began - 2  # some file systems round their times


def _folders(project: Project, stop: Event) -> list[Path]:
    found: list[Path] = []
    level = [project.root]
    while level and not stop.is_set():
        level = sorted(_ordinary(project, level))[: MOST_FOLDERS - len(found)]
        found += level
        inner = (Path(entry) for folder in level for entry in entries(folder) if entry.is_dir())
        level = list(filter(is_source_folder, inner))
    return found


def is_source_folder(path: Path) -> bool:
    if path.name.startswith(".") or path.name in _NEVER_SOURCE or os.path.islink(path):
        return False
    return os.path.isdir(path) and not os.path.exists(path / "pyvenv.cfg")


def _changed_files(
    folders: Iterable[Path], wants: Callable[[str], bool], since: float
) -> Iterator[Path]:
    for entry in (entry for folder in folders for entry in entries(folder)):
        with suppress(OSError):
            if wants(entry.name) and entry.is_file() and entry.stat().st_mtime >= since:
                yield Path(entry)


def entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as listing:
        yield from listing


def _ordinary(project: Project, paths: Iterable[Path]) -> set[Path]:
    return {path for path, place in project.places(paths).items() if place is Place.ORDINARY}
