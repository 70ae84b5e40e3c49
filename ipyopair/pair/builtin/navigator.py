"""Navigator mode: findings under each cell, and a model's comments from the background."""

from collections.abc import Sequence

from ipyopair.commands.results import WITHHELD
from ipyopair.core.board import Row
from ipyopair.core.cells import CellRun, Finding
from ipyopair.core.messages import Text
from ipyopair.sdk.assistant import Briefing
lazy from ipyopair.pair.navigator.navigator import Navigator
lazy from ipyopair.pair.pair import Pair

_MOST_TOLD = 5


class NavigatorMode:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._navigator: Navigator | None = None
        self._comments: list[Row] = []

    def follow_mode(self) -> None:
        running, self._navigator = self._navigator, None
        if running:
            running.stop()
        if self._pair.mode == "navigator":
            self._navigator = Navigator(self._pair, self._comments)

    def cell_checked(self, run: CellRun, findings: Sequence[Finding]) -> None:
        if self._navigator and self._navigator.project.root != self._pair.project.root:
            self.follow_mode()  # after `%cd`, it starts afresh in the other project
        if navigator := self._navigator:
            navigator.cell_ran(run, findings)

    def forget(self) -> None:
        self._comments.clear()
        self._pair.board.remove("navigator")

    def context(self, briefing: Briefing) -> list[Text]:
        """The comments since the last message, so that the user can ask about them."""
        told, comments = briefing.seen.events.get("comments", 0), list(self._comments)
        briefing.seen.events["comments"] = len(comments)
        lines = [f"- On {row.detail}: {row.text}" for row in comments[told:] if row.level == "info"]
        head = "[ipyopair] As navigator, you commented in the sidebar:"
        text = Text("\n".join([head, *lines[-_MOST_TOLD:]]), f"{head} {WITHHELD}")
        return [text] if lines else []


def install(pair: Pair) -> None:
    if pair.cell_log:
        mode = NavigatorMode(pair)
        pair.cell_checked.connect(mode.cell_checked)
        pair.mode_changed.connect(mode.follow_mode)
        pair.session_ended.connect(mode.forget)
        pair.context_sources.append(mode.context)
