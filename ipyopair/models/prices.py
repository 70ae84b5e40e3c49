"""A model's list price and window, from genai-prices.

That package takes longer to import than all of ipyopair, and more memory. So it loads only while a
request is under way, and what it says of a model is stored for later kernels.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any, NamedTuple
lazy from importlib.metadata import PackageNotFoundError, version

lazy from genai_prices.data_snapshot import get_snapshot

from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Usage
from ipyopair.core.protocols import Documents

_loaded = threading.Event()


class Rates(NamedTuple):
    """Each tier is the prompt size above which it applies, and then the USD for a million tokens
    that are new, read from the cache, written to it, and put out. An unlisted model has none."""

    window: int | None = None
    tiers: Sequence[Sequence[float]] = ()
    per_request: float = 0
    until: float | None = None  # the time from which other prices may apply

    @property
    def is_current(self) -> bool:
        return self.until is None or time.time() < self.until

    def cost(self, usage: Usage) -> float | None:
        new = usage.input - usage.cached - usage.cache_written
        if not self.tiers or not (usage.input or usage.output) or new < 0:
            return None  # with `new` below zero, the server's counts contradict each other
        reached = [tier for tier in self.tiers if usage.input > tier[0]]
        _, *prices = reached[-1] if reached else self.tiers[0]
        counts = new, usage.cached, usage.cache_written, usage.output
        return sum(p * n for p, n in zip(prices, counts, strict=True)) / 1e6 + self.per_request


class PriceTag:
    """One model's entry in the price list. `provider` is the id that genai-prices has for it."""

    def __init__(self, provider: str, model: str, stored: Documents) -> None:
        self._provider, self._model, self._stored = provider, model, stored

    @property
    def window(self) -> int | None:
        """None if it is not known by now."""
        rates = self._rates or self._current()
        return rates.window if rates else None

    def expect_reply(self) -> None:
        if not self._current():
            _start_loading()

    def cost(self, usage: Usage) -> float | None:
        """In USD, or None where the price is not known."""
        if not self._current():
            _start_loading().join()
        return rates.cost(usage) if (rates := self._current()) else None

    @cached_property
    def _key(self) -> str:
        return f"{_edition()} {self._provider} {self._model}"

    @cached_property
    def _rates(self) -> Rates | None:
        with suppress(OpairError, TypeError):  # what is missing or damaged is looked up anew
            return Rates(**self._stored.get(self._key))
        return None

    def _current(self) -> Rates | None:
        """The rates of this moment, if that needs no wait."""
        if (rates := self._rates) and rates.is_current:
            return rates
        if not _loaded.is_set():
            return None
        self._rates = rates = look_up(self._provider, self._model, datetime.now(UTC))
        if rates.is_current:
            with suppress(OpairError):
                self._stored.put(self._key, rates._asdict())
        return rates


def look_up(provider: str, model: str, now: datetime) -> Rates:
    try:
        _, listed = get_snapshot().find_provider_model(model, None, provider, None)
    except LookupError:
        return Rates()
    price = listed.get_prices(now)
    cache_prices = price.cache_read_mtok, price.cache_write_mtok
    kinds = [price.input_mtok, *(price.input_mtok if p is None else p for p in cache_prices)]
    kinds.append(price.output_mtok)
    starts = {0, *(tier.start for kind in kinds for tier in getattr(kind, "tiers", ()))}
    tiers = [[start, *(_above(start, kind) for kind in kinds)] for start in sorted(starts)]
    per_request = _above(0, price.requests_kcount) / 1000
    return Rates(listed.context_window, tiers, per_request, _next_change(listed.prices, now))


def _above(start: int, price: Any) -> float:
    """The price, which may have tiers, for a prompt of just over `start` tokens."""
    reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(price, "base", price) or 0)


def _next_change(prices: Any, now: datetime) -> float | None:
    changes = []
    for condition in (each.constraint for each in prices) if isinstance(prices, list) else ():
        if day := getattr(condition, "start_date", None):
            if day > now.date():
                changes.append(datetime(day.year, day.month, day.day, tzinfo=UTC))
        elif condition:  # such as the time of day: these are looked up for each reply
            changes.append(now)
    return min(changes).timestamp() if changes else None


@cache
def _edition() -> str:
    try:
        return version("genai-prices")
    except PackageNotFoundError:
        return ""


@cache
def _start_loading() -> threading.Thread:
    loader = threading.Thread(target=_load, name="ipyopair-prices", daemon=True)
    loader.start()
    return loader


def _load() -> None:
    with suppress(Exception):  # answers do not depend on it
        get_snapshot()
        _loaded.set()
