"""Input transformers that run before IPython's own, which would rewrite `?`, `>>>` and `/`."""

import re
from collections.abc import Callable
from itertools import dropwhile

_AGENT = re.compile(r"\s*%%agent(?:\s+(.*?))?\s*")
_OPAIR = re.compile(r"(\s*)%opair\s+(.*?)\s*")
_SLASH = re.compile(r"\s*/([\w.-]*)(?:\s|$)")


def _from_first_text(lines: list[str]) -> list[str]:
    return list(dropwhile(str.isspace, lines))


def _opair_call(text: str, indent: str = "") -> str:
    return f"{indent}get_ipython().run_line_magic('opair', {text!r})\n"


def keep_message_literal(lines: list[str]) -> list[str]:
    cell = _from_first_text(lines)
    if cell and (header := _AGENT.fullmatch(cell[0])):
        body = "".join(cell[1:]) or "\n"  # IPython has its own error for an empty body
        return [f"get_ipython().run_cell_magic('agent', {header[1] or ''!r}, {body!r})\n"]
    if cell and cell[0].lstrip().startswith("%%"):
        return lines
    return [
        _opair_call(match[2], match[1])
        if line.rstrip().endswith("?") and (match := _OPAIR.fullmatch(line))
        else line
        for line in lines
    ]


# This keeps it out of the terminal's "is the input complete?" test, so Enter gives a new line.
keep_message_literal.has_side_effects = True  # type: ignore[attr-defined]


def slash_transformer(means_autocall: Callable[[str], bool]) -> Callable[[list[str]], list[str]]:
    def bare_command(lines: list[str]) -> list[str]:
        cell = _from_first_text(lines)
        if cell and (match := _SLASH.match(cell[0])) and not means_autocall(match[1]):
            return [_opair_call("".join(cell).strip())]
        return lines

    return bare_command
