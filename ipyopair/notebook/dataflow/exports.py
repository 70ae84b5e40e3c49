"""The names that a star import or a `%run` can bring, found without importing or running it."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import ModuleType

from ipyopair.core.errors import OpairError
from ipyopair.notebook.dataflow.sources import Source
from ipyopair.notebook.dataflow.steps import Code, analyse
from ipyopair.notebook.read import is_notebook, read_notebook

_LARGEST_FILE = 1_000_000  # bytes
_MOST_FILES = 60  # behind one source
_MOST_PARENTS = 3  # between a notebook and its project's modules
_PYLAB_MODULES = ("pylab", "numpy")
_PYLAB_NAMES = frozenset({"numpy", "matplotlib", "pylab", "mlab", "pyplot", "figsize", "getfigs"})
_LISTED = re.compile(
    r"^__all__ *(?::[^=\n]*)?= *[\[(]((?:[\s,]|#.*+|'\w+'|\"\w+\")*+)[\])] *(?:#.*)?$", re.M
)
# Ways for a module to get names that none of its statements binds.
_REFLECTION = re.compile(
    r"^(?:def )?__getattr__\b|\bmodules\[(?:__name__|.__main__)|\bimport __main__|\buser_ns\b"
    r"|builtins_*\.\w+ *=[^=]|setattr\(_*builtins",
    re.M,
)


class _Unknown(Exception):
    """A source cannot be found, or does not spell out its names."""


class Exports:
    """Looks in `folder`, then among the loaded modules, then, with `installed`, along `sys.path`.
    The folders above come last.

    Reading a large package takes too long for a kernel, which has loaded what its cells import.
    """

    def __init__(self, folder: Path, *, installed: bool = False) -> None:
        self._folder, self._installed = folder, installed
        self._names: dict[Source, frozenset[str] | None] = {}

    def may_bring(self, source: Source, name: str) -> bool:
        if source not in self._names:
            self._names[source] = None
            with suppress(_Unknown, OpairError, OSError, ValueError, RuntimeError):
                self._names[source] = frozenset(self._of_source(source, None, set()))
        names = self._names[source]
        return names is None or name in names

    def forget(self) -> None:
        """Look again next time, as files and modules may have changed."""
        self._names.clear()

    def _of_source(self, source: Source, importer: Path | None, seen: set[Path]) -> Iterable[str]:
        match source:
            case Source("module", "%pylab"):
                modules = (self._of_module(name, None, seen) for name in _PYLAB_MODULES)
                return _PYLAB_NAMES.union(*modules)
            case Source("module", name):
                return self._of_module(name, importer, seen)
            case Source("file", name):
                path = self._folder / os.path.expanduser(name)
                return self._of_file(path if path.suffix else path.with_suffix(".py"), seen)
        raise _Unknown

    def _of_module(self, name: str, importer: Path | None, seen: set[Path]) -> Iterable[str]:
        parts = name.lstrip(".").split(".")
        if level := len(name) - len(name.lstrip(".")):
            folders = list(importer.parents[level - 1 : level] if importer else ())
        elif any(_files(self._folder, parts[:1])):
            folders = [self._folder]
        elif name in sys.modules:
            return _of_loaded(sys.modules[name])
        else:
            folders = [self._folder, *map(Path, filter(None, sys.path) if self._installed else ())]
            folders += self._folders_above()
        files = next(filter(None, (list(_files(folder, parts)) for folder in folders)), [])
        for path in files:
            if path.suffix in (".py", ".pyi") and (listed := _listed(_text(path))) is not None:
                return listed
        if not files or files[0].suffix != ".py":
            raise _Unknown
        inside = os.listdir(files[0].parent) if files[0].stem == "__init__" else ()
        return [*self._of_file(files[0], seen), *(each.partition(".")[0] for each in inside)]

    def _folders_above(self) -> Iterator[Path]:
        """Where a project keeps the modules that its notebooks install or put on `sys.path`."""
        here = self._folder.absolute()
        for folder in (here, *here.parents[:_MOST_PARENTS]):
            yield from (folder, folder / "src")
            if (folder / ".git").exists():
                return

    def _of_file(self, path: Path, seen: set[Path]) -> Iterator[str]:
        if path in seen:
            return
        seen.add(path)
        if len(seen) > _MOST_FILES:
            raise _Unknown
        for code in _code(path):
            yield from code.defines
            for source in sorted(code.sources):
                yield from self._of_source(source, path, seen)


def _files(folder: Path, parts: list[str]) -> Iterator[Path]:
    """A module's files, with the one that Python would load first and its type stub last."""
    stem = os.path.join(folder, *parts)
    for start in (os.path.join(stem, "__init__"), stem):
        for suffix in (*EXTENSION_SUFFIXES, ".py", ".pyi"):
            if os.path.isfile(start + suffix):
                yield Path(start + suffix)


def _of_loaded(module: object) -> Iterable[str]:
    """A lazy module would run code to answer, so it is not asked."""
    held = dict(vars(module)) if type(module) is ModuleType else None
    if held is None or ("__getattr__" in held and "__all__" not in held):
        raise _Unknown
    listed = held.get("__all__", list(held))
    if type(listed) not in (list, tuple, set, frozenset):
        raise _Unknown
    return [name for name in listed if type(name) is str]


def _listed(text: str) -> list[str] | None:
    """The names in `__all__`, where that is written out once and never changed."""
    found = _LISTED.search(text)
    if not found or len(re.findall(r"^[^#\n]*\b__all__\b", text, re.M)) > 1:
        return None
    return re.findall(r"['\"](\w+)['\"]", found[1])


def _code(path: Path) -> Iterator[Code]:
    if is_notebook(path):
        texts = [cell.source for cell in read_notebook(path).cells if cell.kind == "code"]
    else:
        texts = [_text(path)]
    for text in texts:
        if _REFLECTION.search(text) or (code := analyse(text)).is_broken:
            raise _Unknown
        yield code


def _text(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
        raise _Unknown
    return path.read_text("utf-8-sig", "replace")
