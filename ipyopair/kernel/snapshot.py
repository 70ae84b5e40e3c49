"""The variables that some code can touch, kept so that its run can be taken back."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

from ipyopair.kernel import kinds, memory, parts
from ipyopair.kernel.fingerprint import live_fingerprint
from ipyopair.kernel.reach import Reach, is_notebook_function

_MEMORY_SHARE = 0.25
_MOST_PARTS = 500_000  # in one variable; more would take many seconds to save and to compare
_ABSENT = sentinel("_ABSENT")
_RESULT_NAME = re.compile(r"_{1,3}|_\d+|Out")

# Memory is the process's, so all snapshots share one allowance. The oldest come first.
_held: WeakKeyDictionary[Snapshot, None] = WeakKeyDictionary()


@dataclass
class _Variable:
    """One name: what it stood for before the run, and what the run left of it."""

    old: Any = _ABSENT
    size: int = 0
    steps: list[parts.Restore] = field(default_factory=list)
    old_before: bytes | None = None  # fingerprints of the old object, before and after the run
    old_after: bytes | None = None
    altered: bool = False
    left: bytes | None = None  # the fingerprint of what the name stood for after the run


class Snapshot:
    """Plans at once, copies at `take`, and after `settle` holds only what the run changed.

    It follows the `Undo` protocol.
    """

    def __init__(self, shell: Any, reach: Reach) -> None:
        self.too_large: list[str] = []
        self.changed: list[str] = []
        self.created: list[str] = []
        self.deleted: list[str] = []
        self._shell = shell
        self._namespace = shell.user_ns
        self._reach = reach
        self._variables: dict[str, _Variable] = {}
        self._not_kept: dict[str, str] = {}  # why, by name
        self._allowance = int(memory.free_bytes() * _MEMORY_SHARE)
        self._plan()

    @property
    def size(self) -> int:
        return sum(variable.size for variable in self._variables.values())

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to restore, and nothing to name as lost."""
        return not (self._variables or self._not_kept)

    def _plan(self) -> None:
        """Choose what fits, smallest first. An object that several names reach counts once."""
        found = self._reachable()
        counted: set[int] = set()
        room = self._allowance
        for name in sorted(found, key=lambda name: sum(found[name].values())):
            size = sum(size for part, size in found[name].items() if part not in counted)
            if size > room or len(found[name]) > _MOST_PARTS:
                self.too_large.append(name)
                self._not_kept[name] = "it was too large to keep"
            elif name not in self._not_kept:
                room -= size
                counted.update(found[name])
                self._variables[name] = _Variable(size=size)

    def _reachable(self) -> dict[str, dict[int, int]]:
        """For each variable in reach, the sizes of its parts by their ids."""
        reach, found = self._reach, dict[str, dict[int, int]]()
        names = self._bindings().keys() | filter(_RESULT_NAME.fullmatch, reach.used)
        names &= self._namespace.keys()
        while True:
            if reach.anything:
                reach.used |= names
            if not (waiting := (names & (reach.used | reach.bound)) - found.keys()):
                return found
            for name in waiting:
                found[name] = self._survey(name)

    def _survey(self, name: str) -> dict[int, int]:
        sizes = {}
        try:
            for part in islice(self._parts(name), _MOST_PARTS + 1):
                sizes[id(part)] = parts.size_of(part)
                if is_notebook_function(part, self._namespace):
                    self._reach.add_function(part)
        except Exception:  # an object that cannot be read must not keep the code from running
            self._not_kept[name] = "it could not be copied"
        return sizes

    def _parts(self, name: str) -> Iterator[Any]:
        return parts.parts_of(self._namespace[name], never=self._namespace)

    def _bindings(self) -> dict[str, Any]:
        return kinds.user_variables(self._shell, private=True)

    def take(self) -> None:
        """Save what was planned. Older snapshots give way where memory is short."""
        for older in list(_held):
            if self.size + sum(snapshot.size for snapshot in _held) > self._allowance:
                older._forget()
        _held[self] = None
        saved: dict[int, list[parts.Restore]] = {}
        for name in self._bindings().keys() - self._not_kept.keys():
            self._variables.setdefault(name, _Variable())
        for name, variable in self._variables.items():
            variable.old = self._namespace.get(name, _ABSENT)
            if name in self._reach.used and variable.old is not _ABSENT:
                self._save(name, variable, saved)

    def _save(self, name: str, variable: _Variable, saved: dict[int, list[parts.Restore]]) -> None:
        variable.old_before, complete = live_fingerprint(variable.old)
        if not (complete or kinds.is_imported(variable.old)):
            self._not_kept[name] = "whatever happened inside it"
        for part in self._parts(name):
            if id(part) not in saved:
                saved[id(part)] = []
                with suppress(Exception):  # if it changes, the check after restoring names it
                    saved[id(part)] = parts.save(part)
            variable.steps += saved[id(part)]

    def settle(self) -> None:
        """Compare with what the run left, and let go of all that it did not change."""
        for name, value in self._bindings().items():
            is_new = name not in self._variables and name not in self._not_kept
            if is_new and not kinds.is_imported(value):  # later cells may count on an import
                self._variables[name] = _Variable()
        for name, variable in list(self._variables.items()):
            now = self._namespace.get(name, _ABSENT)
            if variable.old_before is not None:
                variable.old_after = _print(variable.old)
            variable.altered = variable.old_after != variable.old_before
            if not variable.altered:
                variable.steps = []
                if now is variable.old:
                    del self._variables[name]
                    continue
            variable.left = variable.old_after if now is variable.old else _print(now)
            if variable.old is _ABSENT:
                self.created.append(name)
            else:
                (self.deleted if now is _ABSENT else self.changed).append(name)

    def _forget(self) -> None:
        for name in [name for name, variable in self._variables.items() if variable.size]:
            del self._variables[name]
            self._not_kept[name] = "its copy made room for a later one"

    def _changed_since(self) -> list[str]:
        return [name for name, kept in self._variables.items() if not self._is_as_left(name, kept)]

    def _is_as_left(self, name: str, variable: _Variable) -> bool:
        now = self._namespace.get(name, _ABSENT)
        if now is _ABSENT and variable.old is _ABSENT:
            return True
        if _print(now) != variable.left:
            return False
        return now is variable.old or _is_untouched(variable)

    def conflict(self) -> str:
        names = self._changed_since()
        if not names or len(names) < len(self._variables):
            return ""  # `restore` leaves those alone
        return f"you have changed {', '.join(names)} since"

    def restore(self) -> list[str]:
        for name in self._changed_since():
            del self._variables[name]
            self._not_kept[name] = "you have changed it since"
        for name, variable in self._variables.items():
            for step in variable.steps:
                with suppress(Exception):  # the check below names it
                    step()
            if variable.old is _ABSENT:
                self._namespace.pop(name, None)
            else:
                self._namespace[name] = variable.old
        for name, variable in self._variables.items():
            if variable.altered and _print(variable.old) != variable.old_before:
                self._not_kept[name] = "not all of it could be put back"
        self._variables = {}
        return [f"{name} ({why})" for name, why in self._not_kept.items()]


def _print(value: object) -> bytes | None:
    return None if value is _ABSENT else live_fingerprint(value)[0]


def _is_untouched(variable: _Variable) -> bool:
    """Whether the old object, which may live on under another name, is as the run left it."""
    return not variable.altered or _print(variable.old) == variable.old_after
