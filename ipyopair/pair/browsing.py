"""Listing and searching the files that the rules let a model see."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ipyopair.commands.call import Call
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Text
from ipyopair.core.permission import Place
from ipyopair.core.secrets import redact
from ipyopair.core.text import plural
from ipyopair.notebook.outputs import learn_from, without_base64
from ipyopair.notebook.read import is_notebook, read_notebook
from ipyopair.pair.files import TEXT_FILE_BYTES, may_read, reading
from ipyopair.project import disk
from ipyopair.project.content import is_binary, is_data, with_line_feeds
from ipyopair.project.root import Location, Project
from ipyopair.project.search import MOST_ENTRIES, Walk, matches_glob, search, walk

_MOST_LISTED = 500
_MOST_MATCHES = 200


def list_files(project: Project, call: Call, path: str, glob: str, *, ignored: bool) -> Text:
    start = project.locate(path)
    if ignored and start.place is Place.ORDINARY:
        start = replace(start, place=Place.IGNORED)
    found = _walk(project, call, start, glob, "List the files in")
    listed = sorted(found.files[:_MOST_LISTED], key=lambda at: at.name)
    lines = [_with_size(at) for at in listed] or ["No files."]
    if (more := len(found.files) - len(listed)) > 0:
        lines.append(f"[{plural(more, 'more file')}; name a folder or a glob]")
    return Text("\n".join([*lines, *_left_out(found)]))


def search_files(
    project: Project, call: Call, pattern: str, path: str, glob: str, *, in_data: bool
) -> Text:
    """Texts are redacted before they are searched: a match would give a secret away bit by bit."""
    found = _walk(project, call, project.locate(path), glob, "Search")
    files = [at for at in found.files if in_data or not is_data(at.name)]
    unread: list[str] = []
    matches = search(pattern, _texts(files, unread, call), _MOST_MATCHES, call.cancel)

    notes = _left_out(found)
    if len(files) < len(found.files):
        notes.append("[Data files were not searched: the user shares no data values]")
    if unread:
        notes.append(f"[Too large or unreadable, so not searched: {', '.join(unread[:10])}]")
    if not matches.is_complete:
        notes.append("[The search stopped here; narrow the pattern, the path or the glob]")
    lines = [f"{label}:{number}: {line}" for label, number, line in matches.lines]
    full = "\n".join([*(lines or ["No matches."]), *notes])
    if not (data := {at.name for at in files if is_data(at.name)}):
        return Text(full)
    safe = [line for line, match in zip(lines, matches.lines, strict=True) if match[0] not in data]
    return Text(full, "\n".join([*safe, "[Any matches in data files are withheld]"]))


def _walk(project: Project, call: Call, start: Location, glob: str, verb: str) -> Walk:
    call.authorise(reading(start, verb))
    if not os.path.exists(start.path):
        raise OpairError(f"There is no file or folder {start.name}.\nCheck the path.")
    if not os.path.isdir(start.path):
        return Walk([start])

    def is_open(at: Location) -> bool:
        call.cancel.check()
        return may_read(call, at, [start])

    found = walk(project, start, is_open)
    found.files = [at for at in found.files if matches_glob(at.name, glob)]
    return found


def _left_out(found: Walk) -> list[str]:
    """Of what needs approval, only ignored folders are named: `data/` is worth asking for."""
    notes = (
        [] if found.is_complete else [f"[Stopped after {MOST_ENTRIES:,} entries; name a folder]"]
    )
    if found.closed:
        scopes = {at.scope for at in found.closed if at.place is Place.IGNORED}
        folders = sorted(s for s in scopes if s.endswith("/") and not s.endswith("__pycache__/"))
        among = f", among them {', '.join(folders[:10])}" if folders else ""
        notes.append(
            f"[Left out as dotfiles, ignored by git or outside the project: {len(found.closed):,}"
            f"{among}. To ask the user, name one as the path, or list with ignored=true]"
        )
    return notes


def _with_size(at: Location) -> str:
    if is_notebook(at.name):  # its size is that of its outputs, and changes with each run
        return at.name
    with suppress(OSError):
        return f"{at.name} ({plural(at.path.stat().st_size, 'byte')})"
    return f"{at.name} (unreadable)"


def _texts(files: Sequence[Location], unread: list[str], call: Call) -> Iterator[tuple[str, str]]:
    """Each file's text under a label; of a notebook, the source of each cell."""
    for at in files:
        call.cancel.check()
        try:
            if is_notebook(at.name):
                learn_from(cells := read_notebook(at.path).cells)
                for number, cell in enumerate(cells, 1):
                    yield f"{at.name}:cell {number}", redact(without_base64(cell.source))
                continue
            with disk.opened(at) as file:
                is_text = not is_binary(file.read(8000))
            data = disk.read_whole(at, TEXT_FILE_BYTES) if is_text else b""
        except OpairError:
            unread.append(at.name)
            continue
        yield at.name, redact(with_line_feeds(data.decode("utf-8-sig", "replace")))
