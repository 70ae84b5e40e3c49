"""Untrusted text as Markdown that shows itself and does nothing else.

Notebooks do not sanitise Markdown output, and each front end parses it in its own way. So a
model's Markdown is never passed on: `parser` reads it, and `writer` writes it again in a small
dialect on which all of them agree.
"""

import re

from ipyopair.ui.characters import harmless
lazy from ipyopair.ui.markdown.writer import rewrite

# Without any of these there can be no tag, link, image, maths or diagram, in any parser.
_NEEDS_PARSING = re.compile(r"[<$\\~]|\][(:]|&#?\w+;|```|@@")


def inert(markdown: str) -> str:
    """The same Markdown with no HTML, no image, only harmless links and only harmless maths."""
    markdown = harmless(markdown)
    if not _NEEDS_PARSING.search(markdown):
        return markdown
    return rewrite(markdown)
