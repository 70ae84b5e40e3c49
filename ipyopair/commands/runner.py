"""The one way a command is called, by a person or a model: validate, authorise, run, record."""

import inspect
import json
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any
lazy import asyncio
lazy import contextvars
lazy from concurrent.futures import ThreadPoolExecutor

from ipyopair.commands.call import Call, Change, Input
from ipyopair.commands.command import Command, Origin
from ipyopair.commands.progress import TaskCancelled
from ipyopair.commands.slash import parse_arguments
from ipyopair.core.errors import Cancelled, OpairError, UserCodeError
from ipyopair.core.messages import Json
from ipyopair.core.permission import Access, Effect
from ipyopair.core.secrets import redact_data

# Runs a handler, at once or in the background: `Tasks.perform`.
Perform = Callable[[Command, Json, Call], object]


class BadArguments(OpairError):
    """The arguments broke a rule, so nothing ran."""


@contextmanager
def _with_usage(command: Command) -> Iterator[None]:
    try:
        yield
    except OpairError as error:
        raise BadArguments(f"{error}\nUsage: {command.usage}") from None


def run_typed(command: Command, text: str, call: Call, perform: Perform) -> object:
    """Run a command with the text that a person typed after its name."""
    with _with_usage(command):
        arguments, wait = parse_arguments(command, text)
    return run(command, arguments, replace(call, wait=wait), perform)


def run(command: Command, arguments: Any, call: Call, perform: Perform) -> object:
    call = replace(call, tool=command.name)
    call.ledger.acted |= command.access in (Access.WRITE, Access.RUN)
    if call.by_model and command.origin is Origin.BUILT_IN and isinstance(arguments, dict):
        # Models often spell an argument that they leave out as null.
        arguments = {name: value for name, value in arguments.items() if value is not None}
    if arguments or command.parameters.get("properties") or command.parameters.get("required"):
        with _with_usage(command):
            arguments = command.validator(arguments)
    is_models_call = command.access is Access.CALL and call.by_model
    if is_models_call and command.needs_approval:
        _authorise(command, arguments, call)
    if command.convert:
        with _with_usage(command):
            arguments = command.convert(arguments, call)
    if is_models_call:
        _record(command, call)
    return perform(command, arguments, call)


def _authorise(command: Command, arguments: Json, call: Call) -> None:
    shown = json.dumps(redact_data(arguments), indent=2, ensure_ascii=False) if arguments else ""
    title = f"Call {command.name}"
    call.authorise(Effect(Access.CALL, title, scope=command.name, preview=shown, language="json"))


def _record(command: Command, call: Call) -> None:
    call.ledger.inputs.add(Input("opaque", command.name))
    if not command.read_only:
        call.ledger.acted = True
        call.ledger.changes.append(Change(f"Called {command.name}; its effects are unknown"))


def execute(command: Command, arguments: Json, call: Call) -> object:
    """Run the handler on this thread."""
    if command.origin is not Origin.CUSTOM:
        return command.handler(arguments, call)
    return call_user_code(command.name, lambda: command.handler(arguments, call))


def call_user_code(name: str, function: Callable[[], object]) -> object:
    """Call a user's handler or hook, plain or `async def`; a failure becomes `UserCodeError`."""
    try:
        value = function()
        return _await(value) if inspect.iscoroutine(value) else value
    except OpairError, TaskCancelled:
        raise
    except (Exception, SystemExit) as error:
        raise UserCodeError(name, error) from None


def _await(coroutine: Coroutine[Any, Any, object]) -> object:
    """Finish a coroutine on a thread of its own, because a kernel's loop is already running."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop, context = runner.get_loop(), contextvars.copy_context()

    def finish() -> object:
        with runner:
            return runner.run(coroutine, context=context)

    pool = ThreadPoolExecutor(1, "ipyopair-async")
    try:
        return pool.submit(finish).result()
    except asyncio.CancelledError:
        raise Cancelled from None
    except KeyboardInterrupt:
        with suppress(RuntimeError):  # the loop has closed meanwhile
            loop.call_soon_threadsafe(lambda: [task.cancel() for task in asyncio.all_tasks()])
        raise
    finally:
        pool.shutdown(wait=False)
