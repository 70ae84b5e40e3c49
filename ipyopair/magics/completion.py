"""Tab completion in cells and in the terminal."""

import re
from collections.abc import Callable
from typing import Any

lazy from IPython.core.completer import SimpleCompletion

from ipyopair.core.errors import OpairError
lazy from ipyopair.magics.dispatch import OPTIONS
lazy from ipyopair.pair.completion import complete
lazy from ipyopair.pair.pair import Pair

_OURS = re.compile(r"\s*(?:%%agent\s|%opair\s|/)")


class Completion:
    """An IPython matcher that takes over inside our cells and keeps out of all others."""

    matcher_api_version = 2
    matcher_priority = 100

    def __init__(self, pair: Callable[[], Pair]) -> None:
        self._pair = pair
        self.__qualname__ = "ipyopair"  # IPython names its matchers by this

    def __call__(self, context: Any) -> dict[str, Any]:
        lines = [*context.full_text.split("\n")[: context.cursor_line], context.text_until_cursor]
        typed = lines[-1] if lines[-1].lstrip().startswith("%opair ") else "\n".join(lines)
        if not _OURS.match(typed):
            return {"completions": []}
        word = re.split(r"\s", typed)[-1]
        try:
            candidates = self._candidates(typed, word)
        except OpairError:  # a wrong setting is reported when the cell runs
            candidates = []
        found = [SimpleCompletion(text, type="keyword") for text in candidates]
        return {"completions": found, "matched_fragment": word, "suppress": True, "ordered": True}

    def _candidates(self, typed: str, word: str) -> list[str]:
        pair, text = self._pair(), typed.lstrip()
        if not text.startswith("%%agent"):
            return complete(pair, text.removeprefix("%opair"))
        header, newline, body = text.partition("\n")
        if newline:
            return complete(pair, body)
        wants_model = header.removesuffix(word).split()[-1] == "--model"
        choices = pair.router.known_models() if wants_model else [*pair.agents.names(), *OPTIONS]
        return [choice for choice in choices if choice.startswith(word)]
