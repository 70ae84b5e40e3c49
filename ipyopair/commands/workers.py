"""A bounded number of threads for each agent."""

import os
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable

DEFAULT_WORKERS = max(1, min(8, os.cpu_count() or 1))


class Workers[T]:
    """Each owner has a queue of its own. A thread lives only as long as there is work for it."""

    def __init__(self, do: Callable[[T], None], limit_for: Callable[[str], int]) -> None:
        self._do, self._limit_for = do, limit_for
        self._queues: defaultdict[str, deque[T]] = defaultdict(deque)
        self._threads: Counter[str] = Counter()
        self._lock = threading.Lock()

    def submit(self, owner: str, job: T) -> None:
        with self._lock:
            self._queues[owner].append(job)
            if self._threads[owner] < self._limit_for(owner):
                self._threads[owner] += 1
                threading.Thread(None, self._work, "ipyopair-task", [owner], daemon=True).start()

    def do_here(self, owner: str, job: T) -> None:
        """Do the job on this thread, unless it has left the queue."""
        with self._lock:
            if job not in self._queues[owner]:
                return
            self._queues[owner].remove(job)
        self._do(job)

    def _work(self, owner: str) -> None:
        while True:
            with self._lock:
                if not self._queues[owner]:
                    self._threads[owner] -= 1
                    return
                job = self._queues[owner].popleft()
            self._do(job)
