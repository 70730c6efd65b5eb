"""The one pool of threads that runs a client's parallel I/O."""

import sys
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from tffs.runtime.process import CLEANUP_PATIENCE_S, start_thread, watch_forks
from tffs.runtime.tasks import POLL_S, Task, cancel_all, check_cancelled, current_task
from tffs.runtime.turns import failing_last

T = TypeVar("T")
R = TypeVar("R")
IDLE_S = 10.0  # an unused thread ends, so a client that is never closed leaves none


class Executor:
    """Daemon threads, started on demand up to `max_workers`."""

    def __init__(self, max_workers: int) -> None:
        self.max_workers = max_workers
        self.after_fork()
        watch_forks(self)

    def after_fork(self) -> None:
        self._lock = threading.RLock()
        self._queue: SimpleQueue[Task[Any] | None] = SimpleQueue()
        self._threads: set[threading.Thread] = set()
        self._spare = 0  # idle threads less queued tasks

    @property
    def width(self) -> int:
        """How many tasks one call keeps in flight. The other threads serve their subtasks."""
        return max(self.max_workers * 2 // 3, 1)

    @property
    def has_idle_thread(self) -> bool:
        return self._spare > 0

    def start(self, task: Task[Any]) -> bool:
        """Queues a task, and says whether a thread is free to begin it at once."""
        if sys.is_finalizing():
            return False
        with self._lock:
            if (
                self._spare <= 0
                and len(self._threads) < self.max_workers
                and (thread := start_thread("worker", self._work))
            ):
                self._threads.add(thread)
                self._spare += 1
            self._spare -= 1
            self._queue.put(task)
            return self._spare >= 0

    def submit(self, job: Callable[[], R]) -> Task[R]:
        """Runs `job` in the background."""
        task = Task(job)
        self.start(task)
        return task

    def map(
        self,
        job: Callable[[T], R],
        items: Iterable[T],
        *,
        ordered: bool = False,
        share: Callable[[T], float] | None = None,
    ) -> Generator[R, None, None]:
        """Yields `job(item)` for each item, with a bounded amount of work in flight.

        `share` gives the fraction of that bound that an item takes, where it is more than one
        task's; an item whose share is 0 is too quick to hand to a thread. The first failure,
        or closing the generator, cancels the rest.
        """
        flying: OrderedDict[Task[R], float] = OrderedDict()
        finished: SimpleQueue[Task[R]] = SimpleQueue()
        load, least = 0.0, 1 / self.width

        def ready() -> bool:
            return next(iter(flying)).done if ordered else not finished.empty()

        def collect() -> R:
            nonlocal load
            task = next(iter(flying)) if ordered else _next_from(finished)
            value = task.result()
            load -= flying.pop(task)
            return value

        try:
            with failing_last(items) as source:
                for item in source:
                    asked = share(item) if share else least
                    weight = max(asked, least)
                    while flying and load + weight > 1.000001:
                        yield collect()
                    task = Task(partial(job, item), None if ordered else finished.put)
                    task.parent, flying[task] = current_task(), weight
                    load += weight
                    if not asked or not self.start(task):
                        task.run()
                    while flying and ready():
                        yield collect()
                while flying:
                    yield collect()
        finally:
            if flying:
                cancel_all(flying)

    def run_all(
        self, job: Callable[[T], object], items: Iterable[T], share: Callable[[T], float] | None
    ) -> None:
        """`map`, for jobs that are run for their effect."""
        with closing(self.map(job, items, share=share)) as results:
            deque(results, maxlen=0)

    @contextmanager
    def ahead(self, items: Iterable[T]) -> Iterator[Iterator[T]]:
        """Gives `items`, which another thread draws from now on, as fast as they come."""
        drawn: SimpleQueue[tuple[T, ...]] = SimpleQueue()

        def draw() -> None:
            for item in items:
                check_cancelled()
                drawn.put((item,))

        def follow() -> Iterator[T]:
            while box := _next_from(drawn):
                yield box[0]
            task.result()

        task = Task(draw, lambda _: drawn.put(()))
        try:
            if not self.start(task):
                task.run()
            yield follow()
        finally:
            cancel_all([task])

    def close(self) -> None:
        """Ends the threads once the queued tasks are done, and joins them."""
        with self._lock:
            threads = self._threads - {threading.current_thread()}
            for _ in threads:
                self._spare -= 1
                self._queue.put(None)
        deadline = time.monotonic() + CLEANUP_PATIENCE_S
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _work(self) -> None:
        while task := self._next_task():
            task.run()
            del task  # or its result would stay in memory while this thread idles
            with self._lock:
                self._spare += 1
        with self._lock:
            self._threads.discard(threading.current_thread())

    def _next_task(self) -> Task[Any] | None:
        while True:
            try:
                return self._queue.get(timeout=IDLE_S)
            except Empty:
                with self._lock:
                    if self._spare > 0:
                        self._spare -= 1
                        self._threads.discard(threading.current_thread())
                        return None


def _next_from(queue: SimpleQueue[T]) -> T:
    while True:
        try:
            return queue.get(timeout=POLL_S)
        except Empty:
            check_cancelled()
