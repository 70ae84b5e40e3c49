"""Characters that act on a screen, or hide on it."""

import re
import unicodedata

from ipyopair.core.text import strip_ansi

# Controls and separators other than tab and line feed, bidirectional overrides, lone surrogates.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202d\u202e\ud800-\udfff]")
_UNUSUAL = re.compile(r"[^\t\n -~]")
# Letters and marks that draw nothing: the grapheme joiner, fillers and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


def _escape(character: str) -> str:
    return character.encode("unicode_escape").decode()


def harmless(text: str) -> str:
    """The text without colour codes, and with any other control character spelt out."""
    if not _ACTIVE.search(text):
        return text
    return _ACTIVE.sub(lambda found: _escape(found[0]), strip_ansi(text).replace("\r\n", "\n"))


def revealed(text: str) -> str:
    """The text with all that cannot be seen spelt out, since people approve what they see."""
    return _UNUSUAL.sub(_reveal, text.replace("\r\n", "\n"))


def _reveal(found: re.Match[str]) -> str:
    character = found[0]
    hidden = not character.isprintable() or _BLANK.match(character)
    return f"⟨{_escape(character)}⟩" if hidden else character


def width(text: str) -> int:
    """How many columns of a terminal the text takes."""
    if text.isascii():
        return len(text)
    drawn = (character for character in text if not unicodedata.combining(character))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in drawn)
