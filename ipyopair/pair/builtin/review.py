"""The commands that review a diff, a commit or a pull request."""

from ipyopair.commands.call import Call
from ipyopair.commands.declare import slash
from ipyopair.core.cells import Report
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.pair.review.sources import review_commit, review_diff, review_pull_request


class ReviewCommands:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair

    def _diff_options(self, words: list[str]) -> list[str]:
        return [word for word in ("--staged", "HEAD", "HEAD~1..HEAD") if word not in words]

    @slash(
        "review-diff",
        slash_style="words",
        argument_hint="[GIT DIFF ARGUMENTS]",
        complete=_diff_options,
    )
    def review_diff(self, call: Call, *words: str) -> Report:
        """Review your changes, by default the unstaged ones, with notebooks seen as cells.

        The arguments go to `git diff`: `--staged`, a range such as `HEAD~1..HEAD`, or paths after
        `--`. The model comes from the `review` role; with none, you still get the diff and the
        checks. A review adds to linting and tests, and does not replace them.
        """
        return review_diff(self._pair, call, words)

    @slash("review-commit", slash_style="words", argument_hint="[GIT SHOW ARGUMENTS]")
    def review_commit(self, call: Call, *words: str) -> Report:
        """Review a commit, by default HEAD.

        The arguments go to `git show`. A merge is compared with its first parent.
        """
        return review_commit(self._pair, call, words)

    @slash(
        "review-pr",
        slash_style="words",
        argument_hint="PR [GH PR DIFF ARGUMENTS]",
        argument_required=True,
    )
    def review_pr(self, call: Call, *words: str) -> Report:
        """Review a GitHub pull request, given by its number, URL or branch.

        It needs `gh`, signed in, and the other arguments go to `gh pr diff`. The pull request need
        not be checked out.
        """
        return review_pull_request(self._pair, call, words)


def install(pair: Pair) -> None:
    pair.registry.add_declared(ReviewCommands(pair))
