"""Reads many files in order.

They are opened ahead, which is all that a small one needs. The rest of a larger one is prefetched.
"""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from tffs.cache.front import HEAD, WHOLE_HEAD
from tffs.cache.opening import Opening
from tffs.cache.reader import BlockReader
from tffs.mounts.location import Location
from tffs.operations import whole
from tffs.plugin import Host, Task, cancel_all

FLYING_SHARE = 1 / 4  # of the memory limit, for the bytes that one stage of a batch has under way
LEAST_HEAD = HEAD // 2

Opened = tuple[Location, BlockReader | None]


class _Ahead(NamedTuple):
    at: Location
    head_size: int
    opening: Opening
    task: Task[BlockReader]


def read_many(host: Host, places: Iterable[Location]) -> Generator[bytes, None, None]:
    waiting: deque[tuple[Opened, int, bool]] = deque()
    load, room, failures = 0, host.budget.limit * FLYING_SHARE, []

    def read_next() -> bytes:
        nonlocal load
        (at, reader), size, _ = waiting.popleft()
        load -= size
        return whole.read_opened(at, reader) if reader else whole.read_stored(at)

    try:
        with closing(_Opener(host).opened(iter(places))) as opened:
            while True:
                try:
                    at, reader = next(opened)
                except StopIteration:
                    break
                except Exception as error:  # raised in its turn, after the files before it
                    failures.append(error)
                    break
                size = max(reader.stat.size, LEAST_HEAD) if reader else 0
                waiting.append(((at, reader), size, reader is not None and reader.prefetch_all()))
                load += size
                while waiting and (load > room or not waiting[0][2]):
                    yield read_next()
        while waiting:
            yield read_next()
        if failures:
            raise failures.pop()
    finally:
        for (_, reader), _, _ in waiting:
            if reader:
                reader.close()


class _Opener:
    """Keeps a window of openings under way, each with a head that fits the files seen lately.

    Handing a small file to a thread costs more than reading it. So where the plugin can send a
    request without waiting, this thread collects the replies itself, for as long as none of
    them needs a further request.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        self._window: deque[_Ahead] = deque()
        self._load = 0
        self._largest_lately = float(HEAD)
        self._needs_threads = False

    def opened(self, places: Iterator[Location]) -> Generator[Opened, None, None]:
        room, width = self._host.budget.limit * FLYING_SHARE, self._host.executor.width
        try:
            while True:
                try:
                    at = next(places)
                    ahead = self._begin(at)
                except StopIteration:
                    break
                except Exception:
                    yield from self._drain()
                    raise
                if ahead is None:
                    yield from self._drain()
                    yield at, None
                while self._window and (self._load >= room or len(self._window) >= width):
                    yield self._collect()
            yield from self._drain()
        finally:
            cancel_all([ahead.task for ahead in self._window])
            for ahead in self._window:
                ahead.opening.cancel()

    def _begin(self, at: Location) -> _Ahead | None:
        """None for a file that is quicker to read in its turn."""
        if not at.table.abilities.remote or at.mount.front.trusted_stat(at.path):
            return None
        size = min(max(int(self._largest_lately * 1.25), LEAST_HEAD), WHOLE_HEAD)
        with at:
            opening = at.mount.front.begin(at.path, size=size)
            ahead = _Ahead(at, size, opening, Task(partial(self._finish, opening, size)))
            if size > 2 * HEAD or "send_open" not in at.table.native:
                self._use_threads()
            self._window.append(ahead)
            self._load += size
            if self._needs_threads:
                self._host.executor.start(ahead.task)
            else:
                opening.send()
        return ahead

    def _collect(self) -> Opened:
        at, size, _, task = self._window[0]
        requests = self._host.requests
        with at:
            reader = task.result()
        self._window.popleft()
        self._load -= size
        self._largest_lately = max(self._largest_lately * 0.9, min(reader.stat.size, WHOLE_HEAD))
        if self._host.requests != requests:
            self._use_threads()
        return at, reader

    def _finish(self, opening: Opening, head_size: int) -> BlockReader:
        reader = opening.finish()
        if self._needs_threads:  # its turn may be far off, and the head must last until then
            reader.prefetch([(0, head_size)])
        return reader

    def _use_threads(self) -> None:
        if not self._needs_threads:
            self._needs_threads = True
            for ahead in self._window:
                self._host.executor.start(ahead.task)

    def _drain(self) -> Iterator[Opened]:
        while self._window:
            yield self._collect()
