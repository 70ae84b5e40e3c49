"""Parsed Markdown, written again with nothing in it but what we chose to write."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from markdown_it.token import Token

from ipyopair.ui.characters import harmless
from ipyopair.ui.markdown import escape
from ipyopair.ui.markdown.maths import safe_formula
from ipyopair.ui.markdown.parser import address, parse

_MARKS = {"em": "*", "strong": "**", "s": "~~"}
_BREAKS = {"softbreak": "\n", "hardbreak": "  \n"}
_BREAK_TAG = re.compile(r"<br ?/?>")  # the only way that a table's cell has to start a line


def rewrite(markdown: str) -> str:
    return "\n\n".join(_blocks(iter(parse(markdown))))


def _blocks(tokens: Iterator[Token]) -> Iterator[str]:
    """Each block, up to the token that closes their container."""
    for token in tokens:
        if token.nesting < 0:
            return
        if text := _block(token, tokens):
            yield text


def _block(token: Token, tokens: Iterator[Token]) -> str:
    match token.type:
        case "paragraph_open":
            return escape.escape_line_starts(_content(tokens))
        case "heading_open":
            title = re.sub(r"#$", "&#35;", _content(tokens).replace("\n", " "))
            return f"{'#' * int(token.tag[1])} {title}"
        case "blockquote_open":
            return escape.indented("\n\n".join(_blocks(tokens)), "> ", "> ")
        case "bullet_list_open" | "ordered_list_open":
            return _list(tokens)
        case "table_open":
            return _table(tokens)
        case "fence" | "code_block":
            language = "".join(token.info.split()[:1])
            return escape.code_block(token.content, language, nested=token.level > 0)
        case "maths":
            return _maths(token)
    return "___"


def _content(tokens: Iterator[Token], *, in_table: bool = False) -> str:
    """The text of the paragraph, heading or cell that has just opened."""
    inline, _close = next(tokens), next(tokens)
    written = _Inline(inline.children or [], in_table).write()
    return re.sub(r"^[ \t]+", "", written, flags=re.MULTILINE)


def _list(tokens: Iterator[Token]) -> str:
    items, gap = [], "\n"
    for item in tokens:
        if item.nesting < 0:
            break
        inside = list(_until_closed(item, tokens))
        paragraphs = [t for t in inside if t.type == "paragraph_open" and t.level == item.level + 1]
        if not all(paragraph.hidden for paragraph in paragraphs):
            gap = "\n\n"
        marker = f"{item.info}{item.markup} "
        items.append(escape.indented(gap.join(_blocks(iter(inside))), marker, " " * len(marker)))
    return gap.join(items)


def _until_closed(opening: Token, tokens: Iterator[Token]) -> Iterator[Token]:
    for token in tokens:
        if token.level == opening.level:
            return
        yield token


def _table(tokens: Iterator[Token]) -> str:
    rows, aligns = list[list[str]](), list[str]()
    while (token := next(tokens)).type != "table_close":
        if token.type == "tr_open":
            rows.append([])
        elif token.type in ("th_open", "td_open"):
            rows[-1].append(_content(tokens, in_table=True))
        if token.type == "th_open":
            aligns.append(str(token.attrGet("style")).removeprefix("text-align:"))
    return escape.table(rows, aligns)


def _maths(token: Token, *, in_table: bool = False) -> str:
    if not (formula := safe_formula(token.content)):
        return escape.html_span(token.content.strip())
    if in_table:
        formula = formula.replace("\\|", "\\Vert{}").replace("|", "\\vert{}")
    return f"{token.markup}{formula}{token.markup}"


def _could_open(token: Token) -> bool:
    """Whether a link or emphasis might start here."""
    return token.type not in ("text", "code_inline", *_BREAKS)


def _could_close(token: Token) -> bool:
    """Whether this is code in which a careless parser might end a link or emphasis."""
    return token.type == "code_inline" and any(mark in token.content for mark in "*_~[]")


class _Inline:
    """Writes one paragraph, heading or cell."""

    def __init__(self, tokens: Sequence[Token], in_table: bool) -> None:
        self._tokens = tokens
        self._in_table = in_table
        self._pieces = [""]
        self._words = ""  # escaped only when complete, since a dropped link joins its neighbours
        self._target = ""  # of the link that is open
        self._exposed = any(map(_could_open, tokens)) and any(map(_could_close, tokens))

    def write(self) -> str:
        for token in self._tokens:
            self._write(token)
        self._add("")
        return "".join(self._pieces)

    def _write(self, token: Token) -> None:
        if token.type == "text":
            self._words += token.content.replace("\n", " ").replace("\r", " ")
        elif token.type == "code_inline":
            self._add(escape.code_span(token.content, exposed=self._exposed))
        elif token.type == "maths":
            self._add(_maths(token, in_table=self._in_table))
        elif token.type == "image":
            self._image(token)
        elif token.type == "link_open":
            self._open_link(token)
        elif token.type == "link_close":
            self._close_link()
        else:
            self._add(_BREAKS.get(token.type) or _MARKS[token.tag])

    def _image(self, token: Token) -> None:
        """An image would be fetched unasked, so it becomes a link."""
        within_link = bool(self._target)
        if not within_link:
            self._open_link(token)
        self._words += f"image: {' '.join(token.content.split())}".removesuffix(": ")
        if not within_link:
            self._close_link()

    def _open_link(self, token: Token) -> None:
        if not self._target and (target := address(token)):
            self._add("[")
            self._target = target

    def _close_link(self) -> None:
        if self._target:
            self._add(f"]({quote(self._target, safe='%/:?#&=+,;@').replace('@@', '%40%40')})")
            self._target = ""

    def _add(self, syntax: str) -> None:
        if words := self._take_words():
            self._pieces.append(re.sub("!$", "&#33;", words) if syntax == "[" else words)
        if self._pieces[-1][-1:] + syntax[:1] in ("$$", "``", "$`"):
            self._pieces.append(" ")  # JupyterLab would read the two as one delimiter
        self._pieces.append(syntax)

    def _take_words(self) -> str:
        words, self._words = harmless(self._words), ""  # an entity can spell any character
        if self._target:
            return escape.escape_words(words).replace("[", "&#91;").replace("]", "&#93;")
        lines = _BREAK_TAG.split(words) if self._in_table else [words]
        return "<br>".join(map(escape.escape_linking, lines))
