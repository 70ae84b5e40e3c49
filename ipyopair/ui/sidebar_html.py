"""The HTML inside the sidebar's widgets. All text that comes in is escaped."""

import re
from html import escape

from ipyopair.core.board import Row, Status
from ipyopair.core.text import dollars, head_and_tail
from ipyopair.ui.characters import harmless
lazy from ipyopair.ui.markdown.html import inert_html

_LONGEST = 20_000  # characters of one row or section
_NEARLY_FULL = 0.8
_TAG = re.compile(r"""<(/?)([bic])((?:\s+(?:fg|bg)=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*)\s*>""")
_COLOUR = re.compile(r"""(fg|bg)=["']?([a-zA-Z]{3,20}|#[0-9a-fA-F]{3,8})(?=["'\s]|\Z)""")
_PROPERTIES = {"fg": "color", "bg": "background-color"}


def _bounded(text: str) -> str:
    return harmless(head_and_tail(text, _LONGEST))


def _div(kind: str, text: str) -> str:
    return f'<div class="opair-{kind}">{escape(_bounded(text))}</div>' if text else ""


def status_html(status: Status) -> str:
    percent = round(100 * min(max(status.window_used, 0), 1))
    cost = "" if status.cost is None else dollars(status.cost)
    fill = "opair-fill opair-full" if status.window_used >= _NEARLY_FULL else "opair-fill"
    return (
        f'<div class="opair-line">{_div("name", status.agent or "ipyopair")}'
        f"{_div('busy', 'working' if status.busy else '')}{_div('mode', status.mode)}</div>"
        f"{_div('model', status.model or 'No model yet')}"
        f'<div class="opair-gauge" role="meter" aria-label="Window used" aria-valuenow="{percent}">'
        f'<div class="{fill}" style="width:{percent}%"></div></div>'
        f'<div class="opair-line">{_div("detail", f"{percent}% of the window")}'
        f"{_div('detail', cost)}</div>"
    )


def row_html(row: Row) -> str:
    if row.is_markdown:
        text = f'<div class="opair-markdown">{inert_html(_bounded(row.text))}</div>'
    else:
        text = _div("text", row.text)
    return (
        f'<div class="opair-row opair-{escape(row.level)}">{text}{_div("detail", row.detail)}</div>'
    )


def markup_html(markup: str) -> str:
    """Text in which only `<b>`, `<i>` and `<c fg= bg=>` are tags. Open ones end with the text."""
    markup, html, opened, position = _bounded(markup), list[str](), list[str](), 0
    for tag in _TAG.finditer(markup):
        closes, name, attributes = tag.groups()
        element = "span" if name == "c" else name
        if (closes and opened[-1:] != [element]) or (attributes and (closes or name != "c")):
            continue
        html.append(escape(markup[position : tag.start()]))
        position = tag.end()
        if closes:
            html.append(f"</{opened.pop()}>")
        else:
            opened.append(element)
            html.append(f"<{element}{_style(attributes)}>")
    html += [escape(markup[position:]), *(f"</{element}>" for element in reversed(opened))]
    return f'<div class="opair-text">{"".join(html)}</div>'


def _style(attributes: str) -> str:
    rules = [f"{_PROPERTIES[name]}:{colour}" for name, colour in _COLOUR.findall(attributes)]
    return f' style="{";".join(rules)}"' if rules else ""
