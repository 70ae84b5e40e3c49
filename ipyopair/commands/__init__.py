"""The one Command type: registry, validation, approval and background tasks."""

from collections.abc import Callable
from typing import Any

from ipyopair.core.signal import Signal

# Sent with each function that `@command` marks, so that a live kernel can take it up at once.
# It stands here so that listening costs no import.
declared: Signal[[Callable[..., Any]]] = Signal()
