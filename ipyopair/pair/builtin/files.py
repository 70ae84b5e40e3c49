"""The tools that read, list, search and write the project's files."""

from ipyopair.commands.call import Call
from ipyopair.commands.declare import tool
from ipyopair.core import limits
from ipyopair.core.messages import Text
from ipyopair.core.permission import Access
lazy from ipyopair.pair.browsing import list_files, search_files
lazy from ipyopair.pair.file_edits import edit_file, write_file
lazy from ipyopair.pair.pair import Pair

_PAGE_CHARACTERS = limits.TOOL_RESULT_CHARACTERS - 2000


class FileTools:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair

    @tool(Access.READ)
    def read_file(self, call: Call, path: str, start: int = 1, count: int | None = None) -> Text:
        """Read a text file, or a saved notebook as cells. A long one comes in pages.

        Dotfiles, git-ignored files and files outside the project ask the user first.

        Args:
            path: From the project's root, or absolute.
            start: The first line, or in a notebook the first cell, counted from 1.
            count: How many lines or cells at most.
        """

        return self._pair.files.read_text(call, path, _PAGE_CHARACTERS, start, count)

    @tool(Access.READ)
    def list_files(
        self, call: Call, path: str = ".", glob: str = "", ignored: bool = False
    ) -> Text:
        """List the files in a folder and below it, with their sizes.

        Args:
            glob: Only names that fit it, such as *.py.
            ignored: Also list git-ignored files, which asks the user.
        """
        return list_files(self._pair.project, call, path, glob, ignored=ignored)

    @tool(Access.READ)
    def search_files(self, call: Call, pattern: str, path: str = ".", glob: str = "") -> Text:
        """Find the lines that match, in text files and in the source of notebook cells.

        Args:
            pattern: A Python regular expression. Start it with (?i) to ignore case.
            path: A folder or a file.
            glob: Only names that fit it, such as *.py.
        """
        in_data = self._pair.settings.share_values
        return search_files(self._pair.project, call, pattern, path, glob, in_data=in_data)

    @tool(Access.WRITE)
    def write_file(self, call: Call, path: str, content: str) -> Text:
        """Create a text file, or replace all of one, once the user approves the diff.

        For a part of a file use edit_file, and for a notebook the cell tools.

        Args:
            path: From the project's root. Missing folders are created.
        """
        return write_file(self._pair, call, path, content)

    @tool(Access.WRITE)
    def edit_file(self, call: Call, path: str, old: str, new: str) -> Text:
        """Replace one passage of a text file, once the user approves the diff.

        Args:
            old: The exact text, with enough around it to occur only once.
            new: What takes its place.
        """
        return edit_file(self._pair, call, path, old, new)


def install(pair: Pair) -> None:
    pair.registry.add_declared(FileTools(pair))
