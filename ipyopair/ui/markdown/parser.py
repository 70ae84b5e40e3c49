"""Markdown as we read it: with tables and maths, and with no HTML or link references."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ipyopair.ui.markdown.maths import block_maths, inline_maths

_SAFE_ADDRESS = re.compile(r"(?:https?://|mailto:)\S+|[\w.#%-][\w./#%-]*", re.I | re.ASCII)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Read every link as one, so that `address` can drop the target and keep the words."""
        return True


def new_parser() -> MarkdownIt:
    # References are off, because a definition may arrive after its use has been frozen.
    parser = _Parser("js-default", {"maxNesting": 40}).disable("reference")
    parser.inline.ruler.before("escape", "maths", inline_maths)
    ends: Any = {"alt": ["paragraph", "blockquote", "list"]}
    parser.block.ruler.before("table", "maths", block_maths, ends)
    return parser


_parser = new_parser()
_parser.parse("*Compiles* the rules now, which two threads must not do at once.")


def parse(text: str) -> Sequence[Token]:
    return _parser.parse(text)


def address(token: Token) -> str:
    """Where a link or an image leads, if that is a web page, a mailbox or a file nearby."""
    target = str(token.attrGet("href") or token.attrGet("src") or "")
    return target if _SAFE_ADDRESS.fullmatch(target) else ""


def cuts(text: str, size: int) -> list[int]:
    """Where growing text can be cut, into pieces of at least `size` characters.

    Each cut is at a blank line between two blocks, which no later text can join again.
    """
    lines = text.replace("\r", " ").split("\n")[:-1]  # the last line may still change
    tokens: list[Token] = []
    _parser.block.parse("\n".join(lines) + "\n", _parser, {}, tokens)
    starts = {token.map[0] for token in tokens if token.level == 0 and token.map}
    found, offset = [0], 0
    for number, line in enumerate(lines):
        if number in starts and offset - found[-1] >= size and not lines[number - 1].strip():
            found.append(offset)
        offset += len(line) + 1
    return found[1:]
