"""Telling maths from money, and maths that only draws from maths that loads or links."""

import re
from functools import cache
from pathlib import Path
from typing import Any

_LONGEST = 3000  # characters
_TALLEST = 60  # lines
_BODY = rf"(?:[^\\$`]|\\[^`(\[]){{1,{_LONGEST}}}?"
_DISPLAY = re.compile(
    rf"\$\$({_BODY})\$\$(?!\$)|\\\[({_BODY})\\\]|(\\begin\{{([a-zA-Z]+\*?)\}}{_BODY}\\end\{{\4\}})"
)
_INLINE = re.compile(
    rf"\\\(({_BODY})\\\)|(?<![0-9A-Za-z$])\$({_BODY})\$(?=th\b|s\b|[^0-9A-Za-z]|\Z)"
)
_OPENERS = ("$$", "\\[", "\\begin{")
_LOOKS_LIKE_TEX = re.compile(r"[\\^_=]")
_AMOUNT_THEN_WORD = re.compile(r"\d[\d.,]*\w?,?\s+\(?[^\W\d]{2}")

# What a formula may hold. A colour is only ever a name, and \cancel takes no options: both
# would otherwise reach the page as CSS.
_PIECE = re.compile(
    r"\\(?:text)?color\{[a-zA-Z]+\}|\\(?:begin|end)\{([a-zA-Z]+)\*?\}"
    r"|\\([bx]?cancel\s*\[|[a-zA-Z]+)|\\.|([{}])|(@@)"
)
# Spaces mean nothing to TeX, but keep a front end that misses the formula from finding a tag, a
# link, an entity or a new command in it.
_NEEDS_SPACE = re.compile(
    r"\\\\(?![ \[])|<(?=[A-Za-z/!?])|\](?=[(:])|&(?=#?\w+;)|:(?=//)|(?i:www)(?=\.)"
)


def inline_maths(state: Any, silent: bool) -> bool:
    """A markdown-it rule for `$x$`, `\\(x\\)` and display maths within a paragraph."""
    if state.src[state.pos] not in "$\\":
        return False
    display = _DISPLAY.match(state.src, state.pos, state.posMax)
    found = display or _INLINE.match(state.src, state.pos, state.posMax)
    if not found or not _is_maths(found):
        return False
    if not silent:
        token = state.push("maths", "", 0)
        token.content, token.markup = _formula(found), "$$" if display else "$"
    state.pos = found.end()
    return True


def block_maths(state: Any, start: int, end: int, silent: bool) -> bool:
    """A markdown-it rule for display maths whose lines would look like lists or headings."""
    if state.is_code_block(start):
        return False
    if not state.src.startswith(_OPENERS, state.bMarks[start] + state.tShift[start]):
        return False
    last = start + 1
    while last < min(end, start + _TALLEST) and not state.isEmpty(last):
        last += 1
    text = state.getLines(start, last, state.blkIndent, False).lstrip()
    found = _DISPLAY.match(text)
    if not found or text[found.end() :].partition("\n")[0].strip() or not _formula(found).strip():
        return False
    if not silent:
        state.line = start + found[0].count("\n") + 1
        token = state.push("maths", "", 0)
        token.content, token.markup, token.map = _formula(found), "$$", [start, state.line]
    return True


def _formula(found: re.Match[str]) -> str:
    return next(filter(None, found.groups()))


def _is_maths(found: re.Match[str]) -> bool:
    """Not so are `$5 and $10`, `$$ or $$$` and the escaped brackets of `\\[1\\]`."""
    formula = _formula(found)
    opens_wide, closes_wide = formula[0].isspace(), formula[-1].isspace()
    looks_like_tex = bool(_LOOKS_LIKE_TEX.search(formula))
    if not formula.strip():
        return False
    if found[0].startswith("\\"):
        return found[0][1] != "[" or looks_like_tex or opens_wide
    if opens_wide or closes_wide:
        return opens_wide and closes_wide and looks_like_tex
    return "\\" in formula or not _AMOUNT_THEN_WORD.match(formula)


@cache
def _known() -> frozenset[str]:
    lines = Path(__file__).with_name("tex.txt").read_text("utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


def safe_formula(formula: str) -> str:
    """The formula on one line, or "" if it is unbalanced or holds a command that we do not know."""
    line, depth = " ".join(formula.split()), 0
    if line.endswith("\\"):  # it was a forced space, or a line break
        line += " "
    for environment, command, brace, placeholder in _PIECE.findall(line):
        depth += {"{": 1, "}": -1}.get(brace, 0)
        name = environment or command
        if depth < 0 or placeholder or (name and name not in _known()):
            return ""
    line = re.sub(r"(?<!\\)%", r"\\%", line.replace('"', "''"))
    return "" if depth else _NEEDS_SPACE.sub(r"\g<0> ", line)
