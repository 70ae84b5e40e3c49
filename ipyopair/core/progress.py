"""How far a command has come. Reporting only sets fields; a bar reads them when it likes."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from ipyopair.core.cancel import Cancel
from ipyopair.core.secrets import redact
from ipyopair.core.text import one_line


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"  # its kernel died


@dataclass(eq=False)
class Progress:
    """`done` is a percentage, or a count where there is a `total`; None is "not known"."""

    label: str
    in_background: bool = False
    cancel: Cancel = field(default_factory=Cancel)
    state: State = State.QUEUED
    text: str = ""
    done: float | None = None
    total: float | None = None
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None
    on_first_report: Callable[[], object] | None = None

    @property
    def is_over(self) -> bool:
        return self.ended is not None

    @property
    def fraction(self) -> float | None:
        if self.state is State.DONE:
            return 1.0
        whole = 100 if self.total is None else self.total
        return None if self.done is None or not whole > 0 else max(0.0, min(1.0, self.done / whole))

    def end(self, state: State) -> None:
        self.state, self.ended = state, time.monotonic()

    def detail(self) -> str:
        """The standing, and the handler's own words while they still apply."""
        words = "" if self.state is State.DONE else one_line(redact(self.text), 120)
        return " · ".join(filter(None, (self.standing(), words)))

    def standing(self) -> str:
        """A few words, such as "40/200, 12 s left" or "done in 3 s"."""
        elapsed = (self.ended or time.monotonic()) - self.started
        if self.is_over:
            return f"{self.state} {'in' if self.state is State.DONE else 'after'} {_span(elapsed)}"
        if self.cancel.requested:
            return "stopping…"
        if (fraction := self.fraction) is None:
            return f"running for {_span(elapsed)}" if self.state is State.RUNNING else self.state
        count = f"{fraction:.0%}" if self.total is None else f"{self.done:,.0f}/{self.total:,.0f}"
        return f"{count}, {_span(elapsed * (1 - fraction) / fraction)} left" if fraction else count


def _span(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s" if rest else f"{seconds:.1f} s"
