"""What a handler calls to drive its progress bar."""

from collections.abc import Iterable
from contextlib import suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from typing import Any

from ipyopair.core.progress import Progress

current: ContextVar[Progress | None] = ContextVar("ipyopair_progress", default=None)


class TaskCancelled(BaseException):
    """Raised in a handler after Cancel. Like `KeyboardInterrupt`, it passes `except Exception`."""


def report_progress(
    text: str | None = None, progress: float | None = None, *, total: float | None = None
) -> None:
    """Update the running command's bar; outside a command, do nothing.

    `progress` is a percentage, or a count out of `total`. After Cancel, this raises.
    """
    if (bar := current.get()) is None:
        return
    if text is not None:
        bar.text = str(text)
    if progress is not None:
        bar.done = float(progress)
    if total is not None:
        bar.total = float(total)
    if show := bar.on_first_report:
        bar.on_first_report = None
        show()
    if bar.cancel.requested:
        raise TaskCancelled


def track(futures: Iterable[Any], text: str | None = None) -> list[Any]:
    """Wait for `concurrent.futures` or Dask futures, driving the bar, and return their results.

    The results are in the order of the futures. Cancel, an interrupt or the first failure cancels
    those that are left.
    """
    futures = list(futures)
    finished: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    count = 0
    try:
        while count < len(futures):
            report_progress(text, count, total=len(futures))
            future = None
            with suppress(Empty):
                future = finished.get(timeout=0.1)
            if future is not None:
                count += 1
                if error := future.exception():
                    raise error
        report_progress(text, count, total=len(futures))
        return _results(futures)
    except BaseException:
        _cancel([future for future in futures if not future.done()])
        raise


def _dask_client(futures: list[Any]) -> Any:
    """The client that all of the futures share, which handles them in one round trip."""
    clients = {getattr(future, "client", None) for future in futures}
    return clients.pop() if len(clients) == 1 else None


def _results(futures: list[Any]) -> list[Any]:
    client = _dask_client(futures)
    return list(client.gather(futures)) if client else [future.result() for future in futures]


def _cancel(futures: list[Any]) -> None:
    if client := _dask_client(futures):
        client.cancel(futures)
    else:
        for future in reversed(futures):  # the last first, so that none starts meanwhile
            future.cancel()
