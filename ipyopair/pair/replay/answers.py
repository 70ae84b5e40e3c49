"""Which answer each `%%agent` cell of this kernel follows, so that a follow-up goes with it."""

from collections.abc import Sequence


class Answers:
    """Cells go by their slots, and answers by their digests."""

    def __init__(self) -> None:
        self._answers: dict[str, str] = {}
        self._before: dict[str, str] = {}
        self._latest = ""
        self._latest_is_new = False

    def add(self, cell: str, answer: str, *, is_new: bool) -> None:
        # Only the first run counts. Else two cells could each follow the other, and never settle.
        self._before.setdefault(cell, self._latest)
        self._answers[cell] = answer
        self._latest, self._latest_is_new = cell, is_new

    def before(self, cell: str) -> list[str]:
        """The cell that this one follows and its answer, if there is one."""
        earlier = self._before[cell]
        return [earlier, self._answers[earlier]] if earlier else []

    def still_leads_to(self, cell: str, before: Sequence[str]) -> bool:
        """Whether what `before` gave for this cell, perhaps in another kernel, is still so."""
        if not before:
            return True
        earlier, answer = before
        if earlier not in self._answers and cell not in self._answers and self._latest_is_new:
            earlier = self._latest  # another question stands in its place
        return self._answers.get(earlier, answer) == answer
