"""Runs a stdio server, and ends it and its children even if the kernel is killed.

It is run as a script, `supervisor.py PARENT_PID COMMAND...`, at the head of a new process group.
POSIX only: on Windows a job object does the same.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress

_POLL_SECONDS = 0.2
_GRACE_SECONDS = 1.0


def supervise(parent: int, command: list[str]) -> None:
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"Cannot start {command[0]}: {error.strerror}")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # stay, to see the server out
    os.close(0)  # the pipes are the server's alone, so that each side notices the other's end
    os.close(1)
    while os.getppid() == parent and server.returncode is None:
        with suppress(subprocess.TimeoutExpired):
            server.wait(_POLL_SECONDS)
    os.killpg(os.getpid(), signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        server.wait(_GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    supervise(int(sys.argv[1]), sys.argv[2:])
