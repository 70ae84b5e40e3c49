"""/install, /uninstall and /mcp: outside tool servers for any assistant."""

from functools import cached_property

from ipyopair.commands.call import Call
from ipyopair.commands.declare import slash
from ipyopair.core.errors import OpairError
from ipyopair.core.events import Notice
from ipyopair.core.messages import Json
from ipyopair.core.text import did_you_mean, one_line
from ipyopair.mcp.catalogue import Catalogue
from ipyopair.mcp.presets import PRESETS
from ipyopair.mcp.server import Server, Tool, prefix_of
lazy from ipyopair.mcp.manager import Manager
lazy from ipyopair.mcp.request import Configured, Request, parse_request
lazy from ipyopair.sdk.assistant import Assistant

_PROVIDER_TOOL_LIMIT = 128
_AUTH_USAGE = "Use /mcp auth SERVER, where SERVER is an installed server, a preset or a URL."


class Servers:
    """Registers the commands, and the tools of the stored servers. Nothing connects until used.

    Without `programs` the user is a hosted one: no program is started for them, the host's
    `Opair.mcp_servers` is not theirs to use, and, as they cannot be asked, installing is the grant.
    """

    def __init__(self, assistant: Assistant, *, programs: bool, private_urls: bool) -> None:
        self._assistant = assistant
        self._programs = programs
        self._private_urls = private_urls
        shelf = assistant.workspace.shelf("servers")
        self._catalogue = Catalogue(shelf, assistant.registry, self._call, needs_approval=programs)
        assistant.registry.add_declared(self)
        self._catalogue.publish()
        assistant.session_ended.connect(self._disconnect)
        assistant.closed.connect(self._disconnect)
        assistant.workspace_deleted.connect(self._disconnect)
        assistant.workspace_deleted.connect(self._catalogue.publish)

    @cached_property
    def _manager(self) -> Manager:
        tokens = self._assistant.workspace.shelf("tokens")
        return Manager(self._catalogue, tokens, self._configured, self._private_urls)

    def _configured(self) -> Configured:
        return self._assistant.settings.mcp_servers if self._programs else {}

    def _call(self, server: Server, tool: Tool, arguments: Json, call: Call) -> object:
        return self._manager.call(server, tool, arguments, call)

    def _disconnect(self) -> None:
        if "_manager" in vars(self):
            self._manager.close()

    def _installed(self, finished: list[str]) -> list[str]:
        return [] if finished else [prefix_of(s.name) for s in self._catalogue.servers()]

    def _installable(self, finished: list[str]) -> list[str]:
        if "--" in finished:
            return []
        return [*({} if finished else {**PRESETS, **self._configured()}), "--name", "--env"]

    def _signable(self, finished: list[str]) -> list[str]:
        if finished != ["auth"]:
            return ["--token"] if finished else ["auth"]
        remote = [prefix_of(s.name) for s in self._catalogue.servers() if s.source.url]
        return list(dict.fromkeys([*remote, *PRESETS, *self._configured()]))

    @slash(
        "install",
        slash_style="words",
        argument_hint="[--name NAME] [--env VARIABLE]... URL | PRESET | -- COMMAND...",
        complete=_installable,
    )
    def install(self, call: Call, *words: str) -> str:
        """Install an MCP server, so that the model can use its tools.

        A URL is a standard MCP server (streamable HTTP) or one that serves `/manifest`. The presets
        `github`, `gitlab` and `atlassian` are limited to reading. After `--` comes the command that
        starts a stdio server; of your environment it gets the basics and each `--env VARIABLE`.
        `--name` replaces the server's own name. Running the same line again refreshes the tools.
        """
        request = parse_request(words, self._configured())
        if request.source.command and not self._programs:
            raise OpairError("A hosted agent starts no programs.\nGive the URL of a server.")
        return self._announce(self._manager.install(request, call.cancel), call)

    @slash("uninstall", slash_style="words", argument_hint="SERVER", complete=_installed)
    def uninstall(self, call: Call, *words: str) -> str:
        """Remove an MCP server, with its tools and your sign-in to it."""
        if not (server := self._catalogue.find(name := " ".join(words))):
            names = [server.name for server in self._catalogue.servers()]
            problem = f'No MCP server named "{one_line(name)}" is installed.'
            raise OpairError(
                f"{problem if name else 'Name the server to remove.'}{did_you_mean(name, names)}\n"
                f"Installed: {', '.join(names) or 'none'}."
            )
        self._manager.uninstall(server)
        # "Always" was said of this server, not of the next one to take its name.
        aliases, grants = {tool.alias for tool in server.tools}, self._assistant.grants
        grants -= {grant for grant in grants if grant[1] in aliases}
        return _say(f'Uninstalled MCP server "{server.name}".', call)

    @slash("mcp", slash_style="words", argument_hint="auth SERVER [--token]", complete=_signable)
    def mcp(self, call: Call, *words: str) -> str:
        """Sign in to an MCP server, and install it if it is not installed yet.

        SERVER is an installed server, a preset or a URL. You get a link to approve in the browser;
        from a remote kernel, paste back the address where the browser ends up. With `--token`, or
        where the server registers no OAuth clients, a hidden prompt asks for a personal token.
        """
        if words[:1] != ("auth",):
            problem = f"has no subcommand {one_line(words[0])}" if words else "needs a subcommand"
            raise OpairError(f"/mcp {problem}; the only one is auth.\n{_AUTH_USAGE}")
        request = self._to_sign_in([word for word in words[1:] if word != "--token"])
        server = self._manager.sign_in(request, call, by_token="--token" in words)
        reply = _say(f'Signed in to MCP server "{server.name}".', call)
        self._announce(server, call)
        return reply

    def _to_sign_in(self, words: list[str]) -> Request:
        target, known = " ".join(words), self._signable(["auth"])
        server = self._catalogue.find(target)
        if server and server.source.command:
            raise OpairError(
                f'The MCP server "{server.name}" is a local program, which has no sign-in.\n'
                "Pass it a token with /install --env VARIABLE -- COMMAND..."
            )
        if server and server.source.label not in self._configured():
            return Request(server.source, server.name)
        if server:  # its URL in the settings may have changed
            words = [server.source.label, "--name", server.name]
        if "--" in words or not any(word in known or "://" in word for word in words):
            problem = f'There is no MCP server "{one_line(target)}".' if words else "Name a server."
            raise OpairError(f"{problem}{did_you_mean(target, known)}\n{_AUTH_USAGE}")
        return parse_request(words, self._configured())

    def _announce(self, server: Server, call: Call) -> str:
        tools = ", ".join(tool.name for tool in server.tools)
        reply = _say(f'Installed MCP server "{server.name}" with tools: {tools}', call)
        if (count := len(self._assistant.registry.tools())) > _PROVIDER_TOOL_LIMIT:
            warning = (
                f"There are now {count} tools; some providers take only {_PROVIDER_TOOL_LIMIT}."
            )
            call.screen.emit(Notice(warning, "warning"))
        return reply


def _say(reply: str, call: Call) -> str:
    call.screen.emit(Notice(reply))
    return reply
