"""The JupyterLab plugin, in a real JupyterLab in Chromium."""

import base64
import os
import statistics
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.harness import Row
from tests.support.lab import Jupyter, Lab, chromium
from tests.support.model_server import ModelServer, say

LOAD = "%load_ext ipyopair"
READ = """import time
live = get_ipython().magics_manager.registry["OpairMagics"].pair.live_notebook
for read in (lambda n: live.cell(f"c{500 + n}"), lambda n: live.cells()):
    for n in range(21):
        started = time.perf_counter()
        assert read(n)
        print(1000 * (time.perf_counter() - started), end=" ")
    print()"""
# A timer that fires late shows for how long the page could not have answered a key.
WATCH = """(() => {
  let last = performance.now();
  nb.pauses = [];
  setInterval(() => { nb.pauses.push(performance.now() - last); last = performance.now(); }, 10);
})()"""


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        homes = {"IPYOPAIR_HOME": str(folder / "store"), "IPYTHONDIR": str(folder / "ipython")}
        with (
            patch.dict(os.environ, homes),
            closing(Jupyter(folder)) as jupyter,
            chromium() as browser,
        ):
            rows = []
            for part in (_long_answer, _large_notebook):
                with closing(Lab(jupyter, browser, folder)) as lab:
                    rows += part(lab)
            return rows


def _large_notebook(lab: Lab) -> list[Row]:
    tab = lab.open([LOAD, READ, *(_heavy_cell(n) for n in range(998))], "large.ipynb")
    tab.run(0)
    one, sources = ([float(ms) for ms in line.split()] for line in tab.run(1).splitlines())
    notebook = "1,000 cells with 50 MB of outputs"
    return [
        Row(f"Read one cell of {notebook}, median", "ms", statistics.median(one), 100),
        Row(f"Read all sources of {notebook}, median", "ms", statistics.median(sources), None),
    ]


def _heavy_cell(number: int) -> dict[str, Any]:
    """50 KB of outputs: a log and the bytes of a plot."""
    log = {"output_type": "stream", "name": "stdout", "text": f"step {number} of the fit\n" * 20}
    data = {"image/png": base64.b64encode(os.urandom(37_500)).decode(), "text/plain": "<Figure>"}
    plot = {"output_type": "display_data", "data": data, "metadata": {}}
    fields = {"source": f"fit({number})", "execution_count": number + 1, "outputs": [log, plot]}
    return {"cell_type": "code", **fields}


def _long_answer(lab: Lab) -> list[Row]:
    with ModelServer() as server:
        provider = {"api": "openai-chat", "base_url": server.base_url, "models": ["m"]}
        settings = f"%config Opair.providers = {{'lab': {provider}}}\n%config Opair.model = 'lab/m'"
        chunks = [f"word{n}" + ("\n\n" if n % 60 == 59 else " ") for n in range(5000)]
        server.script("Ready.", say(chunks, delay=0.001))
        tab = lab.open([f"{LOAD}\n{settings}", "%%agent\nHello", "%%agent\nGo on", "%opair"])
        for index in (0, 3, 1):
            tab.run(index)
        tab.js(WATCH)
        assert "word4999" in tab.run(2)
        pause = max(tab.js("nb.pauses"))
    return [Row("Longest pause of the page during a 5,000-chunk answer", "ms", pause, 200)]
