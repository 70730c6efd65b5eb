"""Runs blocking work on a client's threads, and lets a coroutine wait for it or cancel it."""

import asyncio
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from tffs.runtime.executor import Executor
from tffs.runtime.process import INTERRUPT_PATIENCE_S, patience, watch_forks
from tffs.runtime.tasks import Cancelled, Task

T = TypeVar("T")


class Runner(Protocol):
    def start(self, task: Task[Any], /) -> object: ...


class Pool:
    """The executor, as the loop uses it. Starting threads is slow, so another thread does it."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self.after_fork()
        watch_forks(self)

    def after_fork(self) -> None:
        self._relay = Lane(self._executor)

    def start(self, task: Task[Any]) -> None:
        if self._executor.has_idle_thread:
            self._executor.start(task)
        else:
            self._relay.start(Task(partial(self._executor.start, task)))


class Lane:
    """Runs tasks one at a time, in order: those of one file, iterator or transaction.

    So clean-up always follows the work that it undoes, even if nobody waits for either.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._lock = threading.Lock()
        self._waiting: deque[Task[Any]] = deque()  # the first one is running

    def start(self, task: Task[Any]) -> None:
        with self._lock:
            self._waiting.append(task)
            idle = len(self._waiting) == 1
        if idle:
            self._runner.start(Task(self._drain))

    def _drain(self) -> None:
        more = True
        while more:
            self._waiting[0].run()
            with self._lock:
                self._waiting.popleft()
                more = bool(self._waiting)


def waker(event: asyncio.Event) -> Callable[..., None]:
    """A function that sets the event from any thread."""
    loop = asyncio.get_running_loop()

    def wake(*_: object) -> None:
        with suppress(RuntimeError):  # the loop has closed, so nobody waits
            loop.call_soon_threadsafe(event.set)

    return wake


class Job(Generic[T]):
    """Work that has been handed to a thread."""

    def __init__(self, runner: Runner, work: Callable[[], T]) -> None:
        self.ended = asyncio.Event()
        self.task: Task[T] = Task(work, waker(self.ended))
        runner.start(self.task)

    def result(self) -> T:
        """The value or the error, once it has ended."""
        if isinstance(self.task.error, Cancelled):
            raise asyncio.CancelledError
        return self.task.result()

    async def linger(self) -> None:
        """Waits for clean-up, up to a deadline: a stalled store must not hold up a timeout."""
        cancelling = isinstance(sys.exception(), asyncio.CancelledError)
        wait_s = INTERRUPT_PATIENCE_S if cancelling else patience()
        timer = asyncio.get_running_loop().call_later(wait_s, self.ended.set)
        try:
            await self.ended.wait()
        finally:
            timer.cancel()


async def run(runner: Runner, work: Callable[[], T], undo: Callable[[], object] | None = None) -> T:
    """The result of `work`. Cancelling breaks it off, and then runs `undo` in the same lane."""
    job = Job(runner, work)
    try:
        await job.ended.wait()
    except asyncio.CancelledError:
        job.task.cancel()
        await (Job(runner, undo) if undo else job).linger()
        raise
    return job.result()
