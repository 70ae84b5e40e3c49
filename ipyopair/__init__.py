"""A pair programmer that lives inside the Jupyter kernel: `%load_ext ipyopair`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ipyopair.core.version import __version__

if TYPE_CHECKING:
    from ipyopair.commands.argument import CommandArgument
    from ipyopair.commands.command import CommandExposure, SlashCommandScope
    from ipyopair.commands.declare import command
    from ipyopair.commands.progress import TaskCancelled, report_progress, track
    from ipyopair.core.errors import OpairError
    from ipyopair.magics.api import register, result
    from ipyopair.sdk.agent import Agent
    from ipyopair.sdk.hosting import create_agent

__all__ = [
    "Agent",
    "CommandArgument",
    "CommandExposure",
    "OpairError",
    "SlashCommandScope",
    "TaskCancelled",
    "__version__",
    "command",
    "create_agent",
    "register",
    "report_progress",
    "result",
    "track",
]

# Each name is imported when it is first used, so that loading the extension stays fast.
_HOMES = {
    "commands.argument": ("CommandArgument",),
    "commands.command": ("CommandExposure", "SlashCommandScope"),
    "commands.declare": ("command",),
    "commands.progress": ("TaskCancelled", "report_progress", "track"),
    "core.errors": ("OpairError",),
    "magics.api": ("register", "result"),
    "sdk.agent": ("Agent",),
    "sdk.hosting": ("create_agent",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    from ipyopair.magics.extension import OpairMagics

    OpairMagics(shell).load()


def unload_ipython_extension(shell: Any) -> None:
    from ipyopair.magics.extension import loaded_magics

    if magics := loaded_magics(shell):
        magics.unload()
