"""What the scripted model server can be told to answer."""

import json
from dataclasses import dataclass
from http import HTTPStatus


@dataclass
class Calling:
    name: str
    arguments: str
    id: str | None = None


@dataclass
class Thinking:
    text: str


@dataclass
class Answer:
    """A reply in no format yet. Strings in a row are the chunks of one text."""

    parts: list
    ending: str = "stop"  # or "length", "cut", "drop", "stall"
    delay: float = 0.0
    usage: dict | None = None


@dataclass
class Failing:
    status: int
    body: object
    headers: dict


@dataclass
class Raw:
    pieces: list
    ending: str = "stop"
    delay: float = 0.0
    content_type: str = "text/event-stream"


def say(*parts, ending="stop", delay=0.0, usage=None):
    """A reply with `delay` seconds between its chunks, and `usage` as input, output and cached."""
    flat = [one for part in parts for one in (part if isinstance(part, list | tuple) else [part])]
    return Answer(flat, ending, delay, usage)


def call(tool, /, **arguments):
    return Calling(tool, json.dumps(arguments))


def raw_call(tool, arguments, id=None):
    """A call whose arguments, and id if given, are sent as they are."""
    return Calling(tool, arguments, id)


def thinking(text):
    return Thinking(text)


def fail(status, body=None, headers=None):
    if body is None:
        phrase = HTTPStatus(status).phrase if status in set(HTTPStatus) else "Failed"
        body = {"error": {"message": phrase}}
    return Failing(status, body, headers or {})


def cut(text="", *, dropped=False):
    """The stream ends with no finish reason: tidily, or by a dropped connection."""
    return say(text, ending="drop" if dropped else "cut")


def stall(text=""):
    """The text, then silence."""
    return say(text, ending="stall")


def raw(*pieces, content_type="text/event-stream"):
    """These bytes as the body of a 200 reply, each piece in a chunk of its own."""
    return Raw(list(pieces), content_type=content_type)
