"""Versioned JSON documents, one file each, so that kernels writing different keys never clash."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

lazy from filelock import FileLock

from ipyopair.core.atomic import write_atomically
from ipyopair.core.errors import OpairError
from ipyopair.store.folders import FILE_MODE, StoreError, check_version, damaged, make_private

VERSION = 1


class Shelf:
    """A folder of `{"version", "key", "value"}` files. It implements `Documents`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, key: str) -> Path:
        digest = hashlib.sha256(key.encode("utf-8", "surrogatepass")).hexdigest()
        return self._folder / f"{digest[:32]}.json"

    def get(self, key: str, default: Any = None) -> Any:
        entry = _read(self.path(key))
        return default if entry is None else entry[1]

    def put(self, key: str, value: Any) -> None:
        try:
            data = json.dumps({"version": VERSION, "key": key, "value": value}).encode()
        except (TypeError, ValueError, RecursionError) as error:
            raise OpairError(
                f"Cannot store {key!r}: {error}.\n"
                "Use dicts, lists, strings and numbers. What was stored before is kept."
            ) from None
        with suppress(OSError), self.path(key).open("rb") as file:
            if version := re.match(rb'\{\s*"version":\s*(\d+)', file.read(40)):
                check_version(self.path(key), int(version[1]), VERSION)
        try:
            make_private(self._folder)
            write_atomically(self.path(key), data, FILE_MODE)
        except OSError as error:
            raise StoreError(error) from None

    def delete(self, key: str) -> bool:
        try:
            self.path(key).unlink()
        except FileNotFoundError, NotADirectoryError:
            return False
        except OSError as error:
            raise StoreError(error) from None
        return True

    def swap(self, key: str, expected: Any, value: Any) -> bool:
        """Put the value, or delete for None, if no other process has changed the expected one."""
        try:
            make_private(self._folder)
            with FileLock(self._folder / ".lock", timeout=10, mode=FILE_MODE):
                if self.get(key) != expected:
                    return False
                if value is None:
                    self.delete(key)
                else:
                    self.put(key, value)
                return True
        except OSError as error:
            raise StoreError(error) from None

    def items(self) -> Iterator[tuple[str, Any]]:
        """Every readable document, by key. One that is not readable fails only its own `get`."""
        entries = []
        for path in self._folder.glob("*.json"):
            with suppress(OpairError):
                entries.append(_read(path))
        return iter(sorted(filter(None, entries), key=lambda entry: entry[0]))


def _read(path: Path) -> tuple[str, Any] | None:
    try:
        document = json.loads(path.read_bytes())
        check_version(path, document["version"], VERSION)
        return document["key"], document["value"]
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        raise StoreError(error) from None
    except ValueError, KeyError, TypeError:
        raise damaged(path) from None
