"""Events as notebook outputs: Markdown that needs no widgets, and the same in plain text."""

from typing import Any
lazy from html import escape as quote

from ipyopair.core.events import Code, Event, Listing, Markdown, Notice, Table
from ipyopair.ui.characters import harmless
from ipyopair.ui.markdown import escape, inert
from ipyopair.ui.plain import LEVEL_LABELS, is_numeric, plain_text, table_cells

Bundle = dict[str, Any]

_LONGEST_TINTED = 200_000  # characters
_TINTS = {"+": "rgba(46,160,67,0.2)", "-": "rgba(248,81,73,0.2)", "@": "rgba(128,128,128,0.15)"}


def bundle_of(event: Event) -> Bundle:
    """The output that shows a finished event; empty if there is nothing to show."""
    plain = plain_text(event)
    if not plain.strip():
        return {}
    bundle = {"text/markdown": _markdown(event, plain), "text/plain": plain}
    if isinstance(event, Code) and event.language == "diff" and len(plain) < _LONGEST_TINTED:
        bundle["text/html"] = _tinted_diff(event)  # JupyterLab's Markdown leaves diffs grey
    return bundle


def _markdown(event: Event, plain: str) -> str:
    match event:
        case Markdown(text):
            return inert(text)
        case Notice(text, level):
            label = LEVEL_LABELS[level].strip()
            return f"**{label}** {_lines(text)}" if label else _lines(text)
        case Code(text, language, title):
            # JupyterLab before 4.6 can drop the last character of highlighted code.
            code = harmless(text.removesuffix("\n") + " " if language == "python" else text)
            return _titled(title, escape.code_block(code, language))
        case Listing(title, lines):
            items = (escape.indented(_lines(line), "- ", "  ") for line in lines)
            return _titled(title, "\n".join(items))
        case Table(title=title):
            return _titled(title, _table(table_cells(event)))
    # Opacity suits any theme, and GitHub drops the style and keeps the text.
    return f'<small style="opacity:0.7">{"<br>".join(escape.escape_lines(plain))}</small>'


def _tinted_diff(diff: Code) -> str:
    def tinted(line: str) -> str:
        if tint := _TINTS.get(line[:1]):
            return f'<span style="display:block;background-color:{tint}">{quote(line)}\n</span>'
        return f"{quote(line)}\n"

    title = f"<b>{quote(harmless(diff.title))}</b>\n" if diff.title else ""
    lines = harmless(diff.text).removesuffix("\n").split("\n")
    return f'<pre style="margin:0 0 0.5em">{title}{"".join(map(tinted, lines))}</pre>'


def _lines(text: str) -> str:
    return "  \n".join(escape.escape_lines(harmless(text)))


def _titled(title: str, body: str) -> str:
    words = escape.escape_words(" ".join(harmless(title).split()))
    return f"**{words}**\n\n{body}".rstrip() if words else body


def _table(cells: list[list[str]]) -> str:
    aligns = ["right" if is_numeric(column) else "left" for column in zip(*cells, strict=True)]
    rows = [[escape.escape_linking(cell) for cell in row] for row in cells]
    return escape.table(rows, aligns) if aligns else ""
