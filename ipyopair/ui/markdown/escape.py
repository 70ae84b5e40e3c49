"""Plain text and code, written so that Markdown and MathJax both leave them as they are.

JupyterLab cuts maths out of the source, runs its parser, puts the maths back, and then lets
MathJax search the page. Each rule here answers one of those steps.
"""

import re
import sys

from ipyopair.core.text import fenced

# Only languages that are coloured: front ends run others, such as mermaid.
_LANGUAGE = re.compile(
    r"i?python3?|py|diff|json|sql|bash|sh|shell|console|powershell|ya?ml|toml|ini|csv|text|r|julia"
    r"|c|cpp|csharp|java|scala|go|rust|ruby|php|js|javascript|ts|typescript|html|css|xml|markdown"
    r"|dockerfile|makefile"
)
_URL = re.compile(r"""(https?://[^\s<>"'`\\${}|\[\]*@;]*[\w/=#%&+-])""", re.ASCII)
_SPECIAL = re.compile(
    r"""
    [<`~$] | &(?=\#?\w+;) | (?<=@)@                 # JupyterLab marks maths as @@1@@
    | \](?=[(:]) | \[(?![^\[\]]*\](?![(:]))         # what could end a link, or start one
    | (?<![ ])\* | \*(?![ ]) | (?<![^\W_])_ | _(?![^\W_])
    | \\(?=begin|ref|eqref|[a-z]+\s*[{\[]|[^a-z0-9]|\Z)
    | :(?=//) | (?<=www)\.                          # a bare address would swallow what follows
    """,
    re.IGNORECASE | re.VERBOSE,
)
_BLOCK_START = re.compile(
    r"^(\d{1,9}(?=[.)](?:\s|$))|(?=>|[-+](?:\s|$)|#+(?:\s|$)|[-=|:][-=|: ]*$))(.)", re.MULTILINE
)
# JupyterLab takes these for maths even in code.
_TAKEN_FOR_MATHS = re.compile(r"\\\\[(\[]|\\begin\{|@@\d")
# These would act if a parser that differs from ours did not see that they are code.
_ACTS_OUTSIDE_CODE = re.compile(r"<[A-Za-z/!?]|\][(:]|\$|\\[(\[]|\\begin|&#?\w+;")
# Some parsers take these for escapes, or change them, even in a code span.
_BREAKS_SPAN = re.compile(r"[`\t]|\\(?:\||\Z)")

_SPELLINGS = {
    "<": "&lt;",
    "&": "&amp;",
    "`": "&#96;",
    "[": "&#91;",
    "]": "&#93;",
    "@": "&#64;",
    "\\": "<span>&#92;</span>",  # MathJax does not read across a tag
}


def _dollar() -> str:
    """JupyterLab and GitHub need two backslashes; VS Code and Colab would show one of them."""
    in_vs_code = hasattr(sys.modules.get("__main__"), "__vsc_ipynb_file__")
    return r"<span>\$</span>" if in_vs_code or "google.colab" in sys.modules else r"\\$"


def _spell(found: re.Match[str]) -> str:
    return _dollar() if found[0] == "$" else _SPELLINGS.get(found[0], "\\" + found[0])


def escape_words(text: str) -> str:
    """Text for the middle of a line."""
    return _SPECIAL.sub(_spell, text)


def escape_linking(text: str) -> str:
    """Text for the middle of a line, in which web addresses become links to themselves."""
    parts = _URL.split(text)
    return "".join(f"<{part}>" if n % 2 else escape_words(part) for n, part in enumerate(parts))


def escape_line_starts(markdown: str) -> str:
    """Keep each line of a paragraph from starting a list, quote, heading or table."""
    return _BLOCK_START.sub(r"\1\\\2", markdown)


def escape_lines(text: str) -> list[str]:
    """Each line of plain text, with its runs of spaces kept."""
    lines = (escape_linking(line.rstrip().expandtabs(4)) for line in text.strip("\n").split("\n"))
    return [escape_line_starts(re.sub(r"^ | (?= )", "&nbsp;", line)) for line in lines]


def _entities(code: str) -> str:
    return re.sub(r"[\n\t!$&*:<>@\[\\\]_`|~]|(?<=www)\.", lambda c: f"&#{ord(c[0])};", code)


def code_span(code: str, *, exposed: bool) -> str:
    """Inline code. It is `exposed` where a parser might end a link or emphasis inside it."""
    fragile = _ACTS_OUTSIDE_CODE.search(code) and (exposed or "|" in code)
    if fragile or _BREAKS_SPAN.search(code) or _TAKEN_FOR_MATHS.search(code):
        return html_span(code)
    padded = code.startswith(" ") and code.endswith(" ") and code.strip()
    return f"` {code} `" if padded else f"`{code}`"


def html_span(code: str) -> str:
    return f"<code>{_entities(code)}</code>"


def code_block(code: str, language: str = "", *, nested: bool = False) -> str:
    """A block of code. Parsers disagree on where one ends if it is `nested` in a list or quote."""
    fragile = nested and (_ACTS_OUTSIDE_CODE.search(code) or "\t" in code or "```" in code)
    if fragile or _TAKEN_FOR_MATHS.search(code):
        return "<pre>" + html_span(code.removesuffix("\n")) + "</pre>"
    return fenced(code, language.lower() if _LANGUAGE.fullmatch(language.lower()) else "")


def table(rows: list[list[str]], aligns: list[str]) -> str:
    """A table of cells that are Markdown already. The first row is its head."""
    rules = [{"right": "--:", "center": ":-:"}.get(align, ":--") for align in aligns]
    cells = [[cell.replace("|", "\\|") for cell in row] for row in [rows[0], rules, *rows[1:]]]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def indented(text: str, first: str, rest: str) -> str:
    head, *tail = text.split("\n")
    return "\n".join([first + head, *(rest + line if line else rest.rstrip() for line in tail)])
