"""`/check` on saved notebooks."""

import os
from collections.abc import Iterator, Sequence
from glob import glob
from pathlib import Path

from ipyopair.core.cancel import Cancel
from ipyopair.core.cells import Finding, Report
from ipyopair.core.errors import OpairError
from ipyopair.core.permission import Place
from ipyopair.core.text import plural
from ipyopair.notebook.checks import check_cells, outline_of, unread_note
from ipyopair.notebook.read import is_notebook, read_notebook
from ipyopair.project.root import Project
from ipyopair.project.watch import entries, is_source_folder

_NO_JOIN = "Could not run the join check: it needs the live values of a kernel."


def check_files(project: Project, names: Sequence[str], cancel: Cancel) -> tuple[Report, list[str]]:
    """The report on these notebooks and folders, and why any of them could not be read."""
    findings: list[Finding] = []
    notes, failures, checked = list[str](), list[str](), 0
    for path in dict.fromkeys(path for name in names for path in _notebooks(project, name)):
        cancel.check()
        name = project.name_of(path)
        try:
            notebook = read_notebook(path)
        except OpairError as error:
            failures.append(str(error))
            continue
        if not notebook.language.startswith(("python", "ipython")):
            notes.append(f"{name} was skipped: its language is {notebook.language}, not Python.")
            continue
        findings += check_cells(notebook.cells, name, path.parent)
        notes += (f"{name}: {note}" for note in unread_note(outline_of(notebook.cells)))
        checked += 1
    summary = f"Checked {plural(checked, 'notebook')}." + ("" if findings else " No findings.")
    return Report(findings, summary, [*notes, _NO_JOIN] if checked else notes), failures


def _notebooks(project: Project, name: str) -> Iterator[Path]:
    """A name starts at the current folder, as in a shell, or else at the project's root."""
    name = os.path.expanduser(name)
    given = [name] if os.path.lexists(name) else sorted(glob(name, recursive=True))
    for path in [Path(os.path.realpath(each)) for each in given] or [project.locate(name).path]:
        yield from _below(project, path) if path.is_dir() else [path]


def _below(project: Project, top: Path) -> Iterator[Path]:
    """A folder's notebooks, without ignored ones, unless the folder itself is ignored."""
    all_count = project.locate(top).place is Place.IGNORED
    level = [top]
    while level:
        paths = [
            Path(entry.path)
            for folder in level
            for entry in entries(folder)
            if not entry.name.startswith(".")
            and (is_source_folder(Path(entry)) if entry.is_dir() else is_notebook(entry.name))
        ]
        places = project.places(sorted(paths))
        paths = [path for path, at in places.items() if all_count or at is not Place.IGNORED]
        level = [path for path in paths if path.is_dir()]
        yield from (path for path in paths if not path.is_dir())
