"""A Google, NumPy or Sphinx docstring, read for its summary and its parameters."""

import re
import textwrap

_SECTION = re.compile(
    r"^(?:(?:Args|Arguments|Parameters|Returns|Raises|Examples?):$|\w+\n-{3,}$|:param )", re.M
)
_ENTRY = re.compile(
    r"^(?!Args:|Arguments:|Parameters:)(?P<indent> *)(?P<sphinx>:param (?:\S+ )?)?\**(?P<name>\w+)"
    r"(?: \(.*?\))?(?: ?:|$)(?P<first>.*)(?P<more>(?:\n(?P=indent) +\S.*)*)",
    re.M,
)


def read_docstring(doc: str) -> tuple[str, dict[str, str]]:
    """The text before the first section, and each parameter's description."""
    start = section.start() if (section := _SECTION.search(doc)) else len(doc)
    notes: dict[str, str] = {}
    for match in _ENTRY.finditer(doc[start:]):
        is_numpy = not (match["indent"] or match["sphinx"])  # its first line holds only the type
        words = match["more"] if is_numpy else match["first"] + match["more"]
        notes.setdefault(match["name"], " ".join(words.split()))
    return textwrap.dedent(doc[:start]).strip(), notes
