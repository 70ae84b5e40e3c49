"""What the benchmarks share: rows of results, the peers' environments, and real kernels."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

ENVIRONMENTS = Path(__file__).parent / ".envs"
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_TELEMETRY": "False",
    "OTEL_SDK_DISABLED": "true",
}
_KEEP_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}  # or each kernel would compile us anew


@dataclass
class Row:
    """One measure. Lower is better, and `goal` is the value that ours should stay under."""

    name: str
    unit: str
    ours: float
    goal: float | None
    peers: dict[str, float] = field(default_factory=dict)

    @property
    def holds(self) -> bool:
        return self.goal is None or self.ours <= self.goal


def peer_python(name: str, *requirements: str, older: str = "") -> Path:
    """The Python of a cached environment that holds these pinned requirements.

    It also gets our own versions of ipykernel and IPython, so that only the peer differs.
    `older` is the version of Python for a peer that does not run on ours.
    """
    wanted = [*requirements, *(f"{each}=={version(each)}" for each in ("ipykernel", "ipython"))]
    digest = hashlib.sha256(repr((older or sys.version, wanted)).encode()).hexdigest()[:8]
    folder = ENVIRONMENTS / f"{name}-{digest}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not (folder / "ready").exists():
        print(f"Installing {' '.join(requirements)}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run(
            [*uv, "venv", "--no-project", "-p", older or sys.executable, folder], check=True
        )
        # Without bytecode, a peer's first import would be timed while it compiles.
        install = ["pip", "install", "--compile-bytecode", "--python", python]
        subprocess.run([*uv, *install, *wanted], check=True)
        (folder / "ready").touch()
    return python


@dataclass
class Run:
    """What one cell did. Times are `time.time()`, which a server on this machine shares."""

    started: float
    seconds: float = 0.0
    cpu: float = 0.0  # seconds, of all the kernel's threads
    outputs: list[tuple[float, dict[str, Any]]] = field(default_factory=list)
    error: str = ""

    @property
    def text(self) -> str:
        """The content of every output message, as JSON."""
        return "".join(json.dumps(message["content"]) for _, message in self.outputs)

    @property
    def bytes_sent(self) -> int:
        """The size of the output messages, headers included, as a browser would get them."""
        parts = ("header", "parent_header", "metadata", "content")
        sent = ([message[part] for part in parts] for _, message in self.outputs)
        return sum(len(json.dumps(each, default=str, ensure_ascii=False).encode()) for each in sent)

    def seconds_until(self, text: str) -> float:
        """How long after the request an output first held this text."""
        return next(at for at, m in self.outputs if text in json.dumps(m["content"])) - self.started


class Kernel:
    """A running kernel, driven as a front end drives it."""

    def __init__(self, manager: Any, client: Any) -> None:
        import psutil

        self._manager, self._client = manager, client
        self._process = psutil.Process(manager.provisioner.pid)

    @property
    def memory(self) -> int:
        """Resident bytes."""
        return int(self._process.memory_info().rss)

    def run(self, code: str, *, cell_id: str = "", check: bool = True) -> Run:
        """Run a cell to its end. With `check`, a cell that fails raises `RuntimeError`."""
        run = self.finish(*self.start(code, cell_id))
        if check and run.error:
            raise RuntimeError(f"This cell failed:\n{code}\n{run.error}")
        return run

    def start(self, code: str, cell_id: str = "") -> tuple[str, Run]:
        """Send a cell without waiting; give the result to `finish`."""
        content = {"code": code, "silent": False, "allow_stdin": False, "stop_on_error": False}
        metadata = {"cellId": cell_id} if cell_id else {}
        request = self._client.session.msg("execute_request", content, metadata=metadata)
        run = Run(cpu=-self._cpu(), started=time.time())
        self._client.shell_channel.send(request)
        return request["header"]["msg_id"], run

    def finish(self, request_id: str, run: Run, timeout: float = 600) -> Run:
        while True:
            message = self._client.get_iopub_msg(timeout=timeout)
            kind, content = message["msg_type"], message["content"]
            if message["parent_header"].get("msg_id") != request_id:
                continue
            if content.get("execution_state") == "idle":
                break
            if kind == "error":
                run.error = f"{content['ename']}: {content['evalue']}"
            if kind not in ("status", "execute_input"):
                run.outputs.append((time.time(), message))
        run.seconds = time.time() - run.started
        run.cpu += self._cpu()
        self._client.get_shell_msg(timeout=timeout)
        return run

    def interrupt(self) -> None:
        self._manager.interrupt_kernel()

    def _cpu(self) -> float:
        times = self._process.cpu_times()
        return float(times.user + times.system)


@contextmanager
def kernel(
    python: Path | str = sys.executable,
    *,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    module: str = "ipykernel_launcher",
) -> Iterator[Kernel]:
    """A fresh kernel of that Python, with scratch settings and store, and telemetry off."""
    from jupyter_client import KernelManager
    from jupyter_client.kernelspec import KernelSpec

    class Manager(KernelManager):
        kernel_spec = KernelSpec(argv=[str(python), "-m", module, "-f", "{connection_file}"])

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folders = {name: Path(scratch, name) for name in ("IPYTHONDIR", "IPYOPAIR_HOME", "work")}
        for folder in folders.values():
            folder.mkdir()
        work = folders.pop("work")
        own = {name: str(folder) for name, folder in folders.items()}
        manager = Manager()
        manager.start_kernel(
            cwd=str(cwd or work),
            env={**os.environ, **NO_TELEMETRY, **_KEEP_BYTECODE, **own, **(env or {})},
            stderr=subprocess.DEVNULL,
        )
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(timeout=120)
            running = Kernel(manager, client)
            running.run("pass")
            yield running
        finally:
            client.stop_channels()
            manager.shutdown_kernel(now=True)
