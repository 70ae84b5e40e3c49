"""Functions as people really write them."""

import json
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, StrEnum
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, NotRequired, TypedDict

import numpy as np
import pydantic
import pytest

from ipyopair import CommandArgument, OpairError, command
from ipyopair.commands import generators, results
from ipyopair.commands.call import Call
from ipyopair.commands.declare import from_function
from ipyopair.commands.runner import execute, run_typed
from ipyopair.pair.reference import explain
from tests.support.desk import KEY
from tests.support.screen import FakeScreen


class Frame:
    pass


FRAME = Frame()


@dataclass
class Config:
    rate: float
    out: Path = Path("out")
    layers: list[int] = field(default_factory=list)
    parent: "Config | None" = None  # noqa: UP037


class Query(pydantic.BaseModel):
    limit: int = pydantic.Field(ge=1)
    tags: list[str] = pydantic.Field(default_factory=list)


class Target(TypedDict):
    file: Path
    note: NotRequired[str]


class Mode(StrEnum):
    FAST = "fast"


class Size(Enum):
    SMALL = (1, 2)


def typed(function, text):
    call = Call(FakeScreen(), namespace={"df": FRAME, "config": Config(9)})
    return run_typed(from_function(function), text, call, execute)


def taking(annotation):
    def function(x):
        return x

    function.__annotations__["x"] = annotation
    return function


@pytest.mark.parametrize(
    ("annotation", "text", "expected"),
    [
        ("Frame", "df", FRAME),
        ("Undefined", "@df", FRAME),
        ("Undefined", "df", "df"),
        ("Undefined", "@someone", "@someone"),
        (Frame | Path, "df", FRAME),
        (Frame | Path, "a.csv", Path("a.csv")),
        (int | Frame | None, "3", 3),
        (Config, '{"rate": 1, "out": "a"}', Config(1, Path("a"))),
        (Config, '{"rate": 1, "parent": {"rate": 2}}', Config(1, parent=Config(2))),
        (Config | None, "config", Config(9)),
        (list[Query], '[{"limit": 2}]', [Query(limit=2)]),
        (Target, '{"file": "a"}', {"file": Path("a")}),
        (dict[int, Path], '{"1": "a"}', {1: Path("a")}),
        (Decimal, "0.10", Decimal("0.10")),
        (np.int64, "3", np.int64(3)),
        (Size, "SMALL", Size.SMALL),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_an_annotation_gives_its_python_value(annotation, text, expected):
    got = typed(taking(annotation), text)
    assert got == expected and type(got) is type(expected)
    json.dumps(from_function(taking(annotation)).spec.parameters)


@pytest.mark.parametrize(
    ("annotation", "text", "cause"),
    [
        (Config, '{"rate": "high"}', r"x\.rate must be number"),
        (Config, "{}", r"x\.rate is required"),
        (Query, '{"limit": 0}', r"x\.limit .*minimum"),
        (Annotated[str, pydantic.Field(max_length=1)], "ab", "maxLength"),
        (Decimal, "much", "x is not valid"),
        (Frame, "nope", "no variable named nope"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_a_value_that_does_not_fit_gives_the_rule_and_the_usage(annotation, text, cause):
    with pytest.raises(OpairError, match=f"{cause}.*\nUsage: /function X"):
        typed(taking(annotation), text)


def test_one_undefined_annotation_spares_the_others():
    def f(frame: "Frame", other: "Undefined" = None):  # noqa: F821, UP037
        return frame

    assert typed(f, "df") is FRAME


def test_a_default_is_the_functions_own():
    def f(mode: Mode = Mode.FAST, frame: Frame = "auto"):
        return mode.name, frame

    assert typed(f, "") == typed(f, "fast") == ("FAST", "auto")


def test_args_and_kwargs():
    def f(first, second=2, *rest: int, flag=False, **more):
        return first, second, rest, flag, more

    assert typed(f, "a") == ("a", 2, (), False, {})
    assert typed(f, "a 2 3 4 --flag --max-depth 5") == ("a", 2, (3, 4), True, {"max_depth": 5})


def test_partials_and_decorators():
    def add(a: "int", b: "int"):  # noqa: UP037
        """Add them."""
        return a + b

    def bare(*args, **kwargs):
        return add(*args, **kwargs)

    made = from_function(partial(add, b=5))
    assert (made.usage, made.description) == ("/add A [b=INTEGER]", "Add them.")
    assert typed(partial(add, b=5), "1") == typed(lru_cache(add), "1 5") == typed(bare, "1 b=5")


def test_a_generator_runs_to_its_end(monkeypatch):
    def count(n: int):
        yield from range(n)

    async def later():
        yield "a"

    monkeypatch.setattr(generators, "_MOST_YIELDED", 3)
    assert (typed(count, "3"), typed(later, "")) == ([0, 1, 2], ["a"])
    with pytest.raises(OpairError, match="more than 3 items"):
        typed(count, "4")


def test_command_takes_arguments_as_register_command_does():
    @command(arguments=[CommandArgument("year", "integer", enum=np.arange(2020, 2022))])
    def report(year, title="t"):
        return year, title

    assert typed(report, "2021") == (2021, "t")
    with pytest.raises(OpairError, match=r"one of \[2020, 2021\]"):
        typed(report, "1999")


def test_a_secret_default_is_used_and_never_shown():
    def fetch(auth: str = KEY, password: str = "Xk29-fjq8Zr!77", page: int = 1):
        return auth

    made = from_function(fetch)
    shown = f"{made.spec} {explain(made)}"
    assert KEY not in shown and "fjq8Zr" not in shown and "default 1" in shown
    assert typed(fetch, "") == KEY


def test_a_huge_result_is_never_cut_inside_a_secret(monkeypatch):
    monkeypatch.setattr(results, "_LONGEST", 20_000)
    for start in (19_985, 29_985):
        text = results.as_text(f"{'.' * start} {KEY} {'.' * 50_000}")
        assert KEY[:12] not in text and text.endswith("too long to keep …]")
