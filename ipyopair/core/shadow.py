"""Standing in for an object's method for a while."""

from collections.abc import Callable
from typing import Any

_ABSENT = sentinel("_ABSENT")


def shadow(holder: Any, name: str, replacement: object) -> Callable[[], None]:
    """Hide a method behind an attribute of the instance; the result takes that back."""
    attributes = vars(holder)
    previous = attributes.get(name, _ABSENT)
    attributes[name] = replacement

    def restore() -> None:
        if attributes.get(name) is not replacement:
            return  # someone has wrapped it in turn, and still calls it
        if previous is _ABSENT:
            del attributes[name]
        else:
            attributes[name] = previous

    return restore
