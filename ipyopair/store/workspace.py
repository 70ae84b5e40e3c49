"""A workspace: everything stored for one user and project."""

import hashlib
import os
import re
import shutil
from pathlib import Path

lazy from platformdirs import user_data_path

from ipyopair.core.errors import OpairError
from ipyopair.store.folders import StoreError
from ipyopair.store.shelf import Shelf


def store_home() -> Path:
    if configured := os.environ.get("IPYOPAIR_HOME"):
        return Path(configured).expanduser().absolute()
    return user_data_path("ipyopair", appauthor=False)


def stored_rates() -> Shelf:
    """Models' list prices, which all workspaces share."""
    return Shelf(store_home() / "prices")


class Workspace:
    """A folder that comes into being with the first thing written to it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.sessions = folder / "sessions"

    @classmethod
    def of_project(cls, root: Path) -> Workspace:
        return cls(store_home() / "projects" / _folder_name(root.name, str(root)))

    @classmethod
    def of_host(cls, agent: str) -> Workspace:
        return cls(store_home() / "hosted" / _folder_name(agent, agent))

    def of_user(self, user_id: str) -> Workspace:
        if not isinstance(user_id, str) or not user_id:
            raise OpairError(f"A user id must be a non-empty string, not {user_id!r}.")
        return Workspace(self.folder / _folder_name("user", user_id))

    def shelf(self, name: str) -> Shelf:
        """The documents of one kind: "memory", "settings", "servers" and so on."""
        return Shelf(self.folder / name)

    def delete(self) -> None:
        try:
            if self.folder.exists():
                shutil.rmtree(self.folder)
        except OSError as error:
            raise StoreError(error) from None


def _folder_name(label: str, identity: str) -> str:
    """A name that is safe on every file system and differs whenever the identity does."""
    digest = hashlib.sha256(identity.encode("utf-8", "surrogatepass")).hexdigest()[:24]
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '-', label)[:40]}-{digest}"
