"""Messages from the browser while a cell blocks the kernel.

ipykernel has no public way to receive them, so this file wraps the callback of its shell stream.
No other file touches that. Where the callback is not found, `can_listen` is false and messages
arrive as usual, once the cell has ended.
"""

import queue
import threading
import time
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from typing import Any

lazy from zmq import POLLIN

from ipyopair.core.messages import Json

# Sees each message for the shell, on any thread, and must not block. True keeps it from the kernel.
Listener = Callable[[Json], bool]

_FLUSH_SECONDS = 0.005
_wrapping = threading.Lock()
_pumping = threading.Lock()


class _Tap:
    """Stands in for the stream's callback, and offers each message to the listeners first."""

    def __init__(self, session: Any, dispatch: Callable[[list[Any]], object]) -> None:
        self.dispatch = dispatch
        self.listeners: list[Listener] = []
        self._session = session

    def __call__(self, frames: list[Any]) -> object:
        # Whatever is wrong with a message, or with us, the kernel still gets it.
        with suppress(Exception):
            _, parts = self._session.feed_identities(frames, copy=False)
            message = self._session.deserialize(parts, content=False, copy=False)  # signature too
            is_comm = message["msg_type"].startswith("comm_")
            message["content"] = self._session.unpack(message["content"]) if is_comm else {}
            if any(listener(message) for listener in self.listeners):
                return None
        return self.dispatch(frames)


def _stream(shell: Any) -> Any:
    return getattr(getattr(shell, "kernel", None), "shell_stream", None)


def can_listen(shell: Any) -> bool:
    return callable(getattr(_stream(shell), "_recv_callback", None))


@contextmanager
def listening(shell: Any, listener: Listener) -> Iterator[None]:
    """Offer messages to the listener for the block. Needs `can_listen`."""
    stream = _stream(shell)
    with _wrapping:
        if not isinstance(stream._recv_callback, _Tap):
            stream._recv_callback = _Tap(shell.kernel.session, stream._recv_callback)
        tap = stream._recv_callback
        tap.listeners = [*tap.listeners, listener]
    try:
        yield
    finally:
        with _wrapping:
            tap.listeners = [other for other in tap.listeners if other is not listener]
            if not tap.listeners and stream._recv_callback is tap:
                stream._recv_callback = tap.dispatch


@contextmanager
def receiving(shell: Any) -> Iterator[None]:
    """Keep messages coming in while the block holds up the kernel's event loop.

    ipykernel 7 reads its socket on a thread of its own. On 6 the loop does, so a thread stands in
    for it. That is safe only as long as the loop is held up, which it is by the main thread alone.
    """
    needed = can_listen(shell) and not getattr(shell.kernel, "shell_channel_thread", None)
    on_main = threading.current_thread() is threading.main_thread()
    if not (needed and on_main and _pumping.acquire(blocking=False)):
        yield
        return
    done = threading.Event()

    def pump() -> None:
        while not done.wait(_FLUSH_SECONDS):
            _stream(shell).flush(POLLIN)

    def stop() -> None:
        if not done.is_set():
            done.set()
            _pumping.release()
            thread.join()

    thread = threading.Thread(target=pump, name="ipyopair-comms", daemon=True)
    try:
        thread.start()
        shell.kernel.io_loop.add_callback(stop)  # in case code in the block runs the loop itself
        yield
    finally:
        stop()


@contextmanager
def deliver_while_waiting(
    shell: Any, comm_ids: Container[str]
) -> Iterator[Callable[[float], None]]:
    """Yield a function that waits for up to that many seconds, or until a message for one of the
    comms (a widget's is its `model_id`) has been handled on the calling thread."""
    if not can_listen(shell):
        yield time.sleep
        return
    inbox: queue.SimpleQueue[Json] = queue.SimpleQueue()

    def divert(message: Json) -> bool:
        if ours := message["content"].get("comm_id") in comm_ids:
            inbox.put(message)
        return ours

    def wait(seconds: float) -> None:
        with suppress(queue.Empty):
            _deliver(shell.kernel, inbox.get(timeout=seconds))

    try:
        with listening(shell, divert), receiving(shell):
            yield wait
    finally:
        while not inbox.empty():
            wait(0)


def _deliver(kernel: Any, message: Json) -> None:
    getattr(kernel.comm_manager, message["msg_type"])(None, None, message)
    # A widget holds its next update back until it hears "idle" about this one.
    for state, parent in (("idle", message), ("busy", kernel.get_parent("shell"))):
        kernel.session.send(kernel.iopub_socket, "status", {"execution_state": state}, parent)


class Request:
    """The latest request to the kernel: during a cell, the one that runs it."""

    def __init__(self, shell: Any) -> None:
        parent: Json = shell.kernel.get_parent() if hasattr(shell.kernel, "get_parent") else {}
        header, self.metadata = parent.get("header", {}), parent.get("metadata") or {}
        self.id: str = header.get("msg_id", "")
        self.session: str = header.get("session", "")  # one for each connection of a front end
        self.cell_id = str(self.metadata.get("cellId") or "")

    @property
    def from_jupyterlab(self) -> bool:
        """Whether a notebook in JupyterLab or Notebook 7 sent it; only they add this field."""
        return "recordTiming" in self.metadata
