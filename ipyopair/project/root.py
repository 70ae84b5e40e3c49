"""The project's folder, and where a path stands in relation to it."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from ipyopair.core.errors import OpairError
from ipyopair.core.permission import Place
lazy from ipyopair.project.git import ignored_among


@dataclass(frozen=True, slots=True)
class Location:
    """A resolved path. `name` is for people; `scope` is what allowing its reading would cover."""

    path: Path
    name: str
    place: Place
    scope: str = ""


@dataclass(frozen=True)
class Project:
    """The git work tree that holds a folder, else that folder."""

    root: Path
    is_git: bool

    @classmethod
    def find(cls, folder: Path) -> Project:
        folder = Path(os.path.realpath(folder))
        for candidate in (folder, *folder.parents):
            marker = candidate / ".git"
            if os.path.isfile(marker) or os.path.exists(marker / "HEAD"):
                return cls(candidate, True)
        return cls(folder, False)

    def locate(self, path: str | Path) -> Location:
        """A relative path starts at the root, or at the kernel's folder if it only exists there."""
        try:
            return self.locate_all([self._absolute(os.fspath(path))])[0]
        except ValueError:  # a null byte or a lone surrogate
            raise OpairError(f"{path!r} is not a valid path.") from None

    def places(self, paths: Iterable[Path]) -> dict[Path, Place]:
        """The place of each path, with one call to git for all of them."""
        listed = list(paths)
        return {path: at.place for path, at in zip(listed, self.locate_all(listed), strict=True)}

    def locate_all(self, paths: Iterable[str | Path]) -> list[Location]:
        """The locations of paths that are absolute or start at the root."""
        found = [self._by_name(self.root / path) for path in paths]
        open_ones = [at for at in found if at.place is Place.ORDINARY and at.path != self.root]
        folders = {folder for at in open_ones for folder in _folders_above(at.name)}
        ignored = self._ignored({n for at in open_ones for n in (at.name, at.scope)} | folders)
        return [
            _as_ignored(at, ignored) if at.place is Place.ORDINARY and at.name in ignored else at
            for at in found
        ]

    def name_of(self, path: Path) -> str:
        if not _is_within(path, self.root):
            return str(path)
        return "/".join(path.parts[len(self.root.parts) :]) or "."

    def _absolute(self, path: str) -> Path:
        path = os.path.expanduser(path)
        from_root, from_here = self.root / path, Path(path).absolute()
        if not Path.cwd().is_relative_to(self.root):
            return from_root
        only_here = os.path.lexists(from_here) and not os.path.lexists(from_root)
        return from_here if only_here or Path(path).parts[:1] == ("..",) else from_root

    def _by_name(self, given: Path) -> Location:
        """The location as far as names tell: those that were given, and those behind links."""
        path = Path(os.path.realpath(given))
        spellings = {path, Path(os.path.normpath(given))}
        name = self.name_of(path)
        if any(map(self._is_in_git, spellings)):
            place = Place.GIT
        elif not _is_within(path, self.root):
            place = Place.OUTSIDE
        elif any(map(self._is_dotfile, spellings)):
            place = Place.DOTFILE
        else:
            place = Place.BROAD if self._is_broad else Place.ORDINARY
        return Location(path, name, place, name.rstrip("/") + "/" if os.path.isdir(path) else name)

    def _is_in_git(self, path: Path) -> bool:
        # macOS and Windows also open the folder as ".GIT", ".git.", ".git::$X" and "GIT~1".
        names = (part.casefold().partition(":")[0].rstrip(". ") for part in path.parts)
        plain = (name.encode("ascii", "ignore") for name in names)
        return _is_within(path, self._git_folder) or not {b".git", b"git~1"}.isdisjoint(plain)

    def _is_dotfile(self, path: Path) -> bool:
        below = path.parts[len(self.root.parts) :]
        return any(part.startswith(".") for part in below) and _is_within(path, self.root)

    @cached_property
    def _git_folder(self) -> Path:
        """Where `.git` leads: it may be a link, or a file that names the real folder."""
        marker = self.root / ".git"
        with suppress(OSError):
            marker = self.root / os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()
        return Path(os.path.realpath(marker))

    @cached_property
    def _is_broad(self) -> bool:
        return Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(self.root)

    def _ignored(self, names: Collection[str]) -> Collection[str]:
        try:
            return ignored_among(self.root, names) if self.is_git and names else ()
        except OpairError:  # git is missing or refuses: any of them may be ignored
            return names if (self.root / ".gitignore").exists() else ()


def _is_within(path: Path, folder: Path) -> bool:
    """`is_relative_to`, which is slow enough to double the time of a listing."""
    start, whole = (os.path.normcase(os.path.join(each, "")) for each in (folder, path))
    return whole.startswith(start)


def _folders_above(name: str) -> list[str]:
    return list(accumulate(f"{part}/" for part in name.split("/")[:-1]))


def _as_ignored(at: Location, ignored: Collection[str]) -> Location:
    """The location with the topmost ignored folder above it as its scope."""
    scope = next((folder for folder in _folders_above(at.name) if folder in ignored), at.scope)
    return Location(at.path, at.name, Place.IGNORED, scope)
