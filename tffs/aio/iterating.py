"""Iterators that cross between the loop and a thread."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Generator, Iterable, Iterator
from concurrent import futures
from typing import TypeVar

from tffs.aio.jobs import Job, Lane, Pool, waker
from tffs.runtime.tasks import POLL_S, Task, check_cancelled

T = TypeVar("T")
BATCH_BYTES = 1 << 20  # drawn ahead of the consumer
ITEM_BYTES = 1 << 10  # what a name or an entry counts for


async def iterate(
    pool: Pool, begin: Callable[[], Iterable[T]], room: int = BATCH_BYTES
) -> AsyncGenerator[T, None]:
    """Yields each item as soon as a thread has it. The thread draws `room` bytes' worth at a go."""
    lane, arrived = Lane(pool), asyncio.Event()
    wake = waker(arrived)
    ready: deque[T] = deque()

    def items() -> Generator[T, None, None]:
        yield from begin()

    source = items()

    def draw() -> bool:
        left = room
        for item in source:
            ready.append(item)
            left -= ITEM_BYTES + (len(item) if isinstance(item, bytes) else 0)
            if left <= 0:
                return True
            if len(ready) == 1:  # the consumer may be waiting
                wake()
            check_cancelled()
        return False

    task: Task[bool] | None = None
    try:
        while task is None or task.result():
            lane.start(task := Task(draw, wake))
            while not task.done or ready:
                if ready:
                    yield ready.popleft()
                else:
                    await arrived.wait()
                    arrived.clear()
        task = None
    finally:
        if task:
            task.cancel()
            await Job(lane, source.close).linger()


def for_thread(items: Iterable[T] | AsyncIterable[T]) -> Iterable[T]:
    """Input that a thread can draw. An asynchronous one is still advanced on the loop."""
    if not isinstance(items, AsyncIterable):
        return items
    loop, source = asyncio.get_running_loop(), aiter(items)

    async def advance() -> tuple[T, ...]:
        try:
            return (await anext(source),)
        except StopAsyncIteration:
            return ()

    def draw() -> Iterator[T]:
        while True:
            future = asyncio.run_coroutine_threadsafe(advance(), loop)
            try:
                while not futures.wait([future], POLL_S).done:
                    check_cancelled()
            finally:
                future.cancel()
            if not (box := future.result()):
                return
            yield box[0]

    return draw()
