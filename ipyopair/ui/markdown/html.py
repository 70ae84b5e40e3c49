"""Untrusted Markdown as HTML, for widgets."""

from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it.token import Token

from ipyopair.ui.characters import harmless
from ipyopair.ui.markdown.parser import address, new_parser, parse


def _link(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    target = escape(address(tokens[index]))
    return f'<a href="{target}" target="_blank" rel="noopener noreferrer">' if target else "<a>"


def _image(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    return f"[image: {escape(tokens[index].content)}]"


def _maths(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    return f"<code>{escape(tokens[index].content)}</code>"


def _fence(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    return f"<pre><code>{escape(tokens[index].content)}</code></pre>"


_writer = new_parser()
for _kind, _rule in {"link_open": _link, "image": _image, "maths": _maths, "fence": _fence}.items():
    _writer.add_render_rule(_kind, _rule)


def inert_html(markdown: str) -> str:
    """HTML with no image, no tag of the author's, and links only where `address` allows them."""
    return str(_writer.renderer.render(parse(harmless(markdown)), _writer.options, {}))
