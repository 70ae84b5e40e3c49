"""What a running command has at hand, and the ledger of what its turn used and changed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import Declined, NobodyToAsk
from ipyopair.core.messages import Image, Text
from ipyopair.core.permission import Access, Effect, Place, Policy, Verdict, always_label, decide
from ipyopair.core.protocols import Approval, Screen
from ipyopair.core.signal import Signal


class Undo(Protocol):
    """How to take one change back."""

    def conflict(self) -> str:
        """Why restoring would overwrite the user's later work, or "" if it would not."""

    def restore(self) -> list[str]:
        """Take the change back; the result names whatever could not be restored."""


class Change(NamedTuple):
    """Something that a tool really did, like "Edited src/clean.py (+2 -1)"."""

    description: str
    undo: Undo | None = None


class Input(NamedTuple):
    """Something that a turn's answer depends on. A file's name is its absolute path, and a
    cell's is its id. An "opaque" input cannot be hashed, so it rules replay out.
    """

    kind: Literal["variable", "file", "cell", "opaque"]
    name: str


@dataclass
class Ledger:
    """One turn's record, shared by all of its calls and sub-agents."""

    changes: list[Change] = field(default_factory=list)
    inputs: set[Input] = field(default_factory=set)
    grants: set[tuple[Access, str]] = field(default_factory=set)  # these end with the turn
    # By notebook, the first index that the calls of the latest reply have moved a cell to or from.
    moved_cells: dict[str, int] = field(default_factory=dict)
    printed: list[Text | Image] = field(default_factory=list)  # by the user's latest command
    acted: bool = False  # a write or run tool was called, whatever came of it
    declined: bool = False
    is_preview: bool = False  # of /context, so no model sees what is read
    before_change: Signal[[]] = field(default_factory=Signal)  # after approval, before the deed

    def take_printed(self) -> list[Text | Image]:
        printed, self.printed = self.printed, []
        return printed


@dataclass(frozen=True)
class Call:
    """The surroundings of a turn or command. A handler with a `call: Call` parameter gets it."""

    screen: Screen
    cancel: Cancel = field(default_factory=Cancel)
    ledger: Ledger = field(default_factory=Ledger)
    grants: set[tuple[Access, str]] = field(default_factory=set)  # these last for the session
    allowed_tools: Collection[str] = ()
    permitted: Collection[Access] = tuple(Access)
    namespace: Mapping[str, Any] = field(default_factory=dict)  # the kernel's variables, if any
    files_seen: dict[Path, bytes | None] | None = None  # by a sub-agent, which has its own view
    tool: str = ""
    by_model: bool = False
    wait: bool = False  # an async command blocks until it has its result

    def authorise(self, *effects: Effect) -> None:
        """Return if every effect is allowed, asking where needed; else raise `Declined`."""
        for effect in effects:
            if self._verdict(effect) is Verdict.DENY:
                why = "inside .git" if effect.place is Place.GIT else "in this mode"
                raise Declined(f"{effect.title} is not allowed {why}.")
        for effect in effects:
            if self._verdict(effect) is Verdict.ASK:
                self._ask(effect)
        self.cancel.check()
        if any(effect.access in (Access.WRITE, Access.RUN) for effect in effects):
            self.ledger.before_change.send()

    def may(self, effect: Effect) -> bool:
        """Whether the effect is allowed without asking."""
        return self._verdict(effect) is Verdict.ALLOW

    def confirm(self, approval: Approval) -> None:
        """Ask a question that no setting can answer beforehand; raise `Declined` on a no."""
        if not self.screen.approve(approval).approved:
            raise Declined("Declined; nothing was changed.")

    def _verdict(self, effect: Effect) -> Verdict:
        policy = Policy(self.permitted, self.allowed_tools, self.grants | self.ledger.grants)
        return decide(self.tool, effect, policy)

    def _ask(self, effect: Effect) -> None:
        where = "" if effect.place is Place.ORDINARY else f" ({effect.place})"
        always = always_label(effect)
        question = Approval(
            effect.title + where, effect.preview, effect.language, effect.warning, always
        )
        try:
            decision = self.screen.approve(question)
        except NobodyToAsk:
            raise NobodyToAsk(
                f"Declined, because nobody can approve it here: {question.title}\n"
                f"Run the cell in a live front end, or add {self.tool!r} to Opair.allow."
            ) from None
        if not decision.approved:
            self.ledger.declined = True
            reason = f" Their reason: {decision.reason}" if decision.reason else ""
            raise Declined(f"The user declined: {effect.title}.", reason)
        if decision.always and always:
            (self.ledger.grants if effect.access is Access.RUN else self.grants).add(effect.grant)
