"""The one type behind built-ins, users' functions and servers' tools."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from ipyopair.core.messages import Json, ToolSpec
from ipyopair.core.permission import Access
from ipyopair.core.secrets import redact, redact_data
lazy from ipyopair.commands.validation import Validator

if TYPE_CHECKING:
    from ipyopair.commands.call import Call
    from ipyopair.commands.validation import Validator

Handler = Callable[[Json, "Call"], object]


class CommandExposure(StrEnum):
    """Who may call a command: the model, or a person typing `/name`."""

    AGENT_TOOL = "agent_tool"
    SLASH_COMMAND = "slash_command"


class SlashCommandScope(StrEnum):
    """A `LOCAL` command needs its agent focused; a `GLOBAL` one works anywhere."""

    LOCAL = "local"
    GLOBAL = "global"


class Origin(StrEnum):
    BUILT_IN = "built-in"
    CUSTOM = "custom"
    SERVER = "server"


def no_parameters() -> Json:
    return {"type": "object", "properties": {}, "additionalProperties": False}


@dataclass(frozen=True, eq=False)
class Command:
    """Something that a person or a model can call with validated arguments."""

    name: str
    handler: Handler
    description: str = ""
    parameters: Json = field(default_factory=no_parameters)
    # From valid JSON to what the handler takes. It runs at the call, before any wait in a queue.
    convert: Callable[[Json, Call], Json] | None = None
    title: str = ""
    origin: Origin = Origin.CUSTOM
    owner: str = ""  # the agent or server that it belongs to
    scope: SlashCommandScope = SlashCommandScope.GLOBAL

    is_tool: bool = True
    access: Access = Access.CALL
    read_only: bool = False
    needs_approval: bool = False  # before a model's call; a person's own call is its own approval

    slash: str = ""  # the name after "/", or "" if people cannot call it
    argument_hint: str = ""
    argument_required: bool = False
    rest: str = ""  # the array parameter that takes all further positional words
    # What follows the name: `name=value` arguments, shell words for the only parameter, or text.
    slash_style: Literal["arguments", "words", "text"] = "arguments"
    # Candidates for the next word, given the finished words before it.
    complete: Callable[[list[str]], Iterable[str]] | None = None
    when_busy: Literal["refuse", "ignore", "run"] = "refuse"

    async_enabled: bool = False
    progress_label: str = ""

    @property
    def summary(self) -> str:
        return " ".join(self.description.split("\n\n")[0].split()) or self.title

    @property
    def only_reads(self) -> bool:
        return self.read_only or self.access in (Access.READ, Access.TALK)

    @property
    def usage(self) -> str:
        words = [self.argument_hint] if self.argument_hint else self._argument_words()
        waits = ["[--wait]"] if self.async_enabled and self.slash else []
        return " ".join([f"/{self.slash}" if self.slash else self.name, *words, *waits])

    def _argument_words(self) -> list[str]:
        words = []
        for name, schema in self.parameters.get("properties", {}).items():
            kind = schema.get("type") if isinstance(schema, dict) else None
            kind = kind[0] if isinstance(kind, list) and kind else kind
            if name in self.parameters.get("required", ()):
                words.append(name.upper())
            elif name == self.rest:
                words.append(f"[{name.upper()}...]")
            elif kind == "boolean" and not schema.get("default"):
                words.append(f"[{flag(name)}]")
            elif self.origin is Origin.BUILT_IN and self.slash:
                words.append(f"[{name.upper()}]")
            else:
                words.append(f"[{name}={kind.upper() if isinstance(kind, str) else 'VALUE'}]")
        takes_more = isinstance(self.parameters.get("additionalProperties"), dict)
        return [*words, "[NAME=VALUE...]"] if takes_more else words

    @cached_property
    def spec(self) -> ToolSpec:
        """What a model or /help is told. A default may be a key, as in `token=os.environ[...]`."""
        description = self.description or self.title or self.name
        if self.origin is Origin.BUILT_IN:
            return ToolSpec(self.name, description, self.parameters)
        shown = redact_data(self.parameters)
        for name, schema in self.parameters.get("properties", {}).items():
            if "default" in schema and redact_data(named := {name: schema["default"]}) != named:
                del shown["properties"][name]["default"]
        return ToolSpec(self.name, redact(description), shown)

    @cached_property
    def validator(self) -> Validator:
        """Raises `OpairError` if the parameters are no valid schema."""
        return Validator(self.parameters)


def flag(parameter: str) -> str:
    """How a parameter is spelled as an option: `dry_run` is `--dry-run`, `async_` is `--async`."""
    return "--" + parameter.rstrip("_").replace("_", "-")
