"""The outputs of one run, as nbformat dicts, in bounded memory however much is printed."""

import binascii
import re
from collections.abc import Mapping
from typing import Any

from ipyopair.core.messages import Json

_END_CHARACTERS = 100_000  # kept at each end of a stream
_FIRST_OUTPUTS, _LAST_OUTPUTS = 20, 40
_PICTURES = ("image/png", "image/jpeg")
_PICTURE_CHARACTERS = 5_000_000
_LONGEST_WORD = 5000


class _Stream:
    """Both ends of what was written to one stream."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._head = ""
        self._pieces: list[str] = []
        self._waiting = 0
        self._total = 0

    def write(self, text: str) -> None:
        self._total += len(text)
        self._waiting += len(text)
        self._pieces.append(text)
        if self._waiting > 3 * _END_CHARACTERS:
            self._drop_middle()

    def _drop_middle(self) -> None:
        *earlier, last = self._pieces
        before = "".join(earlier)
        self._head = self._head or (before + last[:_END_CHARACTERS])[:_END_CHARACTERS]
        self._pieces = [(before + last[-_END_CHARACTERS:])[-_END_CHARACTERS:]]
        self._waiting = _END_CHARACTERS

    def text(self) -> str:
        tail = "".join(self._pieces)
        if not self._head:
            return tail
        # The cuts fall between words, because half a credential is no longer recognised.
        head, tail = _from_second_word(self._head[::-1])[::-1], _from_second_word(tail)
        left_out = self._total - len(head) - len(tail)
        return f"{head}\n[… {left_out:,} characters left out …]\n{tail}"


def _from_second_word(text: str) -> str:
    return re.sub(rf"\A\S{{0,{_LONGEST_WORD}}}", "", text)


def _both_ends(text: str) -> str:
    stream = _Stream("")
    stream.write(text)
    return stream.text()


class Outputs:
    """Collects outputs as a front end would. Unless `whole`, only text and pictures are kept."""

    def __init__(self, *, whole: bool = False) -> None:
        self._whole = whole
        self._items: list[_Stream | Json] = []
        self._displays: dict[str, Json] = {}
        self._left_out = 0

    def write(self, name: str, text: str) -> None:
        last = self._items[-1] if self._items else None
        if not (isinstance(last, _Stream) and last.name == name):
            self._add(last := _Stream(name))
        last.write(text)

    def result(self, data: Mapping[str, Any], count: int) -> None:
        self._add(self._bundle("execute_result", data) | {"execution_count": count})

    def display(self, data: Mapping[str, Any], display_id: str = "", update: bool = False) -> None:
        output = self._bundle("display_data", data)
        if not update:
            self._add(output)
            if display_id and len(self._displays) < _LAST_OUTPUTS:
                self._displays[display_id] = output
        elif display_id in self._displays:
            self._displays[display_id].update(output)

    def error(self, output: Json) -> None:
        entries = list(map(_both_ends, output["traceback"]))
        self._add(output | {"evalue": _both_ends(output["evalue"]), "traceback": entries})

    def clear(self) -> None:
        self._items, self._displays, self._left_out = [], {}, 0

    def as_list(self) -> list[Json]:
        outputs = [
            _stream_output(item.name, item.text()) if isinstance(item, _Stream) else item
            for item in self._items
        ]
        if self._left_out:
            mark = f"[… {self._left_out:,} outputs left out …]\n"
            outputs.insert(_FIRST_OUTPUTS, _stream_output("stdout", mark))
        return outputs

    def _add(self, item: _Stream | Json) -> None:
        self._items.append(item)
        if len(self._items) > _FIRST_OUTPUTS + _LAST_OUTPUTS:
            del self._items[_FIRST_OUTPUTS]
            self._left_out += 1

    def _bundle(self, kind: str, data: Mapping[str, Any]) -> Json:
        kept = {}
        for mime, value in data.items():
            if isinstance(value, bytes):
                value = binascii.b2a_base64(value, newline=False).decode()
            if self._whole:
                kept[mime] = value
            elif isinstance(value, str) and mime.startswith("text/"):
                kept[mime] = _both_ends(value)
            elif isinstance(value, str) and mime in _PICTURES and len(value) < _PICTURE_CHARACTERS:
                kept[mime] = value
        return {"output_type": kind, "data": kept, "metadata": {}}


def _stream_output(name: str, text: str) -> Json:
    return {"output_type": "stream", "name": name, "text": text}


def size_of(output: Json) -> int:
    """About how many characters an output holds."""
    texts = (output.get("text"), *output.get("traceback", ()), *output.get("data", {}).values())
    return 200 + sum(len(text) for text in texts if isinstance(text, str))
