"""Progress bars: a widget where one is shown, and a line of text everywhere."""

import html
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import copy_context
from typing import Any

lazy import ipywidgets as widgets

from ipyopair.core.progress import Progress, State
from ipyopair.core.signal import Signal
from ipyopair.ui.characters import harmless
from ipyopair.ui.frontend import allows_input, in_kernel
lazy from ipyopair.ui.comms import deliver_while_waiting

_TICK_SECONDS = 0.2
_TEXT_SECONDS = 2.0  # between updates of the text form
_ENDED_WIDGETS_KEPT = 20
_STYLES = {State.DONE: "success", State.FAILED: "danger", State.CANCELLED: "warning"}


def _line(progress: Progress) -> str:
    return harmless(f"{progress.label}: {progress.detail()}")


class _TextBar:
    """In a terminal: a line now and then."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.comm_ids: list[str] = []
        self._text, self._text_at = "", float("-inf")
        self._state = progress.state

    def draw(self) -> None:
        progress, now = self.progress, time.monotonic()
        is_news = progress.is_over or progress.state is not self._state
        if is_news or now - self._text_at >= self._pause(now):
            self._state, text = progress.state, _line(progress)
            if text != self._text:
                self._show_text(text)
                self._text, self._text_at = text, now

    def _pause(self, now: float) -> float:
        """Each line stays, so a long job prints ever more rarely."""
        return max(_TEXT_SECONDS, (now - self.progress.started) / 5)

    def _show_text(self, text: str) -> None:
        print(text, file=sys.stdout, flush=True)

    def release(self) -> bool:
        """Free what the bar holds, unless it is still on screen; say whether that was done."""
        return True

    def close(self) -> None:
        pass


class _CellBar(_TextBar):
    """One output that is updated in place. At the end it is plain text, which is what is saved."""

    def __init__(self, progress: Progress, shell: Any) -> None:
        super().__init__(progress)
        self._shell, self._context = shell, copy_context()
        self._display_id = f"ipyopair-progress-{id(self):x}-{time.monotonic_ns():x}"

    def _pause(self, now: float) -> float:
        return _TEXT_SECONDS

    def _show_text(self, text: str) -> None:
        publish, transient = self._shell.display_pub.publish, {"display_id": self._display_id}
        is_update = bool(self._text)
        self._context.run(publish, self._bundle(text), transient=transient, update=is_update)

    def _bundle(self, text: str) -> dict[str, Any]:
        return {"text/plain": text}


class _WidgetBar(_CellBar):
    def __init__(self, progress: Progress, shell: Any, cancel: Callable[[Progress], None]) -> None:
        super().__init__(progress, shell)
        self._bar = widgets.FloatProgress(max=1, layout={"width": "180px", "flex": "none"})
        self._words = widgets.HTML()
        self._button = widgets.Button(
            description="Cancel", layout={"width": "auto", "flex": "none"}
        )
        # A command that runs in the cell itself hears no click; the kernel's interrupt stops it.
        self._button.layout.display = None if progress.in_background else "none"
        self._button.on_click(lambda button: cancel(progress))
        label = widgets.HTML(f"<b>{html.escape(progress.label)}</b>", layout={"flex": "none"})
        self._box = widgets.HBox([label, self._bar, self._button, self._words], _view_count=0)
        self.comm_ids = [self._button.model_id, self._box.model_id]

    def draw(self) -> None:
        progress = self.progress
        with self._bar.hold_sync():
            self._bar.value = round(progress.fraction or 0, 3)
            self._bar.bar_style = _STYLES.get(progress.state, "")
        self._words.value = html.escape(harmless(progress.detail()))
        self._button.disabled = progress.is_over or progress.cancel.requested
        if progress.is_over or not self._box._view_count:
            super().draw()

    def _bundle(self, text: str) -> dict[str, Any]:
        is_live = self._box.comm and not self.progress.is_over
        view = self._box._repr_mimebundle_() if is_live else {}
        return view | super()._bundle(text)

    def release(self) -> bool:
        # A reloaded page no longer takes updates of the output, so there the widget must stay.
        if self._box._view_count:
            self._box.observe(lambda change: self.release(), "_view_count")
            return False
        self.close()
        return True

    def close(self) -> None:
        for widget in (*self._box.children, self._box):
            for part in (getattr(widget, "style", None), widget.layout, widget):
                if part is not None:
                    part.close()
        # After an unload the output still names the widget, which would now show as an error.
        if (text := _line(self.progress)) != self._text or not self.progress.is_over:
            self._show_text(text)


class Bars:
    """The bars of one shell, redrawn by one thread that lives only while there are any."""

    def __init__(self, shell: Any, cancel: Callable[[Progress], None]) -> None:
        self.ticked: Signal[[]] = Signal()
        self._shell, self._cancel = shell, cancel
        self._bars: dict[Progress, _TextBar] = {}
        self._ended: deque[_TextBar] = deque()
        self._lock = threading.RLock()
        self._is_ticking = False

    def show(self, progress: Progress) -> None:
        if not in_kernel(self._shell):
            bar = _TextBar(progress)
        elif allows_input(self._shell):
            bar = _WidgetBar(progress, self._shell, self._cancel)
        else:
            bar = _CellBar(progress, self._shell)
        with self._lock:
            bar.draw()
            self._bars[progress] = bar
            if not self._is_ticking:
                self._is_ticking = True
                threading.Thread(target=self._tick, name="ipyopair-bars", daemon=True).start()

    def end(self, progress: Progress) -> None:
        with self._lock:
            if (bar := self._bars.pop(progress, None)) is None:
                return
            bar.draw()
            if not bar.release():
                self._ended.append(bar)
            if len(self._ended) > _ENDED_WIDGETS_KEPT:
                self._ended.popleft().close()

    def pausing(self) -> AbstractContextManager[Callable[[float], None] | None]:
        """A way to wait in a cell during which the Cancel buttons still work."""
        with self._lock:
            comm_ids = [comm_id for bar in self._bars.values() for comm_id in bar.comm_ids]
        if not comm_ids or threading.current_thread().name.startswith("ipyopair-"):
            return nullcontext()
        return deliver_while_waiting(self._shell, comm_ids)

    def close(self) -> None:
        with self._lock:
            for bar in (*self._bars.values(), *self._ended):
                bar.close()
            self._bars.clear()
            self._ended.clear()

    def _tick(self) -> None:
        while True:
            with self._lock:
                if not self._bars:
                    self._is_ticking = False
                    return
                bars = list(self._bars.values())
            # Many bars share the time, so that the browser gets no more messages than from a few.
            running = sum(bar.progress.state is State.RUNNING for bar in bars)
            time.sleep(_TICK_SECONDS * max(1, running / 2))
            with self._lock, suppress(Exception):  # the kernel may be shutting down
                for bar in self._bars.values():
                    bar.draw()
                self.ticked.send()
