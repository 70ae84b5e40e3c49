"""The demo project: a git repository with data and an uncommitted, buggy change."""

import shutil
import subprocess
from itertools import count
from pathlib import Path

lazy from sklearn.datasets import load_wine

from ipyopair.core.errors import OpairError

_DEFAULT_FOLDER = "ipyopair-demo"
_GIT_SETTINGS = (
    "user.name=ipyopair demo",
    "user.email=demo@example.invalid",
    "commit.gpgsign=false",
)


def create_project(folder: str | None) -> Path:
    """Fill a new folder; by default, the first `ipyopair-demo` that is free."""
    if shutil.which("git") is None:
        raise OpairError("The demo needs git, which is not on PATH.\nInstall git and try again.")
    names = (_DEFAULT_FOLDER + (f"-{n}" if n > 1 else "") for n in count(1))
    target = Path(folder or next(name for name in names if not Path(name).exists())).absolute()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise OpairError(f"{target} exists and is not empty.\nName a new folder, or none.")

    notebooks = _notebooks()
    shutil.copytree(notebooks / "demo" / "committed", target, dirs_exist_ok=True)
    for notebook in notebooks.glob("*.ipynb"):
        shutil.copyfile(notebook, target / notebook.name)
    (target / ".gitignore").write_text(".ipynb_checkpoints/\n")
    _write_data(target / "data" / "wine.csv")
    for step in (["init"], ["add", "--all"], ["commit", "--no-verify", "-m", "Classify the wines"]):
        _git(target, step)
    shutil.copytree(notebooks / "demo" / "changed", target, dirs_exist_ok=True)
    return target


def _notebooks() -> Path:
    """A wheel carries them in the package; a checkout has them at its top."""
    packaged = Path(__file__).parent / "notebooks"
    return packaged if packaged.is_dir() else Path(__file__).parents[3] / "notebooks"


def _write_data(path: Path) -> None:
    path.parent.mkdir()
    load_wine(as_frame=True).frame.rename(columns={"target": "cultivar"}).to_csv(path, index=False)


def _git(folder: Path, arguments: list[str]) -> None:
    settings = [word for setting in _GIT_SETTINGS for word in ("-c", setting)]
    done = subprocess.run(
        ["git", *settings, *arguments], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        raise OpairError(f"git {arguments[0]} failed in {folder}: {done.stderr}")
