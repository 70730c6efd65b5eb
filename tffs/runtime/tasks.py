"""A unit of work that any thread can run, wait for or cancel."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from tffs.runtime.process import patience

T = TypeVar("T")
POLL_S = 0.1  # how soon a waiting task notices that it was cancelled


class Cancelled(BaseException):
    """Unwinds a task whose result nobody wants. It never reaches the user."""


class _Running(threading.local):
    task: "Task[Any] | None" = None


_running = _Running()


class Task(Generic[T]):
    """Runs once, on the first thread that gets to it.

    A thread that needs the result of a task that has not begun runs it itself. So tasks that
    wait for tasks cannot deadlock, and work gets done when no thread can be started.
    """

    value: T

    def __init__(self, job: Callable[[], T], on_done: "Callable[[Task[T]], None] | None" = None):
        self._jobs = [job]  # `pop` is the atomic claim
        self._on_done = on_done
        self._pending = threading.Lock()
        self._pending.acquire()
        self.cancelled = self.done = self._settled = False
        self.error: BaseException | None = None
        self.interrupt: Callable[[], object] | None = None
        self.parent: Task[Any] | None = None  # cancelling that one cancels this one

    def run(self) -> None:
        """Does the work here, unless another thread has claimed it."""
        try:
            job = self._jobs.pop()
        except IndexError:
            return
        outer = _running.task
        self.parent = self.parent or outer
        try:
            _running.task = self
            check_cancelled()
            self.value = job()
        except (Exception, Cancelled) as error:
            self.error = error
        except BaseException:  # Ctrl-C belongs to this thread, not to all who wait
            self.error = Cancelled()
            raise
        finally:
            _running.task, self.parent = outer, None
            on_done, self._on_done = self._on_done, None
            self.done = True
            try:
                if on_done:
                    on_done(self)
            finally:
                self._settled = True
                self._pending.release()

    def wait(self, timeout: float) -> bool:
        """Whether the task ended within `timeout` seconds."""
        # The flag comes first, since a Ctrl-C between these two calls leaves the lock held.
        if not self._settled and self._pending.acquire(timeout=timeout):
            self._pending.release()
        return self._settled

    def result(self) -> T:
        """The job's value, or its error, raised."""
        self.run()
        while not self.wait(POLL_S):
            check_cancelled()
        if self.error:
            raise self.error
        return self.value

    def cancel(self) -> None:
        """Ends the task if it has not begun, and otherwise asks it to stop."""
        self.cancelled = True
        if interrupt := self.interrupt:
            interrupt()
        self.run()


def current_task() -> Task[Any] | None:
    return _running.task


def check_cancelled() -> None:
    """Raises `Cancelled` inside a task that was cancelled."""
    task = _running.task
    while task:
        if task.cancelled:
            raise Cancelled
        task = task.parent


def on_cancel(interrupt: Callable[[], object] | None) -> None:
    """Sets what breaks off the blocking call that this thread's task is about to make."""
    if task := _running.task:
        task.interrupt = interrupt


def cancel_all(tasks: Iterable[Task[Any]]) -> None:
    """Cancels tasks and waits, up to a deadline, for them to end."""
    stopping = list(tasks)
    for task in stopping:
        task.cancel()
    deadline = time.monotonic() + patience()
    for task in stopping:
        task.wait(max(deadline - time.monotonic(), 0))
