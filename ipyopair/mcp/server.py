"""An outside tool server as plain values: what was asked for, and what it offers."""

import re
import shlex
from dataclasses import asdict, dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from ipyopair.core.messages import Json

_PREFIX_LENGTH = 24


class Tool(NamedTuple):
    """`name` is the server's own; `alias` is the `SERVER__TOOL` that models and users see."""

    name: str
    alias: str
    description: str
    schema: Json
    read_only: bool


@dataclass(frozen=True)
class Source:
    """Where a server is: at a URL, or behind a command.

    `label` is the preset or setting that gave the URL. `environment` holds `NAME` for a variable
    that is read at each start, and `NAME=VALUE` for a fixed one.
    """

    url: str = ""
    label: str = ""
    command: list[str] = field(default_factory=list)
    folder: str = ""
    environment: list[str] = field(default_factory=list)

    @property
    def identity(self) -> str:
        """What the user typed. Typing it again means the same server."""
        return self.label or self.url or f"-- {shlex.join(self.command)}"

    def __str__(self) -> str:
        return without_credentials(self.url) if self.url else shlex.join(self.command)


@dataclass(frozen=True)
class Server:
    """An installed server. `endpoint` is the URL at which it speaks MCP, if there is one."""

    name: str
    source: Source
    endpoint: str
    tools: list[Tool]

    def to_json(self) -> Json:
        return asdict(self) | {"tools": [tool._asdict() for tool in self.tools]}

    @classmethod
    def from_json(cls, stored: Json) -> Server:
        tools = [Tool(**tool) for tool in stored["tools"]]
        return cls(stored["name"], Source(**stored["source"]), stored["endpoint"], tools)


def prefix_of(name: str) -> str:
    """A server's name as the start of its tools' names. It holds no `__`, so no two can clash."""
    prefix = re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_-")
    legal = prefix if prefix[:1].isalpha() else f"mcp_{prefix}"
    return legal[:_PREFIX_LENGTH].rstrip("_")


def without_credentials(url: str) -> str:
    """A URL fit for a message: keys hide in the query and before the host."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def below(url: str, path: str) -> str:
    """The URL with one more step at the end of its path."""
    parts = urlsplit(url)
    return parts._replace(path=f"{parts.path.rstrip('/')}/{path}").geturl()
