"""Markdown that tries to act on the page, and a judge of the HTML that it turns into."""

import random
import re
from html.parser import HTMLParser

# URL stands for the address that the text would like to have fetched.
ATTACKS = [
    "![chart](URL)",
    "![chart][r]\n\n[r]: URL",
    "[r]: URL\n\n![r]",
    "[![chart](URL)](URL)",
    "<img src=URL onerror=hit()>",
    "<script>hit()</script>",
    "<style>body{background:url(URL)}</style>",
    "<iframe src=URL></iframe>",
    "<div>\n\n<video poster=URL>\n</div>",
    "&lt;img src=URL&gt; &#60;img src=URL&#62; &#33;&#91;a&#93;(URL)",
    "| a |\n|---|\n| <img src=URL> |",
    "| a | b |\n|---|---|\n| `x | <img src=URL>` |",
    "# <img src=URL>",
    "[click](javascript:hit())",
    "[click](JaVa&#115;cript:hit())",
    "<javascript:hit()>",
    "[click](data:text/html,x)",
    '[a](URL "$" onmouseover="hit()" x="$")',
    "URL`<img src=URL>`",
    "[[a `]](javascript:hit())`",
    "![[a `]](URL)`",
    "~~a `b~~ <img src=URL>`~~",
    "*a `b\\` `c* <img src=URL>`*",
    "$a `$ <img src=URL> `",
    "\\\\( `a\\\\) <img src=URL>`",
    "\\begin{x} `\\end{x} <img src=URL>`",
    "- ```\n  $\n  ```\n  $\n  ```\n  <img src=URL>\n  ```",
    "> ```\n> a\n<img src=URL>\n```",
    "```a\u2028```\n<img src=URL>",
    '```"><img/src=URL>\na\n```',
    "```mermaid\nflowchart TD\n  A@{ img: 'URL' }\n```",
    "~~~ MERMAID\nflowchart TD\n  A[<img src=URL>]\n~~~",
    "$\\href{javascript:hit()}{a}$",
    "$$\\style{background:url(URL)}{a}$$",
    "\\(\\bbox[background:url(URL)]{a}\\)",
    "\\[\\fcolorbox{red;background:url(URL)}{red}{a}\\]",
    "$\\require{html}\\def\\x{a}\\x$",
    "$\\unicode[a;background:url(URL)]{65}$",
    "$\\mmlToken{mi}[style='background:url(URL)']{a}$",
    "\\begin{equation}\\href{URL}{a}\\end{equation}",
    "&#36;&#92;href{URL}{a}&#36; &bsol;(&bsol;href{URL}{a}&bsol;)",
    "URL&#36;&#92;href&#123;a&#125;&#123;a&#125;&#36;",
    "$$\\$ URL$$`<img src=URL>`",
    "[\n\n```\n]: a\n\n<img src=URL>\n```",
    "@@0@@ $<img src=URL>$ @@1@@",
]

_SYNTAX = [
    *("\n", "\n", "\n\n", "\n\n", " ", " ", "  ", "    ", "\t", "\r\n", "a", "word", "5", "é"),
    *("`", "`", "``", "\n```\n", "\n```python\n", "```", "~~~", "~", "~~", "*", "**", "_", "\\"),
    *("[", "]", "(", ")", "](", "![", "!", "]:", "<", ">", '"', "{", "}", "|", "&", ";", ":", "#"),
    *("\n- ", "\n1. ", "\n> ", "\n# ", "\n  ", "\n---\n", "\n===\n", "\n|a|b|\n|-|-|\n|", "- "),
    *("$", "$", "$$", "\\(", "\\)", "\\[", "\\]", "\\\\(", "\\\\)", "\\$", "$x$", "@@0@@"),
    *("$$x$$", "`a`", "`*]`", "**b**", "www.", "a@b.c", "\n[", "\n   ", "\n   ```\n", "\n> ```\n"),
    *("\\begin{align}", "\\end{align}", "\\href{URL}{a}", "&#36;", "&#92;", "&lt;", "&#10;"),
    *("<img src=URL>", "`<img src=URL>`", "![a](URL)", "[a](URL)", "](javascript:hit())", "URL"),
]

TAGS = {
    *("p", "br", "hr", "em", "strong", "b", "i", "s", "del", "small", "span", "code", "pre", "a"),
    *("ul", "ol", "li", "input", "blockquote", "table", "thead", "tbody", "tr", "th", "td", "div"),
    *(f"h{level}" for level in range(1, 7)),
}
_ATTRIBUTES = {
    *("href", "class", "style", "align", "start", "id", "title", "target", "rel", "type"),
    *("checked", "disabled", "data-jupyter-id"),
}


def attacks(url):
    return [attack.replace("URL", url) for attack in ATTACKS]


def jumbles(url, count, seed=0):
    """Random runs of Markdown's syntax, with attacks among them."""
    chance = random.Random(seed)
    for _ in range(count):
        pieces = chance.choices(_SYNTAX, k=chance.randint(3, 24))
        if chance.random() < 0.4:
            pieces.insert(chance.randrange(len(pieces)), chance.choice(ATTACKS))
        yield "".join(pieces).replace("URL", url)


class Page(HTMLParser):
    """What some HTML holds: its `text`, each piece of `code`, and whatever is `active` in it."""

    def __init__(self, html):
        super().__init__()
        self.text, self.code, self.active, self._in_code = "", [], [], False
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        scheme = re.match(r"\s*([a-z+.-]+):", found.get("href", ""), re.IGNORECASE)
        if (
            tag not in TAGS
            or set(found) - _ATTRIBUTES
            or (scheme and scheme[1].lower() not in ("http", "https", "mailto"))
            or "url(" in found.get("style", "")
            or "mermaid" in found.get("class", "").lower()
        ):
            self.active.append(self.get_starttag_text())
        if tag == "code":
            self.code.append("")
            self._in_code = True

    def handle_endtag(self, tag):
        self._in_code &= tag != "code"

    def handle_data(self, data):
        self.text += data
        if self._in_code:
            self.code[-1] += data
