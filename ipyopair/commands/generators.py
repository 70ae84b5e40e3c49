"""Handlers that are generator functions."""

import inspect
from collections.abc import Callable
from typing import Any

from ipyopair.commands.command import Handler
from ipyopair.commands.progress import stop_if_cancelled
from ipyopair.commands.signature import without_partials
from ipyopair.core.errors import OpairError

_MOST_YIELDED = 1_000_000


def draining(handler: Handler, function: Callable[..., Any]) -> Handler:
    """The body of a generator function runs only as it is read, so its result is what it yields."""
    written = inspect.unwrap(without_partials(function))
    if inspect.isasyncgenfunction(written):
        return lambda arguments, call: _drain_async(handler(arguments, call))
    if inspect.isgeneratorfunction(written):
        return lambda arguments, call: _drain(handler(arguments, call))
    return handler


def _drain(generator: Any) -> object:
    if not inspect.isgenerator(generator):  # a decorator has made something else of it
        return generator
    items: list[object] = []
    for item in generator:
        _keep(item, items)
    return items


async def _drain_async(generator: Any) -> object:
    items: list[object] = []
    async for item in generator:
        _keep(item, items)
    return items


def _keep(item: object, items: list[object]) -> None:
    stop_if_cancelled()
    if len(items) == _MOST_YIELDED:
        raise OpairError(
            f"The command yields more than {_MOST_YIELDED:,} items. Make it end sooner."
        )
    items.append(item)
