"""Servers that can be installed by name. Of each, only the tools that read are offered."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple


class Preset(NamedTuple):
    """`reading` names the maker's documented reading tools, for versions that mark none."""

    url: str
    reading: tuple[str, ...] = ()
    headers: Mapping[str, str] = {}
    registers_clients: bool = True

    def reads(self, tool: str, marked_read_only: object) -> bool:
        if marked_read_only is not None:
            return marked_read_only is True
        return any(fnmatchcase(tool, pattern) for pattern in self.reading)


PRESETS = {
    "github": Preset(
        "https://api.githubcopilot.com/mcp/readonly",
        headers={"X-MCP-Readonly": "true"},
        registers_clients=False,
    ),
    "gitlab": Preset(
        "https://gitlab.com/api/v4/mcp",
        reading=("get_*", "gitlab_search", "semantic_code_search"),
    ),
    "atlassian": Preset(
        "https://mcp.atlassian.com/v1/mcp/authv2",
        reading=("get[A-Z]*", "search", "search[A-Z]*", "lookupJiraAccountId"),
    ),
}
