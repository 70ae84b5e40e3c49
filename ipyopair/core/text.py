"""Small rules about text that several packages share."""

import re
from collections.abc import Iterable
lazy from difflib import get_close_matches

# Code and tables of numbers take more tokens than prose; estimates err on the high side.
CHARACTERS_PER_TOKEN = 3.2

_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")


def estimate_tokens(text: str) -> int:
    wide = 0 if text.isascii() else len(text) - len(text.encode("ascii", "ignore"))
    return int((len(text) - wide) / CHARACTERS_PER_TOKEN) + wide + 1


def head_and_tail(text: str, limit: int, hint: str = "") -> str:
    """The text if it fits in about `limit` characters, else both ends with a mark between."""
    if len(text) <= limit:
        return text
    head = limit * 2 // 3
    tail = len(text) - (limit - head)
    return f"{text[:head]}\n[… {tail - head:,} characters left out{hint} …]\n{text[tail:]}"


def one_line(text: str, limit: int = 80) -> str:
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def dollars(cost: float) -> str:
    if 0 < cost < 0.0001:
        return "under $0.0001"
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def strip_ansi(text: str) -> str:
    return _ANSI.sub("", text)


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that the text cannot close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def did_you_mean(word: str, choices: Iterable[str], prefix: str = "") -> str:
    """A sentence, with a leading space, that suggests the nearest choice; "" if none is near."""
    nearest = get_close_matches(word, list(choices), n=1, cutoff=0.5)
    return f" Did you mean {prefix}{nearest[0]}?" if nearest else ""
