"""Counting the join keys of live pandas and polars frames, at a cost that has a bound."""

import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

_SAMPLE = 10_000
_LARGEST_SEARCHED = 2_000_000


def library(value: object) -> str:
    """The library of an eager frame, or "". A lazy frame would have to be computed."""
    for name in ("pandas", "polars"):
        if (module := sys.modules.get(name)) and issubclass(type(value), module.DataFrame):
            return name
    return ""


@dataclass(frozen=True)
class Keys:
    """A frame's key columns. None among the `columns` stands for a pandas index."""

    frame: Any
    columns: list[Any]

    @classmethod
    def of(cls, frame: Any, columns: list[Any]) -> Keys | None:
        if not library(frame) or (None in columns and frame.index.nlevels > 1):
            return None
        is_there = all(name is None or name in frame.columns for name in columns)
        return cls(frame, columns) if is_there else None

    @property
    def size(self) -> int:
        return len(self.frame)

    @property
    def is_whole(self) -> bool:
        return self.size <= _SAMPLE

    @cached_property
    def counts(self) -> Counter[tuple[Any, ...]]:
        """How often each key occurs in the first rows."""
        head = self.frame.head(_SAMPLE)
        if library(head) == "polars":  # where a missing key matches nothing
            return Counter(head.select(self.columns).drop_nulls().rows())
        columns = (head.index if name is None else head[name] for name in self.columns)
        return Counter(zip(*map(_as_list, columns), strict=True))

    def repeated(self) -> Keys:
        """The rows whose key is not unique; of a huge frame, only its first rows."""
        if self.is_whole or self.size > _LARGEST_SEARCHED or None in self.columns:
            return self
        keys = self.frame[self.columns]
        if library(keys) == "polars":
            return Keys(keys.filter(keys.is_duplicated()), self.columns)
        return Keys(keys[keys.duplicated(keep=False)], self.columns)

    def among(self, wanted: Iterable[tuple[Any, ...]]) -> Keys:
        """The rows that may have one of these keys."""
        if self.is_whole or None in self.columns:
            return self
        keys, firsts = self.frame[self.columns], [key[0] for key in wanted]
        if library(keys) == "polars":
            return Keys(keys.filter(keys[self.columns[0]].is_in(firsts)), self.columns)
        return Keys(keys[keys[self.columns[0]].isin(firsts)], self.columns)


def _as_list(column: Any) -> list[Any]:
    """Missing keys match each other in pandas, but NaN equals nothing in Python."""
    pairs = zip(column.tolist(), sys.modules["pandas"].isna(column).tolist(), strict=True)
    return [None if is_missing else value for value, is_missing in pairs]
