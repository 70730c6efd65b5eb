"""The services that a client lends to its plugins and its cache."""

import os
import threading
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from tffs.errors import attempts_for, transient
from tffs.runtime.budget import Budget
from tffs.runtime.executor import Executor
from tffs.runtime.spool import SpillFile, Spool
from tffs.runtime.tasks import POLL_S, Task, check_cancelled

T = TypeVar("T")
MAX_BACKOFF_S = 4.0
# No attempt begins later than this after the first failure. With the default read timeout,
# a dead connection is given up in about 45 seconds.
RETRY_WINDOW_S = 25.0


class Metrics(NamedTuple):
    """What a client has done since it was made, and what it holds now."""

    requests: int
    bytes_read: int
    bytes_written: int
    retries: int
    cache_hits: int
    cache_misses: int
    bytes_held: int
    bytes_spilled: int


class _ThreadCounts(threading.local):
    requests = 0


class Host:
    """Threads, memory, retries and counters. A plugin finds it as `self.host`."""

    def __init__(self, memory_limit: int, max_workers: int) -> None:
        self.executor = Executor(max_workers)
        self.budget = Budget(memory_limit)
        self.max_attempts = 1
        self.retry_delay = 0.0
        self.requests = self.bytes_read = self.bytes_written = 0
        self.retries = self.cache_hits = self.cache_misses = 0
        self.on_this_thread = _ThreadCounts()
        self._spill = SpillFile()

    def count_request(self) -> None:
        self.requests += 1
        self.on_this_thread.requests += 1

    def new_spool(self) -> Spool:
        """A write buffer that keeps to the memory limit."""
        return Spool(self.budget, self._spill)

    def send_spool(self, spool: Spool, send: Callable[[], T]) -> Task[T]:
        """Runs `send` in the background, then closes the spool. Other writers may wait for it."""

        def free(_: Task[T]) -> None:
            spool.close()
            self.budget.end_draining()

        task = Task(send, free)
        self.budget.begin_draining()
        if not self.executor.start(task):
            task.run()
        return task

    def retry(self, attempt: Callable[[], T]) -> T:
        """Calls `attempt` until it succeeds, fails for good, or has had its chances."""
        failures, give_up_at = 0, 0.0
        while True:
            try:
                return attempt()
            except OSError as error:
                failures += 1
                give_up_at = give_up_at or time.monotonic() + RETRY_WINDOW_S
                spent = failures >= attempts_for(error, self.max_attempts)
                if spent or time.monotonic() > give_up_at:
                    transient(error, attempts=1)  # an outer `retry` must not start over
                    raise
            self.retries += 1
            jitter = 0.5 + os.urandom(1)[0] / 512  # `random` would disturb the user's seed
            _sleep(min(self.retry_delay * 2 ** (failures - 1), MAX_BACKOFF_S) * jitter)

    def metrics(self) -> Metrics:
        return Metrics(
            self.requests,
            self.bytes_read,
            self.bytes_written,
            self.retries,
            self.cache_hits,
            self.cache_misses,
            self.budget.held,
            self._spill.written,
        )


def _sleep(seconds: float) -> None:
    wake_at = time.monotonic() + seconds
    check_cancelled()
    while (left := wake_at - time.monotonic()) > 0:
        time.sleep(min(left, POLL_S))
        check_cancelled()
