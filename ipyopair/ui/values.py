"""What a command returned, as the tables and text that a person would want to see."""

import dataclasses
import reprlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

lazy from IPython.core.pylabtools import print_figure

from ipyopair.core.events import Code, Event, Listing, Notice, Quiet, Table, Value
from ipyopair.core.text import head_and_tail, one_line

ROWS = 200
COLUMNS = 30
CELL_CHARACTERS = 300
TEXT_CHARACTERS = 50_000
_PARTS = 10  # tables, figures and long texts inside one dict
_RICH = ("html", "markdown", "png", "jpeg", "svg", "latex", "mimebundle")

_brief = reprlib.Repr()
_brief.maxlevel = 4
_brief.maxdict = _brief.maxlist = _brief.maxtuple = _brief.maxset = _brief.maxfrozenset = 20
_brief.maxstring = _brief.maxother = _brief.maxlong = CELL_CHARACTERS


def value_events(value: Any) -> Iterator[Event]:
    """The events that show a value. A `Value` among them is an object that draws itself."""
    if value is None:
        yield Quiet("Done")
    elif _draws_itself(value):
        yield Value(value)
    elif isinstance(value, str):
        yield _text(value)
    elif fields := _fields(value):
        yield from _mapping(fields)
    elif _is_records(value):
        yield from _records(value)
    elif (
        isinstance(value, list | tuple) and len(value) <= _PARTS and any(map(_draws_itself, value))
    ):
        for item in value:  # as from `return train, test`
            yield Value(item) if _draws_itself(item) else _text(bounded_repr(item))
    elif isinstance(value, list | tuple | set | frozenset) and value:
        yield Listing("", [_cell(item) for item in islice(value, ROWS)])
        yield from _left_out(len(value), ROWS, "items")
    else:
        yield _text(bounded_repr(value))


def bounded_repr(value: object) -> str:
    try:
        text = repr(value[:TEXT_CHARACTERS] if isinstance(value, bytes | bytearray) else value)
    except Exception as error:
        return f"<{type(value).__name__} whose repr raised {type(error).__name__}>"
    return head_and_tail(text, TEXT_CHARACTERS)


def rich_bundle(shell: Any, value: object) -> tuple[dict[str, Any], dict[str, Any]]:
    """The data and metadata of the output in which an object draws itself."""
    figure = _figure_of(value)
    bundle, metadata = shell.display_formatter.format(value if figure is None else figure)
    if figure is not None:
        if not any(kind.startswith("image/") for kind in bundle):  # pyplot is not in use
            bundle["image/png"] = print_figure(figure, "png", base64=True)
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close(figure)  # or the end of the cell would show it again
    return bundle, metadata


def _figure_of(value: Any) -> Any:
    """The matplotlib figure that the value is, or is a part of; else None."""
    artists = sys.modules.get("matplotlib.artist")
    return value.figure if artists and isinstance(value, artists.Artist) else None


def _draws_itself(value: object) -> bool:
    methods = ("_ipython_display_", *(f"_repr_{form}_" for form in _RICH))
    return _figure_of(value) is not None or any(hasattr(type(value), name) for name in methods)


def _text(text: str) -> Event:
    if not text.strip():
        return Quiet("Done; the result is blank")
    text = head_and_tail(text, TEXT_CHARACTERS)
    return Code(text) if "\n" in text.strip() else Notice(text.strip())


def _fields(value: Any) -> Mapping[Any, Any]:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f.name: getattr(value, f.name, None) for f in dataclasses.fields(value) if f.repr}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=False))
    return value if isinstance(value, Mapping) else {}


def _is_records(value: object) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(map(_fields, value[:ROWS]))


def _is_large(value: object) -> bool:
    if isinstance(value, str):
        return len(value) > CELL_CHARACTERS or "\n" in value.strip()
    return _is_records(value) or _draws_itself(value)


def _mapping(fields: Mapping[Any, Any]) -> Iterator[Event]:
    """One table of the small values; each table, figure or long text follows under its key."""
    shown = dict(islice(fields.items(), ROWS))
    large = list(islice((key for key, value in shown.items() if _is_large(value)), _PARTS))
    if rows := [(_cell(key), _cell(value)) for key, value in shown.items() if key not in large]:
        yield Table(("key", "value"), rows)
    for key in large:
        yield Listing(_cell(key), ())
        yield from value_events(shown[key])
    yield from _left_out(len(fields), ROWS, "keys")


def _records(value: Sequence[Any]) -> Iterator[Event]:
    records = [_fields(record) for record in value[:ROWS]]
    names = list(dict.fromkeys(name for record in records for name in record))
    rows = [[_cell(record.get(name, "")) for name in names[:COLUMNS]] for record in records]
    yield Table([_cell(name) for name in names[:COLUMNS]], rows)
    yield from _left_out(len(value), ROWS, "rows")
    yield from _left_out(len(names), COLUMNS, "columns")


def _cell(value: object) -> str:
    try:
        nested = isinstance(value, dict | list | tuple | set | frozenset)
        return one_line(_brief.repr(value) if nested else str(value), CELL_CHARACTERS)
    except Exception:
        return f"<{type(value).__name__}>"


def _left_out(count: int, limit: int, noun: str) -> Iterator[Event]:
    if count > limit:
        yield Quiet(f"The first {limit} of {count:,} {noun}")
