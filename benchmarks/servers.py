"""What MCP servers cost: installed but unused, and per call beside the mcp package's own client."""

import asyncio
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.harness import Row, kernel
from tests.support.model_server import ModelServer
from tests.support.tool_servers import WEATHER, plain_server, stdio_command

STARTS = 7
ROUNDS, CALLS = 10, 40
CALL_ALLOWANCE_MS = 2.0
NOISE = 1.15  # the goal is "nothing added", with this much room for the machine's noise

_SERVE = """
from tests.support.lab_tools import lab_server
from tests.support.tool_servers import serving
with serving(lambda origin: lab_server().streamable_http_app()) as origin:
    print(origin + "/mcp", flush=True)
    input()
"""


def measure() -> list[Row]:
    with _http_server() as url:
        command = stdio_command("lab_tools")
        return [*_start_rows(url, command), _call_row("HTTP", url), _call_row("stdio", command)]


@contextmanager
def _http_server() -> Iterator[str]:
    """A server in a process of its own, so that it takes no time from either client."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    root = Path(__file__).parents[1]
    with subprocess.Popen([sys.executable, "-c", _SERVE], cwd=root, **pipes) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.communicate("\n")


def _start_rows(url: str, command: str) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch, ModelServer() as model:
        folder = Path(scratch)
        stores = {name: {"IPYOPAIR_HOME": str(folder / name)} for name in ("none", "three")}
        with kernel(env=stores["three"], cwd=folder) as first, plain_server(WEATHER) as weather:
            first.run("%load_ext ipyopair")
            for target in (weather.url, url, f"--name local -- {command}"):
                first.run(f"/install {target}")
        runs: dict[str, list[tuple[float, float]]] = {name: [] for name in stores}
        for _ in range(STARTS):
            for name, store in stores.items():
                runs[name].append(_start(store, folder, model.base_url))
    rows = []
    for index, what in enumerate(("Load", "First answer")):
        none, three = (min(run[index] for run in runs[name]) for name in stores)
        title = f"{what} with three servers installed, one of them down"
        rows.append(Row(title, "ms", three, none * NOISE, {"no servers": none}))
    return rows


def _start(store: dict[str, str], folder: Path, base_url: str) -> tuple[float, float]:
    lab = {"api": "openai-chat", "base_url": base_url}
    with kernel(env=store | {"IPYOPAIR_MODEL": "lab/m1"}, cwd=folder) as fresh:
        load = fresh.run("%load_ext ipyopair")
        fresh.run(f"%config Opair.providers = {{'lab': {lab}}}")
        return load.seconds * 1000, fresh.run("%opair Hello.").seconds * 1000


def _call_row(transport: str, target: str) -> Row:
    ours, bare = asyncio.run(_time_calls(target))
    name = f"A call to a server's tool over {transport}"
    return Row(name, "ms", ours, bare + CALL_ALLOWANCE_MS, {"bare mcp client": bare})


async def _time_calls(target: str) -> tuple[float, float]:
    """Median milliseconds, ours and the bare client's, measured in alternating rounds."""
    from mcp import Client, StdioServerParameters

    program, *arguments = shlex.split(target)
    server = StdioServerParameters(command=program, args=arguments) if arguments else target
    ours, bare = [], []
    with _installed(f"-- {target}" if arguments else target) as add:
        async with Client(server, validate_tool_results=False) as client:
            for _ in range(ROUNDS):
                for _ in range(CALLS):
                    started = time.perf_counter()
                    await client.call_tool("add", {"a": 1, "b": 2})
                    bare.append(time.perf_counter() - started)
                for _ in range(CALLS):
                    started = time.perf_counter()
                    add({"a": 1, "b": 2})
                    ours.append(time.perf_counter() - started)
    return statistics.median(ours) * 1000, statistics.median(bare) * 1000


@contextmanager
def _installed(target: str) -> Iterator[Any]:
    """A function that calls `add` as a model does: validated, authorised and converted."""
    from ipyopair.commands import runner
    from ipyopair.core.screens import Relay
    from ipyopair.core.settings import Opair
    from ipyopair.sdk.assistant import Assistant
    from ipyopair.sdk.servers import Servers
    from ipyopair.store.workspace import Workspace

    with tempfile.TemporaryDirectory() as scratch:
        assistant = Assistant(Opair(allow=["lab__add"]), Workspace(Path(scratch)))
        Servers(assistant, programs=True, private_urls=True)
        try:
            assistant.slash(f"/install {target}", Relay())
            add = next(tool for tool in assistant.registry.tools() if tool.name == "lab__add")
            call = replace(assistant.new_call(Relay()), by_model=True)
            yield lambda arguments: runner.run(add, arguments, call, assistant.tasks.perform)
        finally:
            assistant.close()
