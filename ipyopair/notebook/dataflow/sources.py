"""Where a cell gets names that it does not spell out, as far as its text says."""

import re
from typing import Literal, NamedTuple


class Source(NamedTuple):
    """The module of a star import, or the file of a `%run`. An `unknown` one may bring any name."""

    kind: Literal["module", "file", "unknown"]
    name: str = ""


UNKNOWN = Source("unknown")

_HINT = re.compile(r"import[\s\\]*\*|%|run|magic\(|library\(|pyforest")
_STAR_IMPORT = re.compile(r"^(?:[^#\n]*[;:])?[ \t]*from\b\s*([\w.]+)[\s\\]+import[\s\\]*\*", re.M)
# A `%load` in a comment is still to be run, unless the code that it loaded stands below.
_MAGIC = re.compile(
    r"^[ \t]*(?:%?(?=run[ \t]+[^=\s])|#[ \t]*%(?=load\s)(?!.*+(?:\s*+#.*)*+\s*+\S)|%(?=\w))"
    r"(\w+)(.*)"
    r"|\b(?:run_line_magic\(|\.magic\()u?['\"]%?(\w+)(?:['\"], *u?['\"])?([^'\"\n]*)['\"]\)",
    re.M,
)
_UNREADABLE = re.compile(
    r"^[ \t]*(?:library\(|import pyforest)|\brun_cell_magic\(|(?:\brun_line_magic|\.magic)\("
    r"(?!u?['\"]%?(?!time|prun)\w+(?:['\"], *u?['\"])?[^'\"\n]*['\"]\))",
    re.M,
)
_FILE = re.compile(r"(?:-[in] +)*(?:'([^'${]+)'|\"([^\"${]+)\"|(?!-)([^\s'\"${\\]+))(?:\s.*)?")


def sources_in(text: str) -> frozenset[Source]:
    if not _HINT.search(text):
        return frozenset()
    found = {Source("module", name) for name in _STAR_IMPORT.findall(text)}
    for typed, typed_options, called, called_options in _MAGIC.findall(text):
        if source := _of_magic(typed or called, (typed_options or called_options).strip()):
            found.add(source)
    if _UNREADABLE.search(text):
        found.add(UNKNOWN)
    return frozenset(found)


def _of_magic(magic: str, options: str) -> Source | None:
    match magic:
        case "run" | "load":
            named = _FILE.fullmatch(options)
            return Source("file", named[named.lastindex or 0]) if named else UNKNOWN
        case "pylab":
            return Source("module", "%pylab")
        case "store":  # with no names, it restores them all
            return UNKNOWN if re.fullmatch(r"-r\s*(?:#.*)?|.*[${].*", options) else None
        case "paste" | "cpaste":
            return UNKNOWN
    return None
