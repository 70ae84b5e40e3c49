"""From a notebook file to its cells. Anything that Jupyter would open is read, valid or not."""

import json
import re
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import nbformat

from ipyopair.core import limits
from ipyopair.core.cells import Cell
from ipyopair.core.errors import OpairError
from ipyopair.core.messages import Json


@dataclass(frozen=True)
class Notebook:
    """`language` is in lower case, and "python" where the file names none."""

    cells: list[Cell]
    language: str = "python"


class NotANotebook(OpairError):
    """The bytes cannot be read as a notebook."""


def is_notebook(name: str | Path) -> bool:
    return str(name).lower().endswith(".ipynb")


def check_size(size: int, name: str) -> None:
    if size > limits.NOTEBOOK_BYTES:
        raise OpairError(
            f"{name} is larger than {limits.NOTEBOOK_BYTES // 1_000_000} MB, the limit for a "
            "notebook.\nClear its outputs, or split it."
        )


def read_notebook(path: str | Path) -> Notebook:
    path = Path(path)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise OpairError(f"{path.name} is not a file.\nName a saved .ipynb file.")
        check_size(status.st_size, path.name)
        return parse_notebook(path.read_bytes(), path.name)
    except OSError as error:
        raise OpairError(f"{path} cannot be read: {error.strerror}.\nCheck the path.") from None


def parse_notebook(data: bytes, name: str) -> Notebook:
    check_size(len(data), name)
    document = _load(data, name)
    if isinstance(document, dict) and "cells" not in document and "worksheets" in document:
        document = _upgrade(document, name)
    cells = document.get("cells") if isinstance(document, dict) else None
    if not isinstance(cells, list) or not all(isinstance(cell, dict) for cell in cells):
        raise NotANotebook(
            f"{name} is not a notebook: it has no list of cells.\nRestore it from git or a backup."
        )
    return Notebook(list(map(_cell, cells)), _language(document))


def joined(text: object) -> str:
    """A notebook's text field, which is a string or a list of lines."""
    if isinstance(text, list):
        return "".join(map(str, text))
    return "" if text is None else str(text)


def _load(data: bytes, name: str) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        why = f"it is not valid JSON at line {error.lineno}" if data.strip() else "it is empty"
    except UnicodeDecodeError:
        why = "it is not UTF-8 text"
    except ValueError, RecursionError:
        why = "it is not valid JSON"
    if re.search(rb"^<{7}(?: |\r?$)", data, re.M):
        raise NotANotebook(f"{name} holds merge conflict markers.\nResolve the conflict first.")
    raise NotANotebook(f"{name} is not a notebook: {why}.\nRestore it from git or a backup.")


def _upgrade(document: Json, name: str) -> Json:
    try:
        old = nbformat.versions[document["nbformat"]].to_notebook_json(document)
        upgraded: Json = nbformat.convert(old, 4)
    except Exception:  # the converters assume a valid file, and fail in many ways on another
        raise NotANotebook(
            f"{name} is in an old format that cannot be upgraded.\nOpen and save it in Jupyter."
        ) from None
    for cell in upgraded["cells"]:
        cell.pop("id", None)  # made up by the upgrade, and different each time
    return upgraded


def _cell(cell: Json) -> Cell:
    outputs, count = cell.get("outputs"), cell.get("execution_count")
    source = joined(cell.get("source"))
    return Cell(
        joined(cell.get("id")),
        joined(cell.get("cell_type")) or "raw",
        source.replace("\r\n", "\n") if "\r" in source else source,
        [one for one in outputs if isinstance(one, dict)] if isinstance(outputs, list) else [],
        count if type(count) is int else None,
    )


def _language(document: Json) -> str:
    metadata = document.get("metadata")
    for section, key in (("kernelspec", "language"), ("language_info", "name")):
        about = metadata.get(section) if isinstance(metadata, dict) else None
        if isinstance(about, dict) and about.get(key):
            return str(about[key]).lower()
    return "python"
