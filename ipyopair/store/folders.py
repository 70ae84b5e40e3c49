"""What every stored format shares: private folders, and errors that say what to do."""

from pathlib import Path

from ipyopair.core.errors import OpairError

FILE_MODE = 0o600


class StoreError(OpairError):
    """The disk refused."""

    def __init__(self, error: OSError) -> None:
        where = f" ({error.filename})" if error.filename else ""
        super().__init__(
            f"Cannot use ipyopair's store: {error.strerror or error}{where}.\n"
            "Make it writable or free some room, or set IPYOPAIR_HOME and restart the kernel."
        )


def make_private(folder: Path) -> None:
    """Create the folder, and any missing above it, for the owner alone."""
    if not folder.is_dir():
        if folder.parent != folder:
            make_private(folder.parent)
        folder.mkdir(0o700, exist_ok=True)


def check_version(path: Path, found: object, known: int) -> None:
    if not isinstance(found, int):
        raise damaged(path)
    if found > known:
        raise OpairError(
            f"{path.name} was written by a newer ipyopair (format {found}; this one reads {known})."
            "\nUpgrade ipyopair to open it. The file is unchanged."
        )


def damaged(path: Path, where: str = "") -> OpairError:
    return OpairError(f"{path} is damaged{where}.\nRepair or remove that file; it is unchanged.")
