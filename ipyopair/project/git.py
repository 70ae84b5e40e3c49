"""Git, set up so that it only reads."""

import os
from collections.abc import Collection
from pathlib import Path

from ipyopair.core.cancel import Cancel
from ipyopair.project.programs import Program

# Clean filters stay on: without them, what nbstripout strips would show up as a change.
_SETTINGS = (
    "core.fsmonitor=",
    f"core.hooksPath={os.devnull}",
    "core.quotePath=false",
    "color.ui=never",
    "diff.autoRefreshIndex=false",  # `git diff` would rewrite the index, optional locks or not
    "diff.relative=false",
    "diff.submodule=short",
    "diff.suppressBlankEmpty=false",
    "format.pretty=medium",  # a format with %G runs gpg
    "log.showRoot=true",
    "log.showSignature=false",
    "log.diffMerges=first-parent",
    "safe.bareRepository=explicit",  # a clone can hold a bare repository with its own settings
    "status.submoduleSummary=false",
)
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}


def git_in(folder: Path, cancel: Cancel | None = None, **environment: str) -> Program:
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    command = ["git", "--no-pager", *settings]
    return Program(command, folder, _ENVIRONMENT | environment, cancel or Cancel())


def names_in(output: bytes) -> list[str]:
    """The file names in the output of a command that was given `-z`."""
    return [os.fsdecode(name) for name in output.split(b"\0") if name]


def ignored_among(root: Path, names: Collection[str]) -> set[str]:
    """Those of the names that git ignores. "data/" is also among them where "data/*" is."""
    git = git_in(root)
    # With the index, check-ignore is quadratic and fails in submodules. "./" disarms ":(magic)".
    asked = b"".join(b"./" + os.fsencode(name) + b"\0" for name in names)
    output = git.run("check-ignore", "--no-index", "--stdin", "-z", stdin=asked, ok=(0, 1))
    if not (matched := {name.removeprefix("./") for name in names_in(output)}):
        return matched
    tracked = git.run("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    return matched - set(names_in(tracked))
