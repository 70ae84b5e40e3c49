"""What the checks add to each cell, beside ipyflow, and what watching a project costs."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import Kernel, Row, kernel, peer_python

IPYFLOW = ("ipyflow-core==0.0.231", "pandas")
IPYFLOW_PYTHON = "3.14"  # it does not run on 3.15
CELLS = 100
IGNORED_FILES = 100_000
WATCH_SECONDS = 10

# A request to the navigator's model is no part of a cell, so none is made: this model is unknown.
NAVIGATOR = ["%load_ext ipyopair", "%config Opair.model = 'none/none'", "/navigator"]
FRAME = "import pandas as pd\nframe = pd.DataFrame({'a': range(10_000_000)})"


def _cells(first: int, count: int, with_frame: bool) -> Iterator[tuple[str, str]]:
    """Each cell builds on the one before, which makes the longest chain that there can be."""
    for n in range(first, first + count):
        size = "len(frame)" if with_frame else "3"
        yield f"c{n}", f"v{n + 1} = v{n} + 1\nw{n} = [v{n + 1} * k for k in range(3)] + [{size}]"


def _median_milliseconds(
    kernels: list[Kernel], first: int, count: int, with_frame: bool = False
) -> list[float]:
    """The kernels take turns at each cell, so that the machine's moods touch them alike."""
    cells = _cells(first, count, with_frame)
    times = [[each.run(code, cell_id=key).seconds for each in kernels] for key, code in cells]
    return [statistics.median(column) * 1000 for column in zip(*times, strict=True)]


def _added_to_cells() -> Iterator[Row]:
    with ExitStack() as stack:
        plain, ours = (stack.enter_context(kernel()) for _ in range(2))
        python = peer_python("ipyflow", *IPYFLOW, older=IPYFLOW_PYTHON)
        peer = stack.enter_context(kernel(python, module="ipyflow.kernel"))
        kernels = [plain, ours, stack.enter_context(kernel(python)), peer]
        for code in NAVIGATOR:
            ours.run(code)
        for each in kernels:
            each.run("v0 = 0")
        bare, mine, their_bare, theirs = _median_milliseconds(kernels, 0, CELLS)

    goal, peers = (theirs - their_bare) / 20, {"ipyflow": theirs - their_bare}
    yield Row("Added to each cell, with checks on", "ms", mine - bare, goal, peers)

    with kernel() as plain, kernel() as ours:
        for code in NAVIGATOR:
            ours.run(code)
        for each in (plain, ours):
            each.run("v0 = 0")
        _median_milliseconds([plain, ours], 0, 2000)
        bare, mine = _median_milliseconds([plain, ours], 2000, CELLS)
        yield Row("The same, at cell 2,000", "ms", mine - bare, goal)
        for each in (plain, ours):
            each.run(FRAME)
        bare, mine = _median_milliseconds([plain, ours], 2000 + CELLS, CELLS, with_frame=True)
        yield Row("The same, using a 10-million-row frame", "ms", mine - bare, goal)


def _watching() -> Row:
    with tempfile.TemporaryDirectory() as name:
        project = Path(name)
        subprocess.run(["git", "init", "-q"], cwd=project, check=True)
        (project / ".gitignore").write_text("data/\n")
        for number in range(IGNORED_FILES):
            folder = project / "data" / str(number // 100)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.py").touch()
        with kernel(sys.executable, cwd=project) as ours:
            for code in NAVIGATOR:
                ours.run(code)
            waiting = ours.start(f"import time; time.sleep({WATCH_SECONDS})")
            for number in range(WATCH_SECONDS * 10):
                (project / "data" / "0" / f"{number}.py").write_text("changed")
                time.sleep(0.1)
            run = ours.finish(*waiting)
    name = f"Watching a project with {IGNORED_FILES:,} ignored files"
    return Row(name, "% of a core", run.cpu / run.seconds * 100, 1.0)


def measure() -> list[Row]:
    return [*_added_to_cells(), _watching()]
