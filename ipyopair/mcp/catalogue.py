"""The installed servers, kept in the workspace and mirrored as commands in the registry."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

from ipyopair.commands.call import Call
from ipyopair.commands.command import Command, Origin
from ipyopair.commands.registry import Registry
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json, ToolSpec
from ipyopair.core.protocols import Documents
from ipyopair.mcp.schema import for_providers
from ipyopair.mcp.server import Server, Source, Tool, prefix_of

Handler = Callable[[Server, Tool, Json, Call], object]


class ServerCommand(Command):
    """Calls are checked against the whole schema; a model is told the part that providers take."""

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description or self.name, for_providers(self.parameters))


class Catalogue:
    """It reads the workspace afresh each time, because other kernels install too."""

    def __init__(
        self, shelf: Documents, registry: Registry, handler: Handler, needs_approval: bool
    ) -> None:
        self._shelf = shelf
        self._registry = registry
        self._handler = handler
        self._needs_approval = needs_approval

    def servers(self) -> list[Server]:
        found = []
        for _, stored in self._shelf.items():
            with suppress(KeyError, TypeError):  # a damaged entry must not cost the others
                found.append(Server.from_json(stored))
        return found

    def find(self, name: str) -> Server | None:
        """The server with this name, or with this start of its tools' names."""
        return next((s for s in self.servers() if name in (s.name, prefix_of(s.name))), None)

    def same_as(self, source: Source, name: str) -> Server | None:
        """The earlier install of the same server, under that name if one is given."""
        same = (s for s in self.servers() if s.source.identity == source.identity)
        return next((server for server in same if name in ("", server.name)), None)

    def check_name(self, name: str, source: Source) -> None:
        other = self.find(prefix_of(name))
        if other and (other.name, other.source.identity) != (name, source.identity):
            raise OpairError(
                f'The name "{other.name}" is already taken by the MCP server {other.source}.\n'
                f"Run /uninstall {prefix_of(name)} first, or choose another name with --name NAME."
            )

    def add(self, server: Server) -> None:
        self.check_name(server.name, server.source)
        own = {other.name for other in self._registry.all() if other.origin is not Origin.SERVER}
        for alias in own.intersection(tool.alias for tool in server.tools):
            raise OpairError(
                f"The name {alias} is already taken by another command.\n"
                "Choose another name for the server with --name NAME."
            )
        self._shelf.put(server.name, server.to_json())
        self.publish()

    def remove(self, server: Server) -> None:
        self._shelf.delete(server.name)
        self.publish()

    def publish(self) -> None:
        """Make the registry's server tools those of the stored servers. Nothing connects."""
        commands = [self._command(s, tool) for s in self.servers() for tool in s.tools]
        self._registry.add(*commands, replacing=lambda old: old.origin is Origin.SERVER)

    def _command(self, server: Server, tool: Tool) -> Command:
        return ServerCommand(
            tool.alias,
            partial(self._handler, server, tool),
            tool.description,
            tool.schema,
            origin=Origin.SERVER,
            owner=server.name,
            read_only=tool.read_only,
            needs_approval=self._needs_approval,
        )
