"""The three things that can be reviewed: what `git diff`, `git show` and `gh pr diff` print."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from ipyopair.commands.call import Call
from ipyopair.core.cells import Report
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Notice
from ipyopair.core.secrets import redact
from ipyopair.pair.review.changes import FileDiff, describe
from ipyopair.pair.review.reviewer import Review
from ipyopair.project.git import names_in
from ipyopair.project.git_arguments import review_arguments
from ipyopair.project.pull_request import PullRequest
from ipyopair.project.repository import Repository
lazy from ipyopair.pair.pair import Pair

_MOST_NAMED = 8


def review_diff(pair: Pair, call: Call, words: Sequence[str]) -> Report:
    repository = Repository(pair.project, Path.cwd(), call.cancel)
    notes = _unsaved(pair)
    if (staged := {"--staged", "--cached"}.intersection(words)) and _has_range(repository, words):
        words = [word for word in words if word not in staged]
        notes.append("Git cannot compare the index with a range, so the range was reviewed.")
    diffs = _from_git(repository, "diff", words)
    if not any(diff.patch for diff in diffs):
        notes += _unseen(pair, repository, words)
    return _review(pair, call, ["git", "diff", *words], diffs, notes)


def review_commit(pair: Pair, call: Call, words: Sequence[str]) -> Report:
    repository = Repository(pair.project, Path.cwd(), call.cancel)
    for word in _revisions(words):
        if repository.kinds_of(word) - {"commit"}:
            raise OpairError(f"{word} is a file or a folder, not a commit.\nName a commit.")
    diffs = _from_git(repository, "show", words)
    return _review(pair, call, ["git", "show", *words], diffs, _shallow(repository, diffs))


def review_pull_request(pair: Pair, call: Call, words: Sequence[str]) -> Report:
    request = PullRequest(Repository(pair.project, Path.cwd(), call.cancel), words[0], words[1:])
    diffs = describe(request.patches(), request.sides)
    return _review(pair, call, ["gh", "pr", "diff", *words], diffs)


def _revisions(words: Sequence[str]) -> list[str]:
    """The words that may name a revision."""
    before_paths = takewhile(lambda word: word != "--", words)
    return [word for word in before_paths if not word.startswith("-")]


def _has_range(repository: Repository, words: Sequence[str]) -> bool:
    return any(".." in word and repository.kinds_of(word) for word in _revisions(words))


def _from_git(repository: Repository, command: str, words: Sequence[str]) -> list[FileDiff]:
    arguments = review_arguments(words)
    if "--no-index" not in words:
        repository.require()
    return describe(repository.patches(command, arguments), repository.sides)


def _review(
    pair: Pair, call: Call, command: list[str], diffs: list[FileDiff], notes: Sequence[str] = ()
) -> Report:
    title = shlex.join(command)
    if any(diff.patch or diff.skipped for diff in diffs):
        return Review(pair, call, title, diffs).run(notes)
    summary = redact(f"Nothing to review: {title} shows no changes.")
    call.screen.emit(Notice("\n".join([summary, *notes])))
    return Report(summary=summary, notes=notes)


def _shallow(repository: Repository, diffs: Sequence[FileDiff]) -> list[str]:
    """CI often clones one commit alone, and git then shows all of its files as new."""
    all_new = {diff.patch.status for diff in diffs if diff.patch} == {"added"}
    if all_new and repository.git.run("rev-parse", "--is-shallow-repository").strip() == b"true":
        return ["In a shallow clone, a commit without its parent shows every file as added."]
    return []


def _unsaved(pair: Pair) -> list[str]:
    with suppress(OpairError):  # its tab has closed
        if pair.live_notebook and pair.live_notebook.has_unsaved_changes():
            return ["This notebook has unsaved changes, which git cannot see. Save it first."]
    return []


def _unseen(pair: Pair, repository: Repository, words: Sequence[str]) -> list[str]:
    """Where the changes may be that an empty diff does not show."""
    notes = []
    if pair.shell and not pair.live_notebook:
        notes.append("Git sees only what is saved, so save any unsaved notebook first.")
    with suppress(OpairError):
        git = repository.git
        others = ("ls-files", "-z", "--full-name", "--others", "--exclude-standard")
        found = names_in(git.run(*others, "--", ":(top)*.ipynb"))
        if untracked := [name for name in found if ".ipynb_checkpoints/" not in name]:
            names = ", ".join(untracked[:_MOST_NAMED]) + (", …" if untracked[_MOST_NAMED:] else "")
            notes.append(f"Git leaves out untracked notebooks: {names}. `git add -N` adds one.")
        if not words and git.run("diff", "--staged", "--name-only"):
            notes.append("There are staged changes: /review-diff --staged reviews those.")
    return notes
