"""The variables that have changed since the last message, and the ones that it names."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ipyopair.commands.call import Input
from ipyopair.core.cells import CellRun
from ipyopair.core.messages import Text, join_texts
from ipyopair.kernel import kinds
from ipyopair.kernel.kinds import Kind
from ipyopair.kernel.preview import listed, shape_of
from ipyopair.kernel.reach import Reach, reach_of, words_of
from ipyopair.kernel.summaries import summary
from ipyopair.kernel.tables import learn_column_secrets
from ipyopair.pair.context.budget import Budget, length_of, trimmed
from ipyopair.pair.context.mentions import Mentions
from ipyopair.sdk.assistant import Briefing
lazy from ipyopair.kernel.questions import glance

_MOST_NAMED = 8
_MOST_SUMMARIES = 40
_MOST_NAMES = 100
_SMALLEST_GLANCE = 200
_SUMMARY_CHARACTERS = 2000
_PARSED_CHARACTERS = 6000  # of the latest cells; in the rest, any word may be a changed variable
_RECENT_CELLS = 20
_FIXED = (Kind.ATOM, Kind.FUNCTION)  # nothing changes these in place


class Variables:
    """Changes are told from identities, shapes and the code that ran, so no data is ever read."""

    def __init__(
        self, shell: Any, values: dict[str, Any], runs: Sequence[CellRun], briefing: Briefing
    ) -> None:
        self._values = values
        self._call, self._facts = briefing.call, briefing.seen.facts
        before = self._facts.get("variables", {})
        now = self._facts["variables"] = {name: _stamp(value) for name, value in values.items()}
        touched = _touched(shell, runs, values) if before else set()
        changed = [name for name in now if now[name] != before.get(name) or name in touched]
        recent = _recently_used(runs, values)
        changed.reverse()  # the newest first, after those that the latest cells use
        self._changed = dict.fromkeys(sorted(changed, key=lambda n: recent.get(n, len(recent))))
        self._deleted = [name for name in before if name not in now]
        # This comes first, because the cells' outputs may show these frames.
        for name in list(recent)[:_MOST_SUMMARIES]:
            learn_column_secrets(values[name])

    def named(self, mentions: Mentions, budget: Budget) -> list[Text]:
        """A closer look at each variable that the message names, unless the model has had it."""
        self._call.ledger.inputs.update(Input("variable", name) for name in mentions.named)
        if not mentions.named:
            return []
        given = self._facts["glances"] = dict(self._facts.get("glances", {}))
        heading, parts = Text("[ipyopair] Variables that the message names:"), []
        budget.spend(heading)
        names = mentions.named[: min(_MOST_NAMED, budget.left // _SMALLEST_GLANCE)]
        for done, name in enumerate(names):
            text = glance(name, self._values[name])
            if name in mentions.attached or name in self._changed or given.get(name) != text:
                given[name] = text
                parts.append(budget.share(1 / (len(names) - done)).fit(text))
                self._changed.pop(name, None)
        return [join_texts([heading, *parts], "\n\n")] if parts else []

    def changed(self, budget: Budget) -> list[Text]:
        """Summaries for the latest as far as there is room, and names for the others."""
        parts = []
        if self._deleted:
            gone = listed(self._deleted, len(self._deleted), _MOST_NAMES)
            parts.append(budget.share(0.3).fit(Text(f"[ipyopair] Deleted variables: {gone}")))
        if self._changed:
            lines = [budget.spend(Text("[ipyopair] New or changed variables:"))]
            lines += self._summaries(budget.share(0.8))
            if rest := list(self._changed)[len(lines) - 1 :]:
                names = listed(rest, len(rest), min(_MOST_NAMES, max(budget.left // 20, 1)))
                lines.append(budget.fit(Text(f"Not summarised: {names}")))
            parts.append(join_texts(lines))
        return parts

    def _summaries(self, budget: Budget) -> list[Text]:
        lines = []
        for name in list(self._changed)[:_MOST_SUMMARIES]:
            limit = min(_SUMMARY_CHARACTERS, max(budget.left // 2, _SMALLEST_GLANCE))
            line = trimmed(summary(name, self._values[name]), limit)
            if length_of(line) > budget.left:
                break
            lines.append(budget.spend(line))
        return lines


def _stamp(value: object) -> tuple[object, ...]:
    with suppress(Exception):
        if kinds.kind_of(value) is Kind.ESTIMATOR:  # fitting adds attributes
            return id(value), len(kinds.attributes(value))
        return id(value), shape_of(value)
    return (id(value),)


def _touched(shell: Any, runs: Sequence[CellRun], values: dict[str, Any]) -> set[str]:
    """The names that the cells assigned or seem to have changed in place, and their aliases."""
    bound, altered, room = set[str](), set[str](), _PARSED_CHARACTERS
    for run in reversed(runs):
        reach = Reach()
        if (room := room - len(run.source)) < 0:
            reach.add_text(run.source)
        else:
            reach = reach_of(_as_python(shell, run.source), shell.user_ns)
        bound |= reach.bound
        altered |= reach.altered
    mutable = (
        name for name in altered & values.keys() if kinds.kind_of(values[name]) not in _FIXED
    )
    objects = {id(values[name]) for name in mutable}
    return bound | {name for name, value in values.items() if id(value) in objects}


def _as_python(shell: Any, source: str) -> str:
    with suppress(Exception):
        if "%" in source or "!" in source or "?" in source:
            return str(shell.input_transformer_manager.transform_cell(source))
    return source


def _recently_used(runs: Sequence[CellRun], values: dict[str, Any]) -> dict[str, int]:
    """The rank of each variable that the latest cells spell out, latest first."""
    sources = (run.source[-_PARSED_CHARACTERS:] for run in reversed(runs[-_RECENT_CELLS:]))
    words = dict.fromkeys(word for source in sources for word in words_of(source) if word in values)
    return {word: rank for rank, word in enumerate(words)}
