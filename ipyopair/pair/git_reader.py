"""Git for a model: the rules for reading files hold for their history too."""

import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ipyopair.commands.call import Call
from ipyopair.core import limits
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Text
from ipyopair.pair.file_views import page_of
from ipyopair.pair.files import may_read, reading
from ipyopair.pair.review.changes import describe, diff_text
from ipyopair.project.git_arguments import model_arguments
from ipyopair.project.patch import FilePatch
from ipyopair.project.programs import ProgramFailed
from ipyopair.project.repository import Repository, explained
from ipyopair.project.root import Location, Project

_COMMITS = 20
_FILE_AT_REVISION = re.compile(r"(?P<revision>:[0-3]|[^:{]*(?:\{[^{}]*\}[^:{]*)*):(?P<path>.+)")


class GitReader:
    """One call of a git tool."""

    def __init__(self, project: Project, call: Call) -> None:
        self._project, self._call = project, call
        self._repository = Repository(project, project.root, call.cancel, GIT_NO_LAZY_FETCH="1")
        self._repository.require()
        call.authorise(reading(project.locate(project.root), "Read the git repository in"))

    def status(self) -> Text:
        try:
            with self._repository.git.stream("status", "--porcelain", "--branch") as output:
                text = output.read(limits.DIFF_BYTES).decode("utf-8", "replace").rstrip()
        except ProgramFailed as error:
            raise explained("status", error) from None
        return Text(text if "\n" in text else f"{text}\nNothing is staged, changed or untracked.")

    def run(self, command: str, given: Sequence[str]) -> Text:
        arguments = model_arguments(command, given)
        words = arguments.words
        if (
            command == "show"
            and len(words) == 1
            and (file := _FILE_AT_REVISION.fullmatch(words[0]))
        ):
            return self._file_at(file["revision"], file["path"])
        revisions = [word for word in words if self._names_commits(word)]
        paths = [self._existing(word) for word in words if word not in revisions] + arguments.paths
        names = [self._from_root(path) for path in paths]
        approved = self._project.locate_all(names)
        self._call.authorise(*(reading(at, "Read the changes to") for at in approved))

        count = [f"--max-count={_COMMITS}"] if command == "log" else []
        # "./" keeps a name that starts with a colon from being read as a pathspec's magic.
        everything = [*count, *arguments.options, *revisions, "--", *(f"./{n}" for n in names)]
        items = self._readable(self._repository.patches(command, everything), approved)
        diffs = describe(items, self._repository.sides)
        return diff_text(diffs) if diffs else Text("No commits." if count else "No differences.")

    def _file_at(self, revision: str, path: str) -> Text:
        if not (re.fullmatch("(?::[0-3])?", revision) or self._names_commits(revision)):
            raise OpairError(f"{revision} is not a commit.\nFind one with git_log.")
        name = self._from_root(path)
        self._call.authorise(reading(self._project.locate_all([name])[0], "Read a version of"))
        if (data := self._repository.blob(f"{revision}:./{name}", name)) is None:
            raise OpairError(f"There is no file {name} in {revision or 'the index'}.")
        data = self._repository.behind_pointer(data, name)
        return page_of(io.BytesIO(data), name, len(data), limits.DIFF_BYTES)

    def _names_commits(self, word: str) -> bool:
        """Blobs and trees do not count: by its id, a file could be read with no name to check."""
        return self._repository.kinds_of(word) == {"commit"}

    def _existing(self, word: str) -> str:
        if "*" not in word and not os.path.lexists(self._project.root / self._from_root(word)):
            raise OpairError(
                f"{word} is neither a commit nor a file of the project.\n"
                'Give each argument as a list item of its own, and deleted files after "--".'
            )
        return word

    def _from_root(self, path: str) -> str:
        """The name that git knows. Links are not followed, since git does not follow them."""
        root = self._project.root
        absolute = Path(os.path.normpath(root / path))
        if not absolute.is_relative_to(root) or re.search("[\0\r\n]", path):
            raise OpairError(f"{path!r} is not in the repository.\nUse read_file for other files.")
        return absolute.relative_to(root).as_posix()

    def _readable(
        self, items: list[FilePatch | str], approved: Sequence[Location]
    ) -> list[FilePatch | str]:
        """The items, with a line in place of each patch that needs an approval that it lacks."""
        patches = [item for item in items if isinstance(item, FilePatch)]
        names = list({name for patch in patches for name in (patch.old_name, patch.name)})
        located = zip(names, self._project.locate_all(names), strict=True)
        closed = {name: at for name, at in located if not may_read(self._call, at, approved)}

        def shown(item: FilePatch | str) -> FilePatch | str:
            if isinstance(item, str) or not (names := {item.old_name, item.name} & closed.keys()):
                return item
            name = min(names)
            return f'[{name} is left out: it is {closed[name].place}. Name it after "--" to ask]'

        return list(map(shown, items))
