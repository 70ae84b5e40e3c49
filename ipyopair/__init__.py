"""A pair programmer that lives inside the Jupyter kernel: `%load_ext ipyopair`."""

from typing import Any

from ipyopair.core.version import __version__
lazy from ipyopair.commands.argument import CommandArgument
lazy from ipyopair.commands.command import CommandExposure, SlashCommandScope
lazy from ipyopair.commands.declare import command
lazy from ipyopair.commands.progress import TaskCancelled, report_progress, track
lazy from ipyopair.core.errors import OpairError
lazy from ipyopair.magics.api import register, result
lazy from ipyopair.magics.extension import OpairMagics, loaded_magics
lazy from ipyopair.sdk.agent import Agent
lazy from ipyopair.sdk.hosting import create_agent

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


def load_ipython_extension(shell: Any) -> None:
    OpairMagics(shell).load()


def unload_ipython_extension(shell: Any) -> None:
    if magics := loaded_magics(shell):
        magics.unload()
