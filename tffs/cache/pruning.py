"""The background thread that drops old blocks."""

import threading
from collections.abc import Callable

from tffs.plugin import start_thread, watch_forks

INTERVAL_S = 0.5


class Pruner:
    """Calls `prune` now and then, from the first block until it says that none is left."""

    def __init__(self, prune: Callable[[], bool]) -> None:
        self._prune = prune
        self.after_fork()
        watch_forks(self)

    def after_fork(self) -> None:
        self._lock = threading.RLock()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._has_news = False

    def start(self) -> None:
        """Says that there is something to prune."""
        with self._lock:
            self._has_news = True
            if self._thread is None and not self._stopping.is_set():
                self._thread = start_thread("pruner", self._run)

    def close(self) -> None:
        """Stops the thread for good, and joins it."""
        with self._lock:
            self._stopping.set()
            thread = self._thread
        if thread and thread is not threading.current_thread():
            thread.join()

    def _run(self) -> None:
        while not self._stopping.wait(INTERVAL_S):
            self._has_news = False
            if not self._prune():
                with self._lock:
                    if not self._has_news:
                        self._thread = None
                        return
