"""The one way to read and to write the user's files: the rules, the approval and the record."""

import os
from collections.abc import Iterable
from pathlib import Path

from ipyopair.commands.call import Call, Change, Input
from ipyopair.core import limits
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Text
from ipyopair.core.permission import Access, Effect, Place
from ipyopair.core.signal import Signal
from ipyopair.notebook.read import is_notebook
from ipyopair.project import disk
from ipyopair.project.root import Location
lazy from ipyopair.pair.file_views import file_page
lazy from ipyopair.pair.pair import Pair

TEXT_FILE_BYTES = 10_000_000  # the largest that is rewritten, notebooks aside

_Digests = dict[Path, bytes | None]


def reading(at: Location, verb: str = "Read") -> Effect:
    return Effect(Access.READ, f"{verb} {at.name}", at.place, at.scope)


def may_read(call: Call, at: Location, approved: Iterable[Location] = ()) -> bool:
    """Whether a file that a tool comes across may be read with no question of its own.

    An `approved` folder covers what it holds, except for its dotfiles and links that lead away.
    """
    for folder in approved:
        if at.place is folder.place and at.path.is_relative_to(folder.path):
            below = at.path.parts[len(folder.path.parts) :]
            if not any(part.startswith(".") for part in below):
                return True
    return call.may(reading(at))


class Files:
    """Remembers what the model has read, so that it cannot overwrite what it has not seen."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._seen: _Digests = {}
        self.created: Signal[[Call, Location]] = Signal()
        self.written: Signal[[Path]] = Signal()
        pair.session_ended.connect(self._forget)

    def authorise_read(self, call: Call, path: str) -> Location:
        """Locate a file, ask where the rules say so, and note it as an input of the turn."""
        at = self._pair.project.locate(path)
        call.authorise(reading(at))
        call.ledger.inputs.add(Input("file", str(at.path)))
        return at

    def read_text(
        self, call: Call, path: str, limit: int, start: int = 1, count: int | None = None
    ) -> Text:
        """About `limit` characters of a file, from line `start` (in a notebook: cell `start`)."""
        at = self.authorise_read(call, path)
        if not call.ledger.is_preview and disk.size_of(at) <= _size_limit(at):
            self._seen_in(call)[at.path] = disk.digest_on_disk(at)
        return file_page(at, limit, start, count)

    def read_bytes(self, call: Call, path: str) -> tuple[Location, bytes]:
        """A whole file, for the model to see."""
        at = self.authorise_read(call, path)
        data = disk.read_whole(at)
        self._seen_in(call)[at.path] = disk.digest(data)
        return at, data

    def before_edit(self, call: Call, at: Location) -> bytes:
        """What a file holds, if it may be written and is as the model last saw it, if ever."""
        self._check_target(call, at)
        data = disk.read_whole(at, _size_limit(at))
        if (seen := self._seen_in(call).get(at.path)) and seen != disk.digest(data):
            raise _changed(at)
        return data

    def before_write(self, call: Call, at: Location) -> bytes | None:
        """As `before_edit`, but None where the write would create the file."""
        if os.path.lexists(at.path):
            if not self._seen_in(call).get(at.path):  # it may hold the user's work by now
                call.grants.discard((Access.WRITE, at.name))
            return self.before_edit(call, at)
        self._check_target(call, at)
        if self._seen_in(call).pop(at.path, None):
            raise OpairError(
                f"{at.name} was deleted since it was read, so nothing was written.\n"
                "Write it again only if the user still wants it."
            )
        return None

    def write(
        self, call: Call, location: Location, new: bytes, old: bytes | None, effect: Effect
    ) -> None:
        """Replace `old`, which `before_write` gave, once the user has approved the effect."""
        call.authorise(effect)
        self._check_target(call, location)
        if disk.digest_on_disk(location) != disk.digest(old):
            raise _changed(location)

        seen = self._seen_in(call)
        replacement = disk.Replacement(location, old, lambda: self._wrote(seen, location, old))
        replacement.apply(new)
        self._wrote(seen, location, new)
        done = "Created" if old is None else "Edited"
        description = f"{done} {location.name}{_tally(effect.preview)}"
        call.ledger.changes.append(Change(description, replacement))
        if old is None:
            self.created.send(call, location)

    def _check_target(self, call: Call, at: Location) -> None:
        if at.place is Place.GIT:
            call.authorise(Effect(Access.WRITE, f"Writing {at.name}", at.place))
        if _is_same_file(at.path, self._pair.open_notebook):
            raise OpairError(
                f"{at.name} is the open notebook, which is never written on disk.\n"
                "Use the cell tools with no path, or give the user the code to paste."
            )
        if os.path.isfile(at.path) and not at.path.stat().st_mode & 0o222:
            raise OpairError(f"{at.name} is read-only.\nAsk the user to make it writable.")

    def _wrote(self, seen: _Digests, at: Location, data: bytes | None) -> None:
        seen[at.path] = disk.digest(data)
        self.written.send(at.path)

    def _seen_in(self, call: Call) -> _Digests:
        return self._seen if call.files_seen is None else call.files_seen

    def _forget(self) -> None:
        self._seen.clear()


def _size_limit(at: Location) -> int:
    return limits.NOTEBOOK_BYTES if is_notebook(at.name) else TEXT_FILE_BYTES


def _changed(at: Location) -> OpairError:
    return OpairError(
        f"{at.name} has changed since it was read, so nothing was written.\n"
        "Read it again, and make the change to what it holds now."
    )


def _is_same_file(path: Path, other: Path | None) -> bool:
    try:
        return other is not None and os.path.samefile(path, other)
    except OSError:
        return path == other


def _tally(diff: str) -> str:
    signs = [line[:1] for line in diff.partition("@@")[2].split("\n")[1:]]
    return f" (+{signs.count('+')} -{signs.count('-')})" if signs else ""
