"""Things outside the repository that some tests need. Without one, the test skips visibly."""

import shutil
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}", allow_module_level=True)
    return path


def program(*names):
    for name in names:
        if path := shutil.which(name):
            return path
    return pytest.skip(f"needs {names[0]} on PATH", allow_module_level=True)
