import json
import re
import subprocess
import sys
from pathlib import Path

import httpx2
import nbformat
import psutil
import pytest
from nbclient import NotebookClient

from tests.support.git import git
from tests.support.kernel import wait_until

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
PROGRAM = [sys.executable, "-m", "ipyopair"]


def ipyopair(folder, *arguments):
    options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL}
    return subprocess.run([*PROGRAM, *arguments], cwd=folder, **options)


def test_the_headless_demo_runs_with_no_key_on_the_embedded_model(tmp_path):
    pytest.importorskip("mistralrs")
    done = ipyopair(tmp_path, "demo", "--headless")
    assert done.returncode == 0, done.stdout + done.stderr
    for words in ("KeyError", "tiny model", "tokens in", "leakage", "no-effect", "Compacted"):
        assert words in done.stdout
    assert git(tmp_path / "ipyopair-demo", "status", "--short") == "M model.ipynb"


def test_the_demo_opens_in_jupyterlab_and_its_change_has_findings(tmp_path, isolated, configure):
    command = [*PROGRAM, "demo", "here", "--no-browser", "--port=0"]
    demo = psutil.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
    try:
        runtime = wait_until(
            lambda: [p for p in isolated.glob("runtime/*.json") if p.stat().st_size]
        )
        lab = json.loads(runtime[0].read_text())
        page = httpx2.get(f"{lab['url']}lab?token={lab['token']}", trust_env=False, timeout=60)
        assert '"name": "ipyopair"' in page.text and Path(lab["root_dir"]).name == "here"
    finally:
        for process in demo.children():
            process.terminate()
        demo.wait(60)

    assert "not empty" in ipyopair(tmp_path, "demo", "here").stderr
    checked = ipyopair(tmp_path / "here", "check", "model.ipynb", "--json")
    found = {finding["source"] for finding in json.loads(checked.stdout)["findings"]}
    assert checked.returncode == 1 and found == {"leakage", "no-effect"}
    git(tmp_path / "here", "stash")
    assert ipyopair(tmp_path / "here", "check", "model.ipynb", "quickstart.ipynb").returncode == 0


@pytest.mark.parametrize(
    ("name", "expected"),
    [("commands", r"magnesium.*162.*noted"), ("long_jobs", r"done in.*accuracy.*depth 4")],
)
def test_the_demo_notebooks_run_with_no_model(name, expected, project):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    NotebookClient(notebook).execute(cwd=project)
    assert re.search(expected, str([cell.get("outputs") for cell in notebook.cells]))
