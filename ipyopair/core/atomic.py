"""Replacing a file so that a reader, or a kill, sees the old content or the new."""

import os
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, data: bytes, new_file_mode: int = 0o666) -> None:
    """Write through a temporary file beside `path`. An existing file keeps its mode."""
    try:
        kept_mode = path.stat().st_mode & 0o7777
    except FileNotFoundError:
        kept_mode = None
    temporary = path.with_name(f".opair-{os.urandom(6).hex()}.tmp")
    mode = new_file_mode if kept_mode is None else 0o600
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if kept_mode is not None:
            temporary.chmod(kept_mode)
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise
