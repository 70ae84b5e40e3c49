"""Reviews: the size of a request, and the time that a cell diff of a large notebook takes."""

import base64
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import Row
from ipyopair.pair.review.changes import describe, diff_text
from ipyopair.project.patch import FilePatch
from tests.support.model_server import ModelServer
from tests.support.needs import SHARED
from tests.support.notebooks import code, printed, saved, shown

HISTORY = SHARED / "data" / "notebooks" / "history"
CELLS = 1000


def measure() -> list[Row]:
    return [*([_request_size()] if HISTORY.exists() else []), _cell_diff()]


def _request_size() -> Row:
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        pair = [str(HISTORY / f"one-line-fix.{side}.ipynb") for side in ("before", "after")]
        settings = {"IPYOPAIR_HOME": folder, "IPYTHONDIR": folder, "IPYOPAIR_MODEL": "openai/m1"}
        settings |= {"OPENAI_BASE_URL": server.base_url, "OPENAI_API_KEY": "dummy"}
        review = [Path(sys.executable).with_name("ipyopair"), "review-diff", "--no-index", *pair]
        subprocess.run(review, cwd=folder, env=os.environ | settings, capture_output=True)
        raw = subprocess.run(["git", "diff", "--no-index", *pair], cwd=folder, capture_output=True)
        ours, theirs = len(server.last.text.encode()) / 1000, len(raw.stdout) / 1000
    return Row("Review request for one-line-fix", "KB", ours, theirs / 50, {"git diff": theirs})


def _cell_diff() -> Row:
    """From the bytes of both versions to the diff's text, against parsing one version."""
    sides = _notebook(run=1), _notebook(run=2)
    patch = FilePatch("big.ipynb", "big.ipynb", old_id="1", new_id="2")
    parsing = _best(lambda: json.loads(sides[1]))
    ours = _best(lambda: diff_text(describe([patch], lambda _: sides)))
    return Row("Cell diff of a 50 MB notebook", "s", ours, 3 * parsing, {"json.loads": parsing})


def _notebook(run: int) -> bytes:
    """Each run redraws every plot and renumbers every cell, and changes a few lines."""
    rng, cells = random.Random(run), []
    for number in range(CELLS):
        version = run if number % 100 == 0 else 0
        source = "\n".join(f"result_{number}_{line} = fit(data, {version})" for line in range(10))
        table = "".join(f"{row:>4} {number * row / 7 + version:>12.4f}\n" for row in range(30))
        plot = shown({"image/png": base64.b64encode(rng.randbytes(36_000)).decode()})
        cells.append(code(source, printed(table), plot, count=run * CELLS + number))
    return saved(*cells)


def _best(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(5))
