"""Each command and tool through each way in, at a usual size and at ten times that.

The table gets the slowest step of each way and the one that grows most; stderr gets them all.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import pexpect

from benchmarks import workload
from benchmarks.harness import Row
from benchmarks.workload import REVIEW, Step
from tests.support.kernel import Kernel
from tests.support.model_server import ModelServer, call

ROUNDS = 4  # the first only warms up

# Each way gives the steps of one round, and a function that takes one and says what failed.
Way = tuple[list[Step], Callable[[Step], object]]


@contextmanager
def _cell(project: Path, scale: int) -> Iterator[Way]:
    kernel = Kernel(project)
    try:
        kernel.run("%load_ext ipyopair").check()
        steps = workload.set_up(scale) + workload.steps(scale)
        yield steps, lambda step: kernel.run(step.line, ["y"] * step.asks).error
    finally:
        kernel.stop()


@contextmanager
def _terminal(project: Path, scale: int) -> Iterator[Way]:
    def take(step: Step) -> object:
        shell.sendline(step.line)
        if step.asks:
            shell.expect_exact(["[y]es", "Which?"])
            shell.sendline("y")
        shell.expect(r"\nIn \[\d+\]: ", searchwindowsize=200)
        return "FAILED" in shell.before and shell.before[-500:]

    words = ["-m", "IPython", "--simple-prompt", "--colors=nocolor", "--ext=ipyopair"]
    options = {"cwd": project, "encoding": "utf-8", "timeout": 120, "maxread": 1 << 16}
    with pexpect.spawn(sys.executable, words, **options) as shell:
        shell.delaybeforesend = None
        shell.expect_exact("In [1]: ")
        tell = "lambda result: result.success or print('failed'.upper())"
        take(Step("", f"get_ipython().events.register('post_run_cell', {tell})"))
        yield workload.set_up(scale) + workload.steps(scale), take


@contextmanager
def _shell(project: Path, scale: int) -> Iterator[Way]:
    def take(step: Step) -> object:
        program = [sys.executable, "-m", "ipyopair", step.line]
        done = subprocess.run(program, cwd=project, capture_output=True, text=True)
        return done.returncode and done.stdout + done.stderr

    names = ("check", "review-diff", "review-commit")
    yield [Step(name, name, default=REVIEW) for name in names], take


@contextmanager
def _hosted(project: Path, scale: int) -> Iterator[Way]:
    import ipyopair

    exec(workload.functions(scale), defined := dict[str, Any]())

    class Desk(ipyopair.Agent):
        def initialize(self) -> None:
            both = [ipyopair.CommandExposure.AGENT_TOOL, ipyopair.CommandExposure.SLASH_COMMAND]
            for own in defined["own"]:
                self.register_command(own.__name__, lambda _, own=own: own(), expose_as=both)

    def take(step: Step) -> None:
        if step.name == "list_tools":
            agent.commands.list_tools("user")
        elif step.name in ("debug", "reset"):
            getattr(agent.commands, step.name)("user", "chat")
        else:
            agent.chat("user", "chat", step.line)

    steps = [Step("", f"Question {n}") for n in range(workload.TURNS * scale)]
    steps += [Step("chat", "What now?"), Step("a tool", "Go on", (call("own0"),))]
    steps += [Step(name, name) for name in ("/own0", "list_tools", "debug", "reset")]
    with closing(ipyopair.create_agent(Desk)) as agent:
        yield steps, take


def _times(way: Callable[[Path, int], AbstractContextManager[Way]], scale: int) -> dict[str, float]:
    taken = defaultdict[str, list[float]](list)
    with tempfile.TemporaryDirectory() as scratch, ModelServer() as server:
        project, profile = Path(scratch, "project"), Path(scratch, "profile_default")
        project.mkdir()
        profile.mkdir()
        workload.make_project(project, scale)
        lab = {"base_url": server.base_url, "window": 1_000_000}
        settings = {"model": "lab/m1", "providers": {"lab": lab}, "allow": workload.ALLOWED}
        lines = [f"c.Opair.{name} = {value!r}\n" for name, value in settings.items()]
        (profile / "ipython_config.py").write_text("".join(lines))
        own = {"IPYTHONDIR": scratch, "IPYOPAIR_HOME": f"{scratch}/store"}
        own["PYTHONDONTWRITEBYTECODE"] = ""
        with patch.dict(os.environ, own), way(project, scale) as (steps, take):
            for step in steps * ROUNDS:
                server.clear()
                server.default = step.default
                server.script(*step.replies)
                started = time.perf_counter()
                failure = take(step)
                taken[step.name].append((time.perf_counter() - started) * 1000)
                if step.name and (failure or server.rejected or _tool_failed(step, scratch)):
                    raise RuntimeError(f"{step.name} failed: {failure or server.last.text[-500:]}")
    return {name: median(times[1:]) for name, times in taken.items() if name}


def _tool_failed(step: Step, scratch: str) -> bool:
    transcripts = Path(scratch).rglob("*.jsonl") if step.replies else ()
    return any(b'"is_error":true' in each.read_bytes() for each in transcripts)


def measure() -> list[Row]:
    rows = []
    ways = {"In a cell": _cell, "In a terminal": _terminal, "In a shell": _shell, "Hosted": _hosted}
    for title, way in ways.items():
        usual, large = _times(way, 1), _times(way, 10)
        for name, small in usual.items():
            print(f"{title}, {name}: {small:.1f} ms, then {large[name]:.1f} ms", file=sys.stderr)
        slowest = max(large, key=large.__getitem__)
        growing = max(usual, key=lambda name: large[name] / usual[name])
        for what, name in (("slowest", slowest), ("growing most", growing)):
            label = f"{title}, {what} of {len(usual)} at ten times the size: {name}"
            rows.append(Row(label, "ms", large[name], 10 * usual[name], {"usual": usual[name]}))
    return rows
