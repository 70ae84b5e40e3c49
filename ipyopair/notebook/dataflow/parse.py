"""From the text of a cell to Python's syntax tree, with every line left where it was."""

import ast
import re
import textwrap
import warnings
from dataclasses import dataclass, field

from ipyopair.notebook.dataflow.sources import Source, sources_in

# A longer cell is pasted data, and reading it would hold up the kernel.
LONGEST_CELL = 200_000
_MOST_STACKED = 5  # cell magics

_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(\w+)(.*)")
_COMMAND = re.compile(r"\s*/[\w.-]*(?:\s|$)")
# `ls -l` and `cd /data` happen to be Python too.
_AUTOMAGIC = re.compile(
    r"(?:ls|ll|cd|pwd|cat|rm|cp|mv|mkdir|pip|conda|history|whos?|clear|env|lsmagic)"
    r"(?: +[-/][^\s=].*| *#.*)?"
)
_PYTHON_BODY = frozenset({"time", "capture", "prun", "memit", "debug"})
_FOREIGN_BODY = frozenset(
    {"agent", "bash", "sh", "script", "writefile", "file", "html", "HTML", "javascript", "js"}
    | {"latex", "markdown", "svg", "perl", "ruby", "python", "python2", "python3", "timeit"}
)
_TIMED = re.compile(r"^([ \t]*(?:[\w, ]+=[ \t]*)?)%time[ \t]+(?=[^\s-])", re.M)
_ESCAPED = re.compile(
    r"^(?P<start>[ \t]*(?:[\w.,()\[\]'\" ]+=[ \t]*)?)(?P<line>(?:%[A-Za-z]|!(?!=))(?:.*\\\n)*.*)"
    r"|^(?P<indent>[ \t]*)(?:\?.*|(?:;|[\w.*%]+\?\??)[ \t]*"
    r"|(?:pip|conda|cd|ls|cat|mkdir) [^=(\n].*)$",
    re.M,
)
_PRINT_STATEMENT = re.compile(r"^([ \t]*)print[ \t]+(?![(>])(.*?)[ \t]*(?:#[^'\"\n]*)?$", re.M)
_BINDS_NOTHING = re.compile(
    r"!|%(?:timeit|matplotlib|pip|conda|opair|load_ext|config|env|cd|run|pylab|store(?! +-r))\b"
)
_CALLED_MAGIC = re.compile(r"magic\((.*)")
_BULLET = re.compile(r"[-*+] +\S|--\w")
_MAY_WARN = re.compile(r"\\|\d[.j]?(?:and|else|for|i[fns]|or|not)")  # odd escapes, and `1if`
_WORD = re.compile(r"[^\W\d]\w*")


@dataclass(frozen=True, slots=True)
class Parsed:
    """A cell's statements. Where code cannot be read, its words are names it `may_define`."""

    body: list[ast.stmt] = field(default_factory=list)
    may_define: frozenset[str] = frozenset()
    sources: frozenset[Source] = frozenset()
    is_broken: bool = False


def parse(source: str) -> Parsed:
    text = source.removeprefix("\ufeff").replace("\r\n", "\n")
    if _COMMAND.match(text) or _AUTOMAGIC.fullmatch(text.strip()):
        return Parsed()
    words: set[str] = set()
    for _ in range(_MOST_STACKED):
        if not (magic := _CELL_MAGIC.match(text)):
            break
        name, options = magic.groups()
        text = "\n" * magic[0].count("\n") + text[magic.end() :]
        if name == "agent" and "--define" in options:
            break
        words.update(_WORD.findall(options))
        if name in _FOREIGN_BODY:
            return Parsed(may_define=frozenset(words))
        if name not in _PYTHON_BODY:
            return Parsed([], frozenset(words).union(_WORD.findall(text)), sources_in(text))
    sources = sources_in(text)
    words.update(*map(_WORD.findall, _CALLED_MAGIC.findall(text)))
    body = _read(text, words) if len(text) <= LONGEST_CELL else None
    if body is None:
        return Parsed([], frozenset(words).union(_WORD.findall(text)), sources, is_broken=True)
    return Parsed([] if _is_prose(text, body) else body, frozenset(words), sources)


def _is_prose(text: str, body: list[ast.stmt]) -> bool:
    """Whether it is a list in the wrong kind of cell: `- price` happens to be Python too."""
    if not all(isinstance(node, ast.Expr) for node in body):
        return False
    lines = text.split("\n")
    return 2 * sum(bool(_BULLET.match(lines[n.lineno - 1].lstrip())) for n in body) >= len(body)


def _read(text: str, words: set[str]) -> list[ast.stmt] | None:
    """The text as Python, as IPython, or as Python 2. The words of its magics join `words`."""

    def stand_in(match: re.Match[str]) -> str:
        if match["line"] is None:
            return f"{match['indent']}pass"
        if not _BINDS_NOTHING.match(match["line"]):
            words.update(_WORD.findall(match["line"]))
        return f"{match['start']}get_ipython({match['line']!r})" + "\n" * match[0].count("\n")

    if (body := _statements(text)) is not None:
        return body
    text = _ESCAPED.sub(stand_in, _TIMED.sub(r"\1", textwrap.dedent(text)))
    return _statements(text) or _statements(_PRINT_STATEMENT.sub(r"\1print(\2)", text))


def _statements(text: str) -> list[ast.stmt] | None:
    try:
        if not _MAY_WARN.search(text):
            return ast.parse(text).body
        # Touching the filters resets "show once", so it is done only here.
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text).body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None
