"""A model's changes to text files, worked out as bytes and as a diff to approve."""

import json
import os

lazy import nbformat

from ipyopair.commands.call import Call
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Text
from ipyopair.core.secrets import PLACEHOLDER, find_secrets
from ipyopair.notebook.read import is_notebook
from ipyopair.pair.files import Files, reading
from ipyopair.pair.writing import file_change
from ipyopair.project.content import editable_text, in_style_of, is_data, with_line_feeds
from ipyopair.project.root import Location
lazy from ipyopair.pair.pair import Pair

_EMPTY_NOTEBOOK = '{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}'


def write_file(pair: Pair, call: Call, path: str, content: str) -> Text:
    if path.endswith(("/", os.sep)):
        raise OpairError(f"{path} names a folder.\nName a file; its folders are created with it.")
    files, at = pair.files, pair.project.locate(path)
    if (old := files.before_write(call, at)) is not None:
        before = _text_of(at, old)
        return _replace(files, call, at, old, before, content.removeprefix("\ufeff"), "Overwrite")
    if is_notebook(at.name):
        _check_notebook(content, at)
    effect = file_change("Create", at, "", with_line_feeds(content))
    files.write(call, at, _encoded(content), None, effect)
    return Text(f"Created {at.name}.")


def edit_file(pair: Pair, call: Call, path: str, old: str, new: str) -> Text:
    files, at = pair.files, pair.project.locate(path)
    data = files.before_edit(call, at)
    if is_data(at.name) and not pair.settings.share_values:
        raise OpairError(
            f"{at.name} is a data file, and the user shares no data values.\n"
            "Offer code that makes the change."
        )
    if old == new:
        raise OpairError("old and new are the same, so there is nothing to change.")
    before, old = _text_of(at, data), with_line_feeds(old)
    try:
        start = _only_position(before, old, at.name)
    except OpairError:
        call.authorise(reading(at))  # the reason tells what the file holds
        raise
    after = before[:start] + new + before[start + len(old) :]
    return _replace(files, call, at, data, before, after, "Edit")


def _replace(
    files: Files, call: Call, at: Location, old: bytes, before: str, after: str, verb: str
) -> Text:
    after = with_line_feeds(after)
    _encoded(after)
    # Saying "it already holds that" would let a model test guesses about a file it may not read.
    files.write(call, at, in_style_of(old, after), old, file_change(verb, at, before, after))
    return Text(f"Wrote {at.name}.")


def _text_of(at: Location, data: bytes) -> str:
    if is_notebook(at.name):
        raise OpairError(
            f"{at.name} is a notebook, so it is not changed as text.\n"
            "Use insert_cell, edit_cell or delete_cell."
        )
    return editable_text(data, at.name)


def _check_notebook(content: str, at: Location) -> None:
    try:
        nbformat.validate(json.loads(content), version=4)
    except Exception:  # nbformat fails in many ways on what is no notebook
        raise OpairError(
            f"That is no valid notebook, so {at.name} was not created.\n"
            f"Write {_EMPTY_NOTEBOOK}, and then use insert_cell."
        ) from None


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise OpairError("The text holds half of a surrogate pair, which UTF-8 lacks.") from None


def _only_position(text: str, old: str, name: str) -> int:
    """Where `old` stands. It never matches part of a secret, which would give that away."""
    if not old:
        raise OpairError("old is empty.\nQuote the text to replace, or use write_file.")
    if PLACEHOLDER in old and old not in text:
        raise OpairError(
            f"{PLACEHOLDER} stands for a credential and is not in the file.\n"
            "Edit only the text before or after it."
        )
    hidden = bytearray(len(text))
    for start, end, _ in find_secrets(text):
        hidden[start:end] = b"\1" * (end - start)
    found: list[int] = []
    position = -1
    while len(found) < 2 and (position := text.find(old, position + 1)) >= 0:
        if hidden.find(1, position, position + len(old)) < 0:
            found.append(position)
    if not found:
        raise OpairError(f"old does not occur in {name}.\nRead the file, and quote it exactly.")
    if len(found) > 1:
        raise OpairError(f"old occurs more than once in {name}.\nQuote more of the text around it.")
    return found[0]
