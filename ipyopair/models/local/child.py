"""The kernel's end of the worker process."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, cast

from ipyopair.core.cancel import Cancel
from ipyopair.core.errors import Failure
from ipyopair.core.messages import Json
from ipyopair.models.failures import Problem

_GLANCE_SECONDS = 0.05


class Child:
    """It dies with the kernel, whose end closes its standard input."""

    def __init__(self, model_id: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py")), model_id],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # interrupting some other cell must not unload the model
        )
        self._input = cast(IO[bytes], self._process.stdin)
        self._events: SimpleQueue[Json] = SimpleQueue()
        threading.Thread(target=self._collect, name="ipyopair-local", daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def send(self, line: bytes) -> None:
        with suppress(OSError, ValueError):  # `receive` tells why it ended
            self._input.write(line + b"\n")
            self._input.flush()

    def receive(self, cancel: Cancel) -> Json:
        """The next event. Raises `Problem` if the process has failed."""
        while True:
            cancel.check()
            with suppress(Empty):
                event = self._events.get(timeout=_GLANCE_SECONDS)
                if "fatal" in event:
                    raise Problem(Failure.SERVER, event["fatal"])
                return event

    def stop(self) -> None:
        self._process.kill()
        with suppress(OSError):
            self._input.close()

    def _collect(self) -> None:
        with cast(IO[bytes], self._process.stdout) as output, suppress(ValueError):
            for line in output:
                self._events.put(json.loads(line))
        code = self._process.wait()
        self._events.put({"fatal": f"its process ended with code {code}; memory may have run out"})
