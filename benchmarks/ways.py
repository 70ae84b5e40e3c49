"""One command through each way in, at a usual size and at ten times that."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.harness import Row, kernel

USUAL_CELLS = 60


def _notebook(cells: int, edit: str) -> str:
    def cell(n: int) -> dict[str, object]:
        source = f"v{n} = {f'v{n - 1}' if n else 0} + {edit if n % 10 == 0 else 1}\nprint(v{n})"
        printed = {"output_type": "stream", "name": "stdout", "text": f"{n}\n" * 20}
        run = {"execution_count": n + 1, "outputs": [printed]}
        return {"cell_type": "code", "id": f"c{n}", "metadata": {}, "source": source, **run}

    listed = [cell(n) for n in range(cells)]
    return json.dumps({"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})


def _repository(folder: Path, cells: int) -> None:
    (folder / "a.ipynb").write_text(_notebook(cells, "1"))
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    for step in (["init"], ["add", "."], [*identity, "commit", "-m", "Start"]):
        subprocess.run(["git", *step], cwd=folder, check=True, capture_output=True)
    (folder / "a.ipynb").write_text(_notebook(cells, "2"))


def _median_ms(run: Callable[[], object]) -> float:
    def once() -> float:
        started = time.perf_counter()
        run()
        return (time.perf_counter() - started) * 1000

    return median([once() for _ in range(6)][1:])


def _times(command: str, cells: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        _repository(Path(project), cells)
        # This model writes no reviews, so the review then comes from the diff and the checks alone.
        env = {"IPYOPAIR_MODEL": "local/HuggingFaceTB/SmolLM2-135M-Instruct"}
        shell = os.environ | env | {"IPYOPAIR_HOME": home, "IPYTHONDIR": home}
        program = [sys.executable, "-m", "ipyopair", command, "a.ipynb"]
        options = {"cwd": project, "env": shell, "check": True, "capture_output": True}
        with kernel(cwd=Path(project), env=env) as running:
            running.run("%load_ext ipyopair")
            return {
                "in a cell": _median_ms(lambda: running.run(f"/{command} a.ipynb")),
                "in a shell": _median_ms(lambda: subprocess.run(program, **options)),
            }


def measure() -> list[Row]:
    rows = []
    for command in ("check", "review-diff"):
        usual, large = _times(command, USUAL_CELLS), _times(command, 10 * USUAL_CELLS)
        for way, small in usual.items():
            name = f"{command} {way}, {10 * USUAL_CELLS} cells"
            rows.append(Row(name, "ms", large[way], 10 * small, {f"{USUAL_CELLS} cells": small}))
    return rows
