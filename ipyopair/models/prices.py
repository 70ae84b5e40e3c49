"""Prices and windows from genai-prices, which takes too long to import for anyone to wait on."""

import threading
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from ipyopair.core.messages import Usage

_loaded = threading.Event()


@cache
def start_loading() -> threading.Thread:
    loader = threading.Thread(target=_load, name="ipyopair-prices", daemon=True)
    loader.start()
    return loader


def _load() -> None:
    with suppress(Exception):  # answers do not depend on it
        from genai_prices.data_snapshot import get_snapshot

        get_snapshot()
        _loaded.set()


def window(provider: str, model: str) -> int | None:
    """The model's window, if it is known by now."""
    found = _find(provider, model) if provider and _loaded.is_set() else None
    return found[1].context_window if found else None


def cost(provider: str, model: str, usage: Usage) -> float | None:
    """In USD, or None where the price is not known."""
    start_loading().join()
    found = _find(provider, model) if _loaded.is_set() else None
    if not found or not (usage.input or usage.output):
        return None
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cached,
        cache_write_tokens=usage.cache_written,
    )
    try:
        return float(found[1].calc_price(counts, found[0]).total_price)
    except ValueError:  # the server's counts contradict each other
        return None


@lru_cache(maxsize=64)
def _find(provider: str, model: str) -> tuple[Any, Any] | None:
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider_model(model, None, provider, None)
    except LookupError:
        return None
