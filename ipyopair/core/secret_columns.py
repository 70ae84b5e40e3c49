"""Credentials in a table that is written out as text, found by the name of their column."""

from collections.abc import Iterator

from ipyopair.core.credentials import compiled, looks_like_credential, names_a_secret

_Field = tuple[str, int, int]  # the column's name, and where the value starts and ends

_NAME = r'(?:"[^"\n]{0,200}+"|[^\n",;|\t=()]{0,200}+(?:\([^\n,;|\t)]{1,40}+\)\r?)?)'
_HEADER = rf"\ufeff?({_NAME}([,;|\t]){_NAME}(?:\2{_NAME}){{0,500}}+)\n"
_FIELD = r'(?m)^(?:(?:"[^"\n]*+"|[^§\n]*+)§){%d}(?:"([^"\n]++)"|([^§"\r\n]++))'
_PRINTED_HEADER = r"\n  ++(\w++(?: ++\w++)*+)(?:  \\)?(?=\n\S)"
_PRINTED_ROWS = 100


def column_secrets(text: str) -> Iterator[_Field]:
    for name, start, end in (*_delimited(text), *_printed(text)):
        if looks_like_credential(name, text[start:end]):
            yield name, start, end


def _delimited(text: str) -> Iterator[_Field]:
    """In CSV and the like, such as the file of keys that a cloud console hands out."""
    if not (header := compiled(_HEADER).match(text)):
        return
    separator = header[2]
    names = compiled(rf"(?:^|[{separator}])({_NAME})").findall(header[1])
    for column, name in enumerate(each.strip('"\r') for each in names):
        if names_a_secret(name) and compiled(r"\w[\w .-]{0,60}").fullmatch(name):
            field = compiled(_FIELD.replace("§", separator.replace("|", r"\|")) % column)
            for row in field.finditer(text, header.end()):
                yield name, *row.span(row.lastindex or 0)


def _printed(text: str) -> Iterator[_Field]:
    """In a frame as pandas prints it, where each value ends under the end of its column's name."""
    lines = f"\n{text}"
    for header in compiled(_PRINTED_HEADER).finditer(lines) if "\n  " in lines else ():
        for name in compiled(r"\w+").finditer(lines, *header.span(1)):
            if names_a_secret(name[0]):
                spans = _ending_at(text, header.end() - 1, name.end() - header.start() - 1)
                yield from ((name[0], *span) for span in spans)


def _ending_at(text: str, start: int, width: int) -> Iterator[tuple[int, int]]:
    """The values that end `width` characters into each row below `start`."""
    for _ in range(_PRINTED_ROWS):
        if not (row := compiled(r"\n[^ \n][^\n]*+").match(text, start)):
            return
        start, end = row.end(), row.start() + 1 + width
        if end <= row.end() and text[end : end + 2] in ("  ", text[start : start + 2]):
            gap = text.rfind("  ", row.start(), end)
            if gap >= 0:
                yield gap + 2, end
