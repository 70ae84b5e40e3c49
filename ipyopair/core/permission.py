"""The permission table: a pure function from an effect to allow, ask or deny."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, StrEnum


class Access(StrEnum):
    """The class of a tool. `CALL` is a user's function or a server's tool."""

    READ = "read"
    TALK = "talk"
    WRITE = "write"
    RUN = "run"
    CALL = "call"


class Place(StrEnum):
    """Where a path leads once its links are resolved. The values read well in a prompt."""

    ORDINARY = "in the project"
    DOTFILE = "a dotfile"
    IGNORED = "ignored by git"
    OUTSIDE = "outside the project"
    BROAD = "in your home or root folder"
    GIT = "inside .git"


class Verdict(Enum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


@dataclass(frozen=True)
class Effect:
    """One thing that a call is about to do, with all that a person needs to judge it.

    `title` is like "Edit src/clean.py". `scope` names what "always" would cover, such as that
    file or the folder `data/`, in words that can follow "for". `preview` is the whole code, diff
    or arguments, highlighted as `language`.
    """

    access: Access
    title: str
    place: Place = Place.ORDINARY
    scope: str = ""
    preview: str = ""
    language: str = ""
    warning: str = ""

    @property
    def grant(self) -> tuple[Access, str]:
        return self.access, self.scope


@dataclass(frozen=True)
class Policy:
    """What the mode or sub-agent may do at all, and what the user has already allowed."""

    permitted: Collection[Access]
    allowed_tools: Collection[str] = ()
    grants: Collection[tuple[Access, str]] = ()


def decide(tool: str, effect: Effect, policy: Policy) -> Verdict:
    """The verdict on one effect of a tool. The strictest rule that applies wins."""
    if effect.access not in policy.permitted:
        return Verdict.DENY
    if effect.access is Access.WRITE and effect.place is not Place.ORDINARY:
        return Verdict.DENY if effect.place is Place.GIT else Verdict.ASK
    free = effect.access in (Access.READ, Access.TALK) and effect.place is Place.ORDINARY
    if free or tool in policy.allowed_tools or effect.grant in policy.grants:
        return Verdict.ALLOW
    return Verdict.ASK


def always_label(effect: Effect) -> str:
    """What answering "always" would allow, or "" where that answer is not offered."""
    if effect.access is Access.RUN:
        return "for the rest of this turn"
    if not effect.scope or (effect.access is Access.WRITE and effect.place is not Place.ORDINARY):
        return ""
    return f"for {effect.scope}"
