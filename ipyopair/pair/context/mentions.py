"""The variables and files that a message names."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from ipyopair.kernel.reach import words_of
from ipyopair.project.root import Project

_AT_WORD = re.compile(r"""(?<![\w@])@(?:"([^"\n]{1,500})"|([^\s"`]{1,500}))""")
_PUNCTUATION = ".,;:!?)]}'*"
_AT_WORDS_TRIED = 200
_CHARACTERS_SEARCHED = 20_000  # at each end; between them lies pasted data
_ONLY_ENGLISH = ("a", "A", "I", "s", "t")  # "it's" and "don't" name no variable either


@dataclass
class Mentions:
    attached: list[str] = field(default_factory=list)  # variables, with @
    named: list[str] = field(default_factory=list)  # variables, with or without
    files: list[str] = field(default_factory=list)


def mentions_in(message: str, variables: Collection[str], project: Project) -> Mentions:
    attached, files = [], []
    for match in islice(_AT_WORD.finditer(message), _AT_WORDS_TRIED):
        word = match[1] or match[2].rstrip(_PUNCTUATION).removesuffix("'s")
        first = re.split(r"\W", word)[0]
        if word not in variables and (file := _file_named(word, project)):
            files.append(file)
        elif first in variables and "/" not in word:
            attached.append(first)
    if len(message) > 2 * _CHARACTERS_SEARCHED:
        message = f"{message[:_CHARACTERS_SEARCHED]} {message[-_CHARACTERS_SEARCHED:]}"
    words = [
        word
        for word in dict.fromkeys(words_of(message))
        if word in variables and (word not in _ONLY_ENGLISH or f"`{word}`" in message)
    ]
    return Mentions(attached, list(dict.fromkeys(attached + words)), list(dict.fromkeys(files)))


def _file_named(word: str, project: Project) -> str:
    """A name starts at the current folder, as in the user's code, or else at the project's root."""
    path = os.path.expanduser(word)
    is_here, is_at_root = os.path.isfile(path), os.path.isfile(project.root / path)
    if is_here and is_at_root and not os.path.samefile(path, project.root / path):
        return project.name_of(Path(path).resolve())
    return word if is_here or is_at_root else ""
