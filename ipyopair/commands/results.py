"""What a handler returned, in a form for a model."""

import base64
import io
import json
import sys
from collections.abc import Iterator
from typing import Any

from ipyopair.core.messages import Image, Text
from ipyopair.core.secrets import redact

WITHHELD = "[withheld: the user shares no data values]"
# A result is cut here before paging, so that a huge one costs no more than this.
_LONGEST = 2_000_000
_LONGEST_SECRET = 10_000  # redacting sees this much more, as half a key is not recognised


def values(text: str, without: str = WITHHELD) -> Text:
    """Text that holds the user's data."""
    return Text(text, without)


def for_model(result: object) -> tuple[Text | Image, ...]:
    """`Text` and `Image` parts pass as they are. Anything else counts as the user's data."""
    parts = result if isinstance(result, list | tuple) and result else (result,)
    if all(isinstance(part, Text | Image) for part in parts):
        return tuple(parts)
    if result is None:
        return (Text("Done; it returned nothing."),)
    if png := _png(result):
        return values("The result is this picture."), Image("image/png", png)
    return (values(as_text(result), f"A {type(result).__name__} {WITHHELD}"),)


def as_text(result: object) -> str:
    """JSON where the result is made of dicts and lists, else its `repr`; of bounded length."""
    pieces, length = [], 0
    try:
        for piece in _pieces(result):
            pieces.append(piece)
            if (length := length + len(piece)) > _LONGEST + _LONGEST_SECRET:
                break
    except TypeError, ValueError, RuntimeError:  # odd keys, a cycle, or a change meanwhile
        pieces = [_repr(result)]
    if len(text := "".join(pieces)) <= _LONGEST:
        return text
    kept = redact(text[: _LONGEST + _LONGEST_SECRET])[:-_LONGEST_SECRET]
    return f"{kept}\n[… the rest of the result is too long to keep …]"


def survives_json(value: object) -> bool:
    try:
        return bool(json.loads(json.dumps(value, allow_nan=False)) == value)
    except TypeError, ValueError, RuntimeError:
        return False


def _pieces(result: object) -> Iterator[str]:
    if isinstance(result, dict | list | tuple):
        return json.JSONEncoder(ensure_ascii=False, default=_plain).iterencode(result)
    return iter([result if isinstance(result, str) else _repr(result)])


def _plain(value: Any) -> object:
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(value, numpy.number | numpy.bool_):
        return value.item()
    return list(value) if isinstance(value, set | frozenset) else _repr(value)


def _repr(value: object) -> str:
    try:
        return repr(value)
    except Exception as error:
        return f"<{type(value).__name__} whose repr raised {type(error).__name__}>"


def _png(result: Any) -> str:
    figures, artists = sys.modules.get("matplotlib.figure"), sys.modules.get("matplotlib.artist")
    if not (figures and artists and isinstance(result, artists.Artist)):
        return ""
    picture = io.BytesIO()
    (result if isinstance(result, figures.Figure) else result.figure).savefig(picture, format="png")
    return base64.b64encode(picture.getvalue()).decode()
