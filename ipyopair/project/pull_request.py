"""A GitHub pull request through gh. Nothing is checked out or fetched into the repository."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from functools import cached_property
from pathlib import PurePosixPath
from urllib.parse import quote

from ipyopair.core import limits
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.project.patch import FilePatch, apply_hunks, parse_patches
from ipyopair.project.programs import Program, ProgramFailed
from ipyopair.project.repository import Repository, Sides, Unavailable

_ENVIRONMENT = {
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_FORCE_TTY": "",
    "GH_DEBUG": "0",
    "CLICOLOR_FORCE": "0",
    "NO_COLOR": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
_SIGNED_OUT = 4  # gh's exit status
# Newer versions of gh ask for this where a diff holds escape sequences, which our screens disarm.
_VERBATIM = "--allow-escape-sequences"
_MOST_FILES = 3000  # GitHub lists no more
_STATUSES = {"added": "added", "removed": "deleted", "renamed": "renamed", "copied": "copied"}


class PullRequest:
    """`reference` is a number, a URL or a branch; `arguments` are those of `gh pr diff`."""

    def __init__(self, repository: Repository, reference: str, arguments: Sequence[str]) -> None:
        if reference.startswith("-"):
            raise OpairError("The pull request comes first.\nName its number, URL or branch.")
        for word in arguments:
            if re.fullmatch(r"-[wh].*|--(?:web|help)(?:=.*)?", word):
                raise OpairError(f"{word} prints no diff, so it is not passed on.\nLeave it out.")
        self._repository, self._reference = repository, reference
        # A review needs the whole change as one patch, not a list of names or a mail per commit.
        self._arguments = [w for w in arguments if not re.match("--patch|--name-only", w)]
        self._excluded = [
            one for value in self._values("-e", "--exclude") for one in value.split(",")
        ]
        self._gh = Program(["gh"], repository.git.folder, _ENVIRONMENT, repository.git.cancel)

    def patches(self) -> list[FilePatch | str]:
        """The description, as far as it can be had, and then each file's patch."""
        about = "\n\n".join(filter(None, map(self._about.get, ("title", "body"))))
        description = ["".join(f"    {line}\n" for line in about.splitlines())] if about else []
        try:
            patches = self._patches(*_without_exclude(self._arguments))
        except ProgramFailed as error:
            if error.status == _SIGNED_OUT or "HTTP 401" in error.said:
                raise OpairError("gh is not signed in.\nRun `gh auth login` first.") from None
            raise OpairError(
                f"{error}\nCheck the pull request, and your access to its repository."
            ) from None
        kept = (p for p in patches if isinstance(p, str) or not _matches(p.name, self._excluded))
        return [*description, *kept]

    def _patches(self, *arguments: str) -> Sequence[FilePatch | str]:
        command = ("pr", "diff", self._reference, *arguments, "--color=never")
        try:
            with self._gh.stream(*command) as output:
                return parse_patches(output, notebook_hunks=True)
        except ProgramFailed as error:
            if "HTTP 406" in error.said:  # GitHub's answer where a diff is too large
                return self._listed_patches()
            if _VERBATIM in error.said and _VERBATIM not in arguments:
                return self._patches(*arguments, _VERBATIM)
            raise

    def sides(self, patch: FilePatch) -> Sides:
        """Both versions of a file. One of them and the patch give the other."""
        is_new, is_gone = patch.status == "added", patch.status == "deleted"
        old = b"" if is_new else self._repository.blob(patch.old_id, patch.old_name)
        new = b"" if is_gone else self._repository.blob(patch.new_id, patch.name)
        if new is None and old is not None and patch.hunks:
            new = apply_hunks(old, patch.hunks)
        try:
            if new is None:
                new = self._download(patch.name, self._known("headRefOid"))
            if old is None and patch.hunks:
                old = apply_hunks(new, patch.hunks, reverse=True)
            if old is None:
                old = self._download(patch.old_name, self._merge_base)
        except (ProgramFailed, Unavailable) as error:
            raise Unavailable(f"{patch.name} could not be fetched: {error}") from None
        return (
            None if is_new else self._repository.behind_pointer(old, patch.name),
            None if is_gone else self._repository.behind_pointer(new, patch.name),
        )

    @cached_property
    def _about(self) -> dict[str, str]:
        fields = "url,title,body,headRefOid"
        repositories = [f"--repo={name}" for name in self._values("-R", "--repo")]
        with suppress(ProgramFailed, ValueError):  # `gh pr diff` will say what is wrong
            answer = self._gh.run("pr", "view", self._reference, *repositories, "--json", fields)
            return dict(json.loads(answer))
        return {}

    def _known(self, field: str) -> str:
        if not (value := self._about.get(field)):
            raise Unavailable(f"`gh pr view` gave no {field}. Update gh.")
        return value

    def _values(self, short: str, long: str) -> Iterator[str]:
        """The values that the arguments give an option, in any of its spellings."""
        for word, following in zip(self._arguments, [*self._arguments[1:], ""], strict=False):
            if given := re.fullmatch(f"(?:{short}=?|{long}=|{long}$)(.*)", word):
                yield given[1] or following

    def _api(self, path: str, *options: str) -> list[str]:
        """The arguments for a request about the pull request's repository."""
        _, _, host, owner, name, *_ = self._known("url").split("/")
        return ["api", f"repos/{owner}/{name}/{path}", "--hostname", host, *options]

    @cached_property
    def _merge_base(self) -> str:
        base = self._field(f"pulls/{self._number}", ".base.sha")
        comparison = f"compare/{base}...{self._known('headRefOid')}?per_page=1"
        return self._field(comparison, ".merge_base_commit.sha")

    @property
    def _number(self) -> str:
        return self._known("url").rpartition("/")[2]

    def _field(self, path: str, query: str) -> str:
        return self._gh.run(*self._api(path, "--jq", query)).decode().strip()

    def _download(self, name: str, commit: str) -> bytes:
        path = f"contents/{quote(name)}?ref={commit}"
        with self._gh.stream(*self._api(path, "-H", "Accept: application/vnd.github.raw")) as body:
            return body.read(limits.NOTEBOOK_BYTES + 1)

    def _listed_patches(self) -> list[FilePatch]:
        request = self._api(f"pulls/{self._number}/files?per_page=100", "--paginate", "--jq", ".[]")
        files = [json.loads(line) for line in self._gh.run(*request).splitlines()]
        if len(files) >= _MOST_FILES:
            raise OpairError(
                f"GitHub lists only {_MOST_FILES:,} files of a pull request.\n"
                "Check it out, and use /review-diff."
            )
        return list(map(_as_patch, files))


def _without_exclude(arguments: Sequence[str]) -> Iterator[str]:
    """gh's own --exclude drops the line break between two files, so we filter them ourselves."""
    words = iter(arguments)
    for word in words:
        if word in ("-e", "--exclude"):
            next(words, None)
        elif not word.startswith(("-e", "--exclude=")):
            yield word


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, one) or fnmatch(PurePosixPath(name).name, one) for one in patterns)


def _as_patch(file: Json) -> FilePatch:
    """An entry of GitHub's list of files, which has no "patch" for a binary or a large one."""
    text = f"diff --git a/- b/-\n{file.get('patch', '')}\n".encode("utf-8", "replace")
    patch = parse_patches(io.BytesIO(text))[0]
    assert isinstance(patch, FilePatch)
    patch.name = file["filename"]
    patch.old_name = file.get("previous_filename") or patch.name
    patch.status = _STATUSES.get(file["status"], "modified")
    if "patch" not in file:
        patch.is_whole = not file.get("changes")
        patch.is_binary = patch.is_whole and patch.status != "renamed"
    return patch
