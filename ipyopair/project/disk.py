"""Opening and replacing the project's files, with failures that people can act on."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path

from ipyopair.core import limits
from ipyopair.core.atomic import write_atomically
from ipyopair.core.errors import OpairError
from ipyopair.project.root import Location


@contextmanager
def opened(at: Location) -> Iterator[BufferedReader]:
    """A regular file, for reading. A pipe or a device is never opened: that may block or act."""
    try:
        mode = at.path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise OpairError(f"{at.name} is a folder.\nName a file in it.")
        if not stat.S_ISREG(mode):
            raise OpairError(f"{at.name} is a pipe, socket or device, not a file.")
        with at.path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise OpairError(f"There is no file {at.name}.\nCheck the path.") from None
    except OSError as error:
        raise OpairError(f"{at.name} cannot be read: {error.strerror}.") from None


def size_of(at: Location) -> int:
    with opened(at) as file:
        return file.seek(0, os.SEEK_END)


def read_whole(at: Location, limit: int = limits.NOTEBOOK_BYTES) -> bytes:
    if size_of(at) > limit:
        raise OpairError(
            f"{at.name} is larger than {limit // 1_000_000} MB, the limit for this kind of file.\n"
            "Make it smaller, or work on it with code."
        )
    with opened(at) as file:
        return file.read()


def digest(data: bytes | None) -> bytes | None:
    return None if data is None else hashlib.sha256(data).digest()


def digest_on_disk(at: Location) -> bytes | None:
    """The `digest` of the file as it is now; None if there is none."""
    if os.path.realpath(at.path) != str(at.path):
        return b"a link has taken its place"
    if not os.path.lexists(at.path):
        return None
    with opened(at) as file:
        return hashlib.file_digest(file, "sha256").digest()


@dataclass
class Replacement:
    """One write, and the way to take it back. `old` is None where the write creates the file."""

    at: Location
    old: bytes | None
    on_restored: Callable[[], None]
    _written: bytes | None = None
    _new_folders: list[Path] = field(default_factory=list)

    def apply(self, new: bytes) -> None:
        self._new_folders = [above for above in self.at.path.parents if not os.path.lexists(above)]
        self._put(new)
        self._written = digest(new)

    def conflict(self) -> str:
        with suppress(OpairError):
            if digest_on_disk(self.at) in (self._written, digest(self.old)):
                return ""
        return f"{self.at.name} has changed since it was written"

    def restore(self) -> list[str]:
        if conflict := self.conflict():
            raise OpairError(conflict)
        self._put(self.old)
        self.on_restored()
        return []

    def _put(self, data: bytes | None) -> None:
        try:
            if data is None:
                self.at.path.unlink(missing_ok=True)
            else:
                self.at.path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self.at.path, data)
        except OSError as error:
            raise OpairError(f"{self.at.name} cannot be written: {error.strerror}.") from None
        finally:
            for folder in self._new_folders:
                with suppress(OSError):  # it stays unless it is empty
                    folder.rmdir()
