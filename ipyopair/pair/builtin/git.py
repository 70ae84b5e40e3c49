"""The tools that read git. None of them stages, commits, fetches or pushes."""

from ipyopair.commands.call import Call
from ipyopair.commands.declare import tool
from ipyopair.core.messages import Text
from ipyopair.core.permission import Access
lazy from ipyopair.pair.git_reader import GitReader
lazy from ipyopair.pair.pair import Pair


class GitTools:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair

    @tool(Access.READ)
    def git_status(self, call: Call) -> Text:
        """Show the branch, and the files that are staged, changed or untracked."""
        return self._reader(call).status()

    @tool(Access.READ)
    def git_log(self, call: Call, args: list[str] | None = None) -> Text:
        """List commits: the latest 20, unless -n says otherwise.

        Args:
            args: Revisions, paths after "--", and options such as -n, --oneline, --stat, -p,
                --all, --follow, --since=, --author= and --grep=.
        """
        return self._reader(call).run("log", args or [])

    @tool(Access.READ)
    def git_diff(self, call: Call, args: list[str] | None = None) -> Text:
        """Show the unstaged changes, or those between revisions. Notebooks come as cells.

        Args:
            args: Revisions, paths after "--", and options such as --staged, --stat, -U10 and -w.
        """
        return self._reader(call).run("diff", args or [])

    @tool(Access.READ)
    def git_show(self, call: Call, args: list[str] | None = None) -> Text:
        """Show a commit (HEAD by default), or with ["REVISION:PATH"] a file as it was then.

        Args:
            args: A revision, paths after "--", and options such as --stat and --no-patch.
        """
        return self._reader(call).run("show", args or [])

    def _reader(self, call: Call) -> GitReader:
        return GitReader(self._pair.project, call)


def install(pair: Pair) -> None:
    pair.registry.add_declared(GitTools(pair))
