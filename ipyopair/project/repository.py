"""Patches from git, and the whole files on their two sides."""

import hashlib
import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ipyopair.core import limits
from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import OpairError
from ipyopair.project.git import git_in
from ipyopair.project.patch import FilePatch, parse_patches
from ipyopair.project.programs import Program, ProgramFailed
from ipyopair.project.root import Project

Sides = tuple[bytes | None, bytes | None]  # None on the side where the file does not exist

_PARSABLE = (
    *("--no-ext-diff", "--no-textconv", "--no-color", "--full-index"),
    *("--src-prefix=a/", "--dst-prefix=b/"),
)
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\r?\noid sha256:([0-9a-f]{64})")


class Unavailable(OpairError):
    """One side of a change cannot be had, which need not stop the others from being shown."""


class Repository:
    """Git as it runs in `folder`, which is in the project."""

    def __init__(self, project: Project, folder: Path, cancel: Cancel, **environment: str) -> None:
        self.project = project
        self.git = git_in(folder, cancel, **environment)

    def require(self) -> None:
        if not self.project.is_git:
            raise OpairError(
                f"{self.project.root} is not a git repository.\n"
                "Change to a folder that is in one, or run `git init` there."
            )

    def patches(self, command: str, arguments: Sequence[str]) -> list[FilePatch | str]:
        """The output of `git diff`, `git show` or `git log`."""
        merges = ["--diff-merges=first-parent"] if command == "show" else []
        # Git then calls a file past the limit binary, and so does not load it.
        threshold = ("-c", f"core.bigFileThreshold={limits.NOTEBOOK_BYTES}")
        try:
            with self.git.stream(
                *threshold, command, *_PARSABLE, *merges, *arguments, ok=(0, 1)
            ) as output:
                return parse_patches(output)
        except ProgramFailed as error:
            raise explained(command, error) from None

    def kinds_of(self, revision: str) -> set[str]:
        """What a revision or a range names: "commit", "tree" or "blob". Empty if it is none."""
        try:
            ids = self.git.run("rev-parse", "--revs-only", revision, "--").split()
            asked = b"".join(found.lstrip(b"^") + b"^{}\n" for found in ids)
            kinds = self.git.run("cat-file", "--batch-check=%(objecttype)", stdin=asked)
        except ProgramFailed:
            return set()
        return set(kinds.decode().split())

    def sides(self, patch: FilePatch) -> Sides:
        """Both versions of a file as git compared them, so after any clean filter."""
        old = None if patch.status == "added" else self._content(patch.old_id, patch.old_name)
        new = None if patch.status == "deleted" else self._content(patch.new_id, patch.name)
        return old, new

    def blob(self, revision: str, name: str) -> bytes | None:
        """A stored file by its id or as REVISION:PATH; None if git holds no such file."""
        with suppress(ProgramFailed):  # outside a repository
            return _read_blob(self.git, revision, name)
        return None

    def behind_pointer(self, data: bytes, name: str) -> bytes:
        """The data itself, or if it is a Git LFS pointer, the file that it stands for."""
        if not (pointer := _LFS_POINTER.match(data)):
            return data
        oid = pointer[1].decode()
        with suppress(OSError, ProgramFailed):
            store = self.git.folder / os.fsdecode(
                self.git.run("rev-parse", "--git-common-dir")[:-1]
            )
            return _read_file(store / "lfs" / "objects" / oid[:2] / oid[2:4] / oid, name)
        raise Unavailable(f"{name} is in Git LFS and has not been fetched. Run `git lfs fetch`.")

    def _content(self, blob_id: str, name: str) -> bytes:
        data = self.blob(blob_id, name) if blob_id.strip("0") else None
        if data is None:
            data = self._from_work_tree(blob_id, name)
        return self.behind_pointer(data, name)

    def _from_work_tree(self, blob_id: str, name: str) -> bytes:
        # `--relative` and `--no-index` print names that do not start at the root.
        for folder in (self.project.root, self.git.folder, Path(self.project.root.anchor)):
            with suppress(OSError, ProgramFailed):
                if (path := folder / name).is_file():
                    if _has_id(data := _read_file(path, name), blob_id):
                        return data
                    if _has_id(data := self._cleaned(path), blob_id) or not blob_id.strip("0"):
                        return data
        raise Unavailable(f"{name} changed while it was being read. Try again.")

    def _cleaned(self, path: Path) -> bytes:
        """The file as `git add` would store it. The blob goes to a store that is thrown away."""
        with tempfile.TemporaryDirectory() as store:
            git = git_in(self.git.folder, self.git.cancel, GIT_OBJECT_DIRECTORY=store)
            quick = ("-c", "core.looseCompression=0", "-c", "core.safecrlf=false")
            blob_id = git.run(*quick, "hash-object", "-w", "--", str(path)).decode().strip()
            return _read_blob(git, blob_id, path.name) or b""


def explained(command: str, error: ProgramFailed) -> OpairError:
    step = "Check the revisions, paths and options."
    if "dubious ownership" in error.said:
        step = "If you trust the folder, add it to git's safe.directory setting."
    elif "filter" in error.said:
        step = "Check that the filter's program, such as nbstripout or git-lfs, is installed."
    said = "these arguments do not go together" if error.said.startswith("usage: ") else error.said
    return OpairError(f"git {command} failed: {said}\n{step}")


def _read_blob(git: Program, revision: str, name: str) -> bytes | None:
    with git.stream("cat-file", "--batch", stdin=os.fsencode(revision) + b"\n") as output:
        if not (found := re.fullmatch(rb"\w+ blob (\d+)\n", output.readline())):
            return None
        _check_size(size := int(found[1]), name)
        return output.read(size)


def _read_file(path: Path, name: str) -> bytes:
    _check_size(path.stat().st_size, name)
    return path.read_bytes()


def _check_size(size: int, name: str) -> None:
    if size > limits.NOTEBOOK_BYTES:
        raise OpairError(
            f"{name} is larger than the limit of {limits.NOTEBOOK_BYTES // 1_000_000} MB.\n"
            "Clear its outputs, or name the other paths after `--`."
        )


def _has_id(data: bytes, blob_id: str) -> bool:
    digest = hashlib.new("sha256" if len(blob_id) == 64 else "sha1", usedforsecurity=False)
    digest.update(b"blob %d\0" % len(data))
    digest.update(data)
    return digest.hexdigest() == blob_id
