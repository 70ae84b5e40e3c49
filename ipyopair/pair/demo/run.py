"""Opening the demo in JupyterLab, or running it without a browser."""

import os
import subprocess
import sys
from importlib.util import find_spec
from typing import Any

lazy import nbformat
lazy from nbclient import NotebookClient

from ipyopair.core.errors import NobodyToAsk, OpairError
from ipyopair.core.events import Code, Notice
from ipyopair.core.protocols import Screen
from ipyopair.models.local import WEAK_MODEL
from ipyopair.notebook.outputs import error_line, output_kind, output_text
from ipyopair.pair.demo.project import create_project
from ipyopair.pair.pair import Pair
from ipyopair.sdk.config import load_settings
from ipyopair.ui.screens import console_screen

_NOTEBOOK = "quickstart.ipynb"


def run_demo(folder: str | None, headless: bool, lab_options: list[str]) -> int:
    needed = ("sklearn", "pandas", "matplotlib", "nbclient" if headless else "jupyterlab")
    if missing := [package for package in needed if find_spec(package) is None]:
        raise OpairError(
            f"The demo needs {', '.join(missing)}.\n"
            'Install the extra "demo": in a checkout, pip install ".[demo]".'
        )
    if headless and lab_options:
        raise OpairError(f"The headless demo takes no {lab_options[0]}.\nSee ipyopair demo --help.")
    os.chdir(project := create_project(folder))
    with console_screen() as screen:
        screen.emit(Notice(f"The demo project is in {project}"))
        _choose_model(screen, headless)
        if headless:
            return _run_headless(screen)
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    lab = subprocess.Popen([sys.executable, "-m", "jupyterlab", _NOTEBOOK, *as_root, *lab_options])
    while True:
        try:
            return lab.wait()
        except KeyboardInterrupt:  # JupyterLab got it too, and asks whether to stop
            continue


def _choose_model(screen: Screen, headless: bool) -> None:
    pair = Pair(load_settings())
    try:
        if not pair.router.found_without_download():
            os.environ["IPYOPAIR_MODEL"] = WEAK_MODEL
        elif headless:  # the notebook could not ask whether a provider that was found may be used
            pair.router.route("driver", screen)
    finally:
        pair.close()


def _run_headless(screen: Screen) -> int:
    errors: list[str] = []

    def show_source(cell: Any, cell_index: int) -> None:
        screen.emit(Code(cell.source, "python", f"\n[{cell_index + 1}]"))

    def show_outputs(cell: Any, cell_index: int, execute_reply: Any) -> None:
        is_meant_to_fail = "raises-exception" in cell.metadata.get("tags", ())
        for output in cell.outputs:
            failed = output_kind(output) == "error"
            screen.emit(Notice(error_line(output) if failed else output_text(output)))
            if failed and not is_meant_to_fail and output.ename != NobodyToAsk.__name__:
                errors.append(f"cell {cell_index + 1}")

    notebook = nbformat.read(_NOTEBOOK, as_version=4)
    client = NotebookClient(notebook, allow_errors=True, timeout=None)
    client.on_cell_execute, client.on_cell_executed = show_source, show_outputs
    client.execute(env=os.environ | {"JPY_SESSION_NAME": os.path.abspath(_NOTEBOOK)})
    if errors:
        raise OpairError(f"The demo failed in {', '.join(errors)}; the cause is shown above.")
    return 0
