"""Star imports and `%run` hide only the names that their sources hold."""

import sys
from types import ModuleType

import pytest

from ipyopair.notebook.checks import check_cells
from ipyopair.notebook.read import read_notebook
from tests.support.checks import Session, found, save_notebook

FILES = {
    "helpers.py": "raise SystemExit\ndef load():\n    lost = 1",
    "my setup.py": "from helpers import *",
    "listed.py": "__all__ = [\n    'load',  # (the only one)\n]\nload = lost = 1",
    "grown.py": "__all__ = ['other']\n__all__ += ['load']\nload = 1",
    "kit/__init__.py": "from .inner import *",
    "kit/inner.py": "from kit import *\nload = 1",
    "parts/__init__.py": "",
    "parts/load.py": "",
    "typed.py": "exec('load = 1')",
    "typed.pyi": "__all__ = ('load',)",
    "made.py": "globals().update(a=1)",
    "lazy.py": "__all__ = names()\ndef __getattr__(name): ...",
    "patching.py": "import builtins\nbuiltins.lost = 1",
    "broken.py": "def (",
    "onward.py": "from nowhere import *",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (path := tmp_path / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    save_notebook(tmp_path / "work" / "first.ipynb", ["%matplotlib inline", "load = 1"])
    return tmp_path / "work"


def missing(folder, *cells):
    notebook = read_notebook(save_notebook(folder / "a.ipynb", cells))
    findings = check_cells(notebook.cells, "work/a.ipynb", folder)
    return [finding.message.split("`")[1] for finding in findings]


@pytest.mark.parametrize(
    "source",
    [
        *(f"from {name} import *" for name in ("helpers", "listed", "grown", "kit", "parts")),
        "import os; from typed import*",
        "%run helpers",
        "%run -i 'my setup.py' --fast",
        "%run ./first.ipynb",
        "# %load helpers.py",
        "get_ipython().run_line_magic('run', 'helpers.py')",
    ],
)
def test_a_file_beside_the_notebook_brings_its_own_names(folder, source):
    assert missing(folder, source, "load(lost)") == ["lost"]


@pytest.mark.parametrize(
    "source",
    [
        *(f"from {name} import *" for name in ("made", "lazy", "patching", "broken", "onward")),
        "from nowhere import *",
        "from . import *",
        "from helpers import *\nfrom nowhere import *",
        "%run nowhere.py",
        "%run $script",
        "%run -m helpers",
        "%run kit",
    ],
)
def test_a_source_that_cannot_be_read_may_bring_any_name(folder, source):
    assert missing(folder, source, "load(lost)") == []


@pytest.mark.parametrize("place", ["..", "../src", "src"])
def test_a_module_may_be_kept_higher_up_in_the_project(folder, place):
    (folder / place).mkdir(exist_ok=True)
    (folder / place / "shared.py").write_text("load = 1")
    assert missing(folder, "from shared import *", "load(lost)") == ["lost"]


def test_no_module_is_looked_for_above_the_repository(folder):
    (folder / ".git").mkdir()
    (folder.parent / "shared.py").write_text("load = 1")
    assert missing(folder, "from shared import *", "load(lost)") == []


def test_a_source_below_brings_nothing(folder):
    assert missing(folder, "load()", "from helpers import *") == ["load"]


def test_a_definition_below_is_out_of_order(folder):
    assert missing(folder, "from helpers import *", "load(late)", "late = load = 1") == ["late"]


def test_without_a_folder_a_source_may_bring_any_name(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert found(None, "from helpers import *", "lost") == []


def test_an_installed_package_is_read_and_not_imported(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder / "kit")
    (folder / "kit" / "far.py").write_text("near = 1")
    assert missing(folder, "from far import *", "near + lost") == ["lost"]
    assert "far" not in sys.modules


def test_pylab_brings_plots_and_arrays(folder):
    assert missing(folder, "%pylab inline", "figsize(plot(np.pi, rand(), lost))") == ["lost"]


def test_a_loaded_module_is_not_asked_for_its_names(folder, monkeypatch):
    module = ModuleType("loaded")
    monkeypatch.setitem(sys.modules, "loaded", module)
    module.load = 1
    assert missing(folder, "from loaded import *", "load(lost)") == ["lost"]
    module.__getattr__ = pytest.fail
    assert missing(folder, "from loaded import *", "load(lost)") == []


def test_a_kernel_follows_changes_to_a_file(folder, monkeypatch):
    monkeypatch.chdir(folder)
    session = Session()
    session.show({"a": "from math import *\n%run helpers.py", "b": "load(pi, lost)"})
    [finding] = session.checks.everything()
    assert "`lost`" in finding.message
    (folder / "helpers.py").write_text("load = lost = 1")
    session.checks.update([], session.text)
    assert session.checks.everything() == []
