"""`@command`: a function becomes a `Command`. Built-ins are declared the same way."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any, overload

from ipyopair.commands import declared
from ipyopair.commands.command import Command, CommandExposure, Handler, Origin, SlashCommandScope
from ipyopair.commands.generators import draining
from ipyopair.commands.signature import Signature
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json
from ipyopair.core.permission import Access
from ipyopair.core.text import did_you_mean
lazy from ipyopair.commands.argument import refined

_OPTIONS = "__opair_command__"
_FIELDS = {field.name for field in fields(Command)} - {"handler", "is_tool", "slash", "scope"}
_RENAMED = ("expose_as", "slash_command", "slash_scope", "arguments")


@overload
def command[F: Callable[..., Any]](function: F, /) -> F: ...
@overload
def command[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]: ...
def command(function: Any = None, /, **options: Any) -> Any:
    """Make a function a slash command and a tool, with arguments from its signature and docstring.

    The options are those of `Agent.register_command`. The function itself is returned unchanged.
    """

    def mark[F: Callable[..., Any]](function: F) -> F:
        if not callable(function):
            raise OpairError('@command takes keyword options only, as in @command(name="score").')
        setattr(function, _OPTIONS, options)
        declared.send(function)
        return function

    check_options(options)
    return mark if function is None else mark(function)


def tool[F: Callable[..., Any]](access: Access, **options: Any) -> Callable[[F], F]:
    """Declare a built-in tool. One that is not free calls `call.authorise` itself."""
    exposure = [CommandExposure.AGENT_TOOL]
    return command(
        origin=Origin.BUILT_IN, expose_as=exposure, access=access, needs_approval=False, **options
    )


def slash[F: Callable[..., Any]](name: str, **options: Any) -> Callable[[F], F]:
    """Declare a built-in slash command. It shows its results by emitting events."""
    exposure = [CommandExposure.SLASH_COMMAND]
    return command(origin=Origin.BUILT_IN, expose_as=exposure, name=name, **options)


def is_declared(function: object) -> bool:
    """It is asked of any variable, so it runs no `__getattr__`."""
    return callable(function) and inspect.getattr_static(function, _OPTIONS, None) is not None


def options_of(function: object) -> Json:
    options = getattr(function, _OPTIONS, None)
    return options if isinstance(options, dict) else {}


def declared_on(holder: object, **defaults: Any) -> list[Command]:
    """The commands among an object's methods, in the order they were written."""
    classes = reversed(type(holder).__mro__[:-1])  # all but `object`
    members = {name: member for kind in classes for name, member in vars(kind).items()}
    names = [name for name, member in members.items() if is_declared(member)]
    return [from_function(getattr(holder, name), defaults) for name in names]


def from_function(
    function: Callable[..., Any], defaults: Json | None = None, **overrides: Any
) -> Command:
    signature = Signature(function)
    options = {**(defaults or {}), **options_of(function), **overrides}
    if arguments := options.pop("arguments", None):
        options["parameters"] = refined(signature.schema, arguments)
    implied: Json = {
        "name": signature.name,
        "description": signature.description,
        "parameters": signature.schema,
        "convert": signature.convert,
        "rest": signature.rest,
        "expose_as": list(CommandExposure),
        "needs_approval": not options.get("read_only"),
    }
    if complete := options.get("complete"):  # declared in a class body, so it takes `self`
        options["complete"] = complete.__get__(getattr(function, "__self__", None))
    return build_command(draining(signature.invoke, function), **(implied | options))


def check_options(options: Iterable[str]) -> None:
    for option in options:
        if option not in (known := (*_FIELDS, *_RENAMED)):
            raise OpairError(f"A command has no option {option}.{did_you_mean(option, known)}")


def build_command(
    handler: Handler,
    *,
    name: str,
    expose_as: Iterable[CommandExposure | str] | CommandExposure,
    slash_command: str | None = None,
    slash_scope: SlashCommandScope | str = SlashCommandScope.GLOBAL,
    **options: Any,
) -> Command:
    """A `Command` from the options as users spell them."""
    try:
        listed = [expose_as] if isinstance(expose_as, str) else expose_as
        exposures = {CommandExposure(exposure) for exposure in listed}
        scope = SlashCommandScope(slash_scope)
    except ValueError as error:
        raise OpairError(f"Command {name}: {error}. Use a member of that enum.") from None
    for_people = slash_command or CommandExposure.SLASH_COMMAND in exposures
    return Command(
        name,
        handler,
        is_tool=CommandExposure.AGENT_TOOL in exposures,
        slash=(slash_command or name).removeprefix("/") if for_people else "",
        scope=scope,
        **options,
    )
