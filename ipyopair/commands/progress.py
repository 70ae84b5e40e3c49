"""What a handler calls to drive its progress bar."""

import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from numbers import Real
from queue import Empty, SimpleQueue
from typing import Any

from ipyopair.core.errors import OpairError
from ipyopair.core.progress import Progress


class TaskCancelled(BaseException):
    """Raised in a handler after Cancel. Like `KeyboardInterrupt`, it passes `except Exception`."""


class _ThreadCancelled(TaskCancelled, SystemExit):
    """As a `SystemExit`, it ends a thread that the handler started without a traceback."""


@dataclass(eq=False)
class Run:
    """One call of a handler."""

    bar: Progress
    is_discarded: bool = False  # its workspace was reset, so it may store nothing more
    lost_a_thread: bool = False  # to Cancel, so whatever the handler returns is incomplete


current_run: ContextVar[Run | None] = ContextVar("ipyopair_run", default=None)
_threads_before: dict[Run, set[threading.Thread]] = {}


@contextmanager
def running(run: Run, *, with_threads: bool) -> Iterator[None]:
    """Direct the block's reports to this run, and if asked those of the threads that it starts."""
    token = current_run.set(run)
    if with_threads:
        _threads_before[run] = set(threading.enumerate())
    try:
        yield
    finally:
        _threads_before.pop(run, None)
        current_run.reset(token)
    if run.lost_a_thread:
        raise TaskCancelled


def _starter_of_thread() -> Run | None:
    """A thread does not know who started it, so it counts for the only run that could have."""
    thread = threading.current_thread()
    older = [run for run, before in _threads_before.copy().items() if thread not in before]
    return older[0] if len(older) == 1 else None


def stop_if_cancelled() -> None:
    if (run := current_run.get()) and run.bar.cancel.requested:
        raise TaskCancelled


def report_progress(
    text: str | float | None = None, progress: float | None = None, *, total: float | None = None
) -> None:
    """Update the running command's bar; outside a command, do nothing.

    `progress` is a percentage, or a count out of `total`; without a text it may come first.
    After Cancel, this raises.
    """
    if (run := current_run.get() or _starter_of_thread()) is None:
        return
    bar = run.bar
    if progress is None and not isinstance(text, str) and isinstance(text, Real):
        text, progress = None, float(text)
    if text is not None:
        bar.text = str(text)
    if progress is not None:
        bar.done = float(progress) if math.isfinite(progress) else None
    if total is not None:
        bar.total = float(total)
    if show := bar.on_first_report:
        bar.on_first_report = None
        show()
    if bar.cancel.requested:
        stop_if_cancelled()
        run.lost_a_thread = True
        raise _ThreadCancelled


def track(futures: Iterable[Any], text: str | None = None) -> list[Any]:
    """Wait for `concurrent.futures` or Dask futures, driving the bar, and return their results.

    The results are in the order of the futures. Cancel, an interrupt or the first failure cancels
    those that are left.
    """
    futures = list(futures)
    if odd := [one for one in futures if not hasattr(one, "done") or hasattr(one, "get_loop")]:
        raise OpairError(
            f"track takes concurrent.futures or Dask futures, but got a {type(odd[0]).__name__}.\n"
            "Pass what submit() returns, as in track([pool.submit(f, x) for x in items])."
        )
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
