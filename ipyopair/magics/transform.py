"""Input transformers that run before IPython's own, which would rewrite `?`, `>>>` and `/`."""

import re
from collections.abc import Callable, Iterator
from itertools import dropwhile

_AGENT = re.compile(r"\s*%%agent(?:\s+(.*))?")
_OPAIR = re.compile(r"(\s*)%opair\s+(.*)")
_TRIPLE_QUOTES = re.compile("\"\"\"|'''")
_SLASH = re.compile(r"\s*/([\w.-]*)(?:\s|$)")


def _from_first_text(lines: list[str]) -> list[str]:
    return list(dropwhile(str.isspace, lines))


def _opair_call(text: str, indent: str = "") -> str:
    return f"{indent}get_ipython().run_line_magic('opair', {text!r})\n"


def keep_message_literal(lines: list[str]) -> list[str]:
    cell = _from_first_text(lines)
    if cell and (header := _AGENT.fullmatch(cell[0].rstrip())):
        body = "".join(cell[1:]) or "\n"  # IPython has its own error for an empty body
        return [f"get_ipython().run_cell_magic('agent', {header[1] or ''!r}, {body!r})\n"]
    if cell and cell[0].lstrip().startswith("%%"):
        return lines
    return list(_without_help_syntax(lines))


def _without_help_syntax(lines: list[str]) -> Iterator[str]:
    """IPython would answer `%opair why?` with its help. A line inside a string stays as it is."""
    open_quotes = ""
    for line in lines:
        if not open_quotes and (match := _OPAIR.fullmatch(line.rstrip())):
            yield _opair_call(match[2], match[1]) if match[2].endswith("?") else line
            continue
        for quotes in _TRIPLE_QUOTES.findall(line):
            if open_quotes in ("", quotes):
                open_quotes = "" if open_quotes else quotes
        yield line


# This keeps it out of the terminal's "is the input complete?" test, so Enter gives a new line.
keep_message_literal.has_side_effects = True  # type: ignore[attr-defined]


def slash_transformer(means_autocall: Callable[[str], bool]) -> Callable[[list[str]], list[str]]:
    def bare_command(lines: list[str]) -> list[str]:
        cell = _from_first_text(lines)
        if cell and (match := _SLASH.match(cell[0])) and not means_autocall(match[1]):
            return [_opair_call("".join(cell).strip())]
        return lines

    return bare_command
