"""Characters to spend on context."""

from ipyopair.core.messages import Text
from ipyopair.core.secrets import redact
from ipyopair.core.text import head_and_tail

_MARK = 45  # the note that trimming leaves


class Budget:
    """What a share spends is also gone from the budget that it came from."""

    def __init__(self, characters: int, whole: Budget | None = None) -> None:
        self.left = characters
        self._whole = whole

    def share(self, fraction: float) -> Budget:
        return Budget(int(self.left * fraction), self)

    def spend(self, text: Text) -> Text:
        self.left -= length_of(text) + 2
        if self._whole:
            self._whole.spend(text)
        return text

    def fit(self, text: Text) -> Text:
        """Spend the text, trimmed to what is left."""
        return self.spend(trimmed(text, self.left))


def length_of(text: Text) -> int:
    return max(len(text.text), len(text.without_values or ""))


def trimmed(text: Text, limit: int) -> Text:
    if length_of(text) <= limit:
        return text
    room, other = max(limit - _MARK, 1), text.without_values
    return Text(
        head_and_tail(redact(text.text), room), other and head_and_tail(redact(other), room)
    )
