"""What code alone tells about a value: which rows it holds, and what was fitted on it."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from ipyopair.notebook.dataflow.steps import Step

Role = Literal["", "train", "validation", "test"]

_ROLE_WORDS: dict[Role, frozenset[str]] = {
    "train": frozenset({"train", "training", "tr", "trn", "xtrain", "ytrain", "xtr", "trainset"}),
    "test": frozenset({"test", "testing", "te", "tst", "xtest", "ytest", "xte", "testset"}),
    "validation": frozenset(
        {"val", "valid", "validation", "dev", "cal", "calib", "temp", "tmp", "rest", "cv", "blend"}
    ),
}
_LONGEST_LINEAGE = 50


def role_of(name: str) -> Role:
    """The part of the data that a name like `X_train` or `testDf` claims to hold."""
    words = {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}
    roles = [role for role, known in _ROLE_WORDS.items() if words & known]
    return roles[0] if len(roles) == 1 else ""


@dataclass(eq=False, slots=True)
class Rows:
    """A set of rows: some of those `within` other sets, or several `members` put together."""

    role: Role = ""
    within: tuple[Rows, ...] = ()
    members: tuple[Rows, ...] = ()
    parts: set[Role] = field(default_factory=set)  # the roles that were split off
    is_named: bool = False  # the code itself calls them by their role

    def subset(self, role: Role = "") -> Rows:
        within = (self, *self.within[-_LONGEST_LINEAGE:])
        for rows in within if role else ():
            rows.parts.add(role)
        return Rows(role or self.role, within, is_named=self.is_named)

    def holds(self, other: Rows) -> bool:
        return any(rows is other or rows in other.within for rows in (self, *self.members))

    @property
    def spans_split(self) -> bool:
        """Whether it has both training rows and test rows."""
        roles = self.parts.union(*({rows.role, *rows.parts} for rows in self.members))
        return not self.role and {"train", "test"} <= roles

    @property
    def is_held_out(self) -> bool:
        """Whether these are test rows, and not just a sample of the training rows by that name."""
        wholes = (rows for rows in self.within if rows.role == "train")
        return self.role == "test" and all("train" in rows.parts for rows in wholes)

    @staticmethod
    def joined(pieces: Iterable[Rows]) -> Rows:
        members = tuple(dict.fromkeys(pieces))
        if len(members) == 1:
            return members[0]
        roles = {rows.role for rows in members}
        shared = tuple(
            whole
            for whole in members[0].within
            if all(rows is whole or whole in rows.within for rows in members)
        )
        return Rows(roles.pop() if len(roles) == 1 else "", shared, members)


@dataclass(frozen=True, eq=False, slots=True)
class Fit:
    """Something learned from rows. `kind` is what it is for, like "scaling"; "" for a model."""

    name: str
    kind: str
    rows: Rows
    step: Step
    line: int


@dataclass(frozen=True, eq=False, slots=True)
class Data:
    """Any value that may hold rows. `fits` were applied to it, each to one column or to all ("").

    `learned` is set on a statistic, such as a mean.
    """

    rows: Rows = field(default_factory=Rows)
    fits: frozenset[tuple[Fit, str]] = frozenset()
    learned: Fit | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Columns:
    """Names of columns, where they are known, and the fit that chose them, if one did."""

    names: tuple[str, ...] = ()
    learned: Fit | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Estimator:
    name: str
    kind: str = ""


@dataclass(frozen=True, eq=False, slots=True)
class Function:
    node: ast.FunctionDef
    step: Step


# None is anything that holds no rows: a number, a module, a shape.
Thing = Data | Columns | Estimator | Function | bool | tuple["Thing", ...] | None


def flatten(thing: Thing) -> Iterator[Thing]:
    if isinstance(thing, tuple):
        for item in thing:
            yield from flatten(item)
    else:
        yield thing


def data_in(thing: Thing) -> list[Data]:
    return [item for item in flatten(thing) if isinstance(item, Data)]


def derived(thing: Thing) -> Data | None:
    """What is computed from these things, row by row."""
    found = data_in(thing)
    if plain := [data for data in found if not data.learned]:
        return Data(plain[0].rows, frozenset().union(*(data.fits for data in plain)))
    return found[0] if found else None
