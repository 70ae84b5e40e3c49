"""What a file holds: code or data, and text in the style that it was saved in."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath

from ipyopair.core.align import equal_items
from ipyopair.core.errors import OpairError
from ipyopair.core.secrets import PLACEHOLDER, redact

_CODE_OR_PROSE = re.compile(
    r".*\.(?:py[ix]?|pxd|ipy|ipynb|r|rmd|qmd|jl|sql|(?:ba|z)?sh|ps1|bat|[ch](?:pp)?|cc|cu|f90|rs|go"
    r"|java|kt|scala|m?js|jsx|tsx?|css|rb|pl|lua|m|sas|do|stan|smk|nf|tf|proto"
    r"|md|markdown|rst|tex|adoc|toml|cfg|ini)"
    # These are known by name, since other files with their suffix may well be data.
    r"|(?:readme|licen[cs]e|changelog|notice|makefile|dockerfile|snakefile|justfile)(?:\.txt)?"
    r"|(?:requirements|constraints)[\w.-]*\.(?:txt|in)|environment\.ya?ml"
    r"|\.git(?:ignore|attributes)"
)
_LINE = re.compile(r"([^\r\n]*)(\r\n|\n|\r|\Z)")
# Lines of a private key whose first line, which would give it away, is not in view.
_KEY_LINE = re.compile(
    r"""(?<![\w+/-])(?:
        (?=[A-Za-z0-9+/]{64,76}+[\\n"',\ \r]*$) (?=.*[a-z])(?=.*[A-Z])(?=.*\d) [A-Za-z0-9+/]+
        | [A-Za-z0-9+/=]{2,76}+ (?=[\\n"',\s]{1,80}-----END\ [A-Z\ ]*PRIVATE\ KEY)  # the last one
    )""",
    re.MULTILINE | re.VERBOSE,
)


def is_data(name: str) -> bool:
    """Whether a file may hold data values: all do but source code and prose."""
    return not _CODE_OR_PROSE.fullmatch(PurePath(name.lower()).name)


def is_binary(start: bytes) -> bool:
    """Git's own rule, given the first bytes of a file."""
    return b"\0" in start[:8000]


def redact_excerpt(text: str, header: str = "") -> str:
    """Redact lines that were cut out of a file, perhaps from the middle of a private key.

    A table's first line, its `header`, tells which columns hold secrets.
    """
    hidden = redact(f"{header.rstrip()}\n{text}").partition("\n")[2] if header else redact(text)
    return _KEY_LINE.sub(PLACEHOLDER, hidden)


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def editable_text(data: bytes, name: str) -> str:
    """A file's text with line feeds for line ends. `in_style_of` is the way back."""
    try:
        if not is_binary(data):
            return with_line_feeds(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        pass
    raise OpairError(f"{name} is binary or not UTF-8, so it is not rewritten.\nSave it as UTF-8.")


def in_style_of(old: bytes, text: str) -> bytes:
    """The text with the byte order mark and the line ends of the file that it replaces."""
    bom = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
    before = [line for line in _LINE.findall(old.decode("utf-8-sig")) if line[1]]
    *after, rest = text.split("\n")
    styles = Counter(end for _, end in before)
    ends = [styles.most_common(1)[0][0] if styles else "\n"] * len(after)
    if len(styles) > 1:
        for i, j in _counterparts([line for line, _ in before], after):
            ends[j] = before[i][1]
    return bom + ("".join(map(str.__add__, after, ends, strict=True)) + rest).encode()


def _counterparts(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """The positions of the lines that stay, and of those that take another's place."""
    staying, i, j = equal_items(old, new), 0, 0
    yield from staying
    for next_i, next_j in [*staying, (len(old), len(new))]:
        yield from zip(range(i, next_i), range(j, next_j), strict=False)
        i, j = next_i + 1, next_j + 1
