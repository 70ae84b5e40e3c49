import shlex
from datetime import date
from enum import Enum
from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ipyopair import OpairError
from ipyopair.commands.call import Call
from ipyopair.commands.declare import from_function
from ipyopair.commands.runner import execute, run_typed
from ipyopair.commands.slash import split_words
from tests.support.screen import FakeScreen


def score(table: str, limit: int = 100, tags: list[str] | None = None, dry_run: bool = False):
    return table, limit, tags, dry_run


def typed(function, text, **namespace):
    call = Call(FakeScreen(), namespace=namespace)
    return run_typed(from_function(function), text, call, execute)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sales", ("sales", 100, None, False)),
        ("007 5", ("007", 5, None, False)),
        ("limit=5 'my table'", ("my table", 5, None, False)),
        ('t tags=["a b", "c"] --dry-run', ("t", 100, ["a b", "c"], True)),
        ("t 1 '[\"a\"]' dry_run=True", ("t", 1, ["a"], True)),
        (r"C:\data\new --limit -3", (r"C:\data\new", -3, None, False)),
        (r'"C:\my data\"', ("C:\\my data\\", 100, None, False)),
        (r"\\server\share", (r"\\server\share", 100, None, False)),
        ('"a=b" --limit=2', ("a=b", 2, None, False)),
        ("https://host/x?a=b", ("https://host/x?a=b", 100, None, False)),
        ("t --dry-run false", ("t", 100, None, False)),
        ("--dry-run t", ("t", 100, None, True)),
        (r"C:\data\ 5", ("C:\\data\\", 5, None, False)),
        (r'"C:\my data\" "5"', ("C:\\my data\\", 5, None, False)),
        (r"my\ table", ("my table", 100, None, False)),
        ("table=", ("", 100, None, False)),
    ],
)
def test_arguments(text, expected):
    assert typed(score, text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "table is required"),
        ("t 3.7", "limit must be integer"),
        ("t limt=3", "Did you mean limit"),
        ("t limit=1 limit=2", "given twice"),
        ("t 1 [] no extra", "too many"),
        ("'open", "never closed"),
        ("t --limit", "needs a value"),
        ("t tags=[1]", r"tags\[0\] must be string"),
        ("t tags=" + "[" * 100_000, "tags must be array.* as JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_names_its_cause_and_the_usage(text, cause):
    with pytest.raises(OpairError, match=cause) as error:
        typed(score, text)
    assert str(error.value).endswith("TABLE [limit=INTEGER] [tags=ARRAY] [--dry-run]")


def test_python_spellings_for_an_untyped_parameter():
    def f(flag, column, size, name):
        return flag, column, size, name

    assert typed(f, "False None (3,4) 'False'") == (False, None, [3, 4], "False")


class Colour(Enum):
    RED = "red"


class Frame:
    pass


def test_annotations_become_python_values():
    def f(frame: Frame, on: date, to: Path, colour: Colour, how: Literal[1, 2], *rest: int, n=1.5):
        return frame, on, to, colour, how, rest, n

    frame = Frame()
    got = typed(f, "df 2027-01-04 out.csv red 2 7 8 n=2", df=frame)
    assert got == (frame, date(2027, 1, 4), Path("out.csv"), Colour.RED, 2, (7, 8), 2)
    with pytest.raises(OpairError, match="no variable named other"):
        typed(f, "other 2027-01-04 out.csv red 2")
    with pytest.raises(OpairError, match="Argument on is not valid"):
        typed(f, "df yesterday out.csv red 2", df=frame)


@pytest.mark.parametrize(
    "notes",
    [
        "Args:\n    limit (int): At most\n        this many.\n\nReturns:\n    Rows.",
        "Parameters\n----------\nlimit : int\n    At most\n    this many.\n",
        ":param int limit: At most\n    this many.\n:returns: Rows.",
    ],
)
def test_docstring_styles(notes):
    def f(limit: int): ...

    f.__doc__ = f"Score it.\n\n{notes}"
    command = from_function(f)
    assert command.description == "Score it."
    assert command.parameters["properties"]["limit"]["description"] == "At most this many."


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text()))
def test_shell_quoting_round_trips(words):
    assert split_words(shlex.join(words)) == words


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("ab1 =-\"'\\[]{},:.\n", max_size=30))
def test_any_text_gives_arguments_or_a_short_error(text):
    try:
        assert isinstance(typed(score, text)[0], str)
    except OpairError as error:
        assert len(str(error).splitlines()) <= 3


type Ids = list[int]
type Pair[T] = tuple[T, T]
type Tree = list[Tree] | int


def test_type_aliases_and_names_that_are_defined_later():
    def f(ids: Ids, size: Pair[int], tree: Tree, frame: Later):  # noqa: F821
        return ids, size, tree, frame

    assert typed(f, "[1] [2,3] [[4]] @df", df="rows") == ([1], (2, 3), [[4]], "rows")
    with pytest.raises(OpairError, match=r"ids\[0\] must be integer"):
        typed(f, '["a"] [2,3] 4 5')
