"""The one background event loop on which all servers are spoken to. It runs only while needed."""

import queue
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress

from anyio.from_thread import BlockingPortalProvider

from ipyopair.core.cancel import Cancel

# Steps that the loop hands to the waiting thread. None only wakes it.
Mailbox = queue.SimpleQueue[Callable[[], object] | None]

portal = BlockingPortalProvider()

_POLL_SECONDS = 0.1  # Windows delivers an interrupt only between waits


def run[T](
    work: Callable[[], Awaitable[T]],
    cancel: Cancel,
    patience: float,
    mailbox: Mailbox | None = None,
) -> T:
    """Do the work on the loop. An interrupt, a cancel or a `TimeoutError` here stops it there."""
    with portal as loop:
        future = loop.start_task_soon(work)
        try:
            return wait(future, cancel, patience, mailbox)
        finally:
            future.cancel()


def wait[T](
    future: Future[T], cancel: Cancel, patience: float, mailbox: Mailbox | None = None
) -> T:
    """The result, or `TimeoutError` after `patience` seconds in which no step arrived."""
    steps = mailbox or Mailbox()
    future.add_done_callback(lambda _: steps.put(None))
    deadline = time.monotonic() + patience
    with cancel.waking(lambda: steps.put(None)):
        while not (future.done() and steps.empty()):
            with suppress(queue.Empty):
                if step := steps.get(timeout=_POLL_SECONDS):
                    step()
                    deadline = time.monotonic() + patience
            cancel.check()
            if time.monotonic() > deadline and not future.done():
                raise TimeoutError(f"it did not answer within {patience:g} s")
    return future.result()
