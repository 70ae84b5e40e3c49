"""Running git and gh: with no terminal to prompt on, a time limit, and nothing left running."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import OpairError
from ipyopair.core.secrets import redact
from ipyopair.core.text import one_line


class ProgramFailed(OpairError):
    """A program ended with an error. `said` is what it wrote about that, on one line."""

    def __init__(self, name: str, status: int, said: str) -> None:
        super().__init__(f"{name} failed: {said or f'exit status {status}'}")
        self.status = status
        self.said = said


class TimedOut(OpairError):
    """A program was stopped because it took too long."""


@dataclass(frozen=True)
class Program:
    """A program with the arguments and environment that each of its runs starts from."""

    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    cancel: Cancel = field(default_factory=Cancel)
    seconds: float = 300

    def run(self, *arguments: str, stdin: bytes = b"", ok: Sequence[int] = (0,)) -> bytes:
        with self.stream(*arguments, stdin=stdin, ok=ok) as output:
            return output.read()

    @contextmanager
    def stream(
        self, *arguments: str, stdin: bytes = b"", ok: Sequence[int] = (0,)
    ) -> Iterator[IO[bytes]]:
        """The program's output as it comes. Leaving the block before its end stops the program."""
        name = Path(self.command[0]).stem
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
            given.write(stdin)
            given.seek(0)
            with self._start(arguments, given, errors) as process:
                assert process.stdout
                with self._watched(process, name):
                    yield process.stdout
                    if process.stdout.read(1):
                        return
                    process.wait()
            errors.seek(0)
            status, said = process.returncode, errors.read(100_000)
            # Git ends with 1 both for "there are differences" and for some errors.
            if status not in ok or (status and said.startswith(b"error: ")):
                raise ProgramFailed(name, status, _gist(said))

    def _start(
        self, arguments: Sequence[str], given: IO[bytes], errors: IO[bytes]
    ) -> subprocess.Popen[bytes]:
        name, *fixed = self.command
        if not (program := name if os.path.isabs(name) else _on_path(name)):
            raise OpairError(f"{name} was not found.\nInstall it, and put it on PATH.")
        try:
            return subprocess.Popen(
                [program, *fixed, *arguments],
                cwd=self.folder,
                env={**os.environ, **self.environment},
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise OpairError(f"{name} could not start: {error}") from None

    @contextmanager
    def _watched(self, process: subprocess.Popen[bytes], name: str) -> Iterator[None]:
        late = threading.Event()

        def give_up() -> None:
            late.set()
            _stop(process)

        timer = threading.Timer(self.seconds, give_up)
        timer.start()
        try:
            with self.cancel.waking(lambda: _stop(process)):
                yield
        finally:
            timer.cancel()
            _stop(process)
        self.cancel.check()
        if late.is_set():
            raise TimedOut(f"{name} did not finish in {self.seconds:.0f} s.\nAsk it for less.")


def _on_path(name: str) -> str | None:
    """Unlike `shutil.which` alone, never a program that a cloned project brings along."""
    file = f"{name}.exe" if sys.platform == "win32" else name
    folders = filter(os.path.isabs, os.get_exec_path())
    return next(filter(None, (shutil.which(os.path.join(at, file)) for at in folders)), None)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End the process, and the filters that it started, which hold its pipe open."""
    if process.returncode is None:
        with suppress(OSError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)


def _gist(errors: bytes) -> str:
    """The lines that say what went wrong, without the usage text and hints around them."""
    lines = redact(errors.decode("utf-8", "replace")).strip().splitlines()
    marked = [line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))]
    return one_line(" ".join(marked[:2] or lines[:1]), 300)
