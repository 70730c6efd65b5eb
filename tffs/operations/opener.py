"""Keeps a window of files being opened, and hands them over in order."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from tffs.cache.front import HEAD, WHOLE_HEAD
from tffs.cache.opening import Opening
from tffs.cache.reader import BlockReader
from tffs.mounts.location import Location
from tffs.plugin import Host, Task, cancel_all
from tffs.runtime.budget import FLYING_SHARE

LEAST_HEAD = HEAD // 2


class _Ahead(NamedTuple):
    at: Location
    head_size: int
    opening: Opening
    task: Task[BlockReader]


class Opener:
    """Each head is sized to fit the files seen lately. Whoever is given a reader closes it.

    Handing a small file to a thread costs more than reading it. So where the plugin can send a
    request without waiting, the caller's thread collects the replies itself, for as long as none
    of them needs a further request.
    """

    def __init__(self, host: Host) -> None:
        self._host = host
        self._window: deque[_Ahead] = deque()
        self._load = 0
        self._largest_lately = float(HEAD)
        self._needs_threads = False

    def add(self, at: Location) -> None:
        size = min(max(int(self._largest_lately * 1.25), LEAST_HEAD), WHOLE_HEAD)
        if size > 2 * HEAD or "send_open" not in at.table.native:
            self._use_threads()
        with at:
            opening = at.mount.front.begin(at.path, 0, size)
            task = Task(partial(self._finish, opening, size))
            self._window.append(_Ahead(at, size, opening, task))
            self._load += size
            if self._needs_threads:
                self._host.executor.start(task)
            else:
                opening.send()

    def due(self) -> Iterator[tuple[Location, BlockReader]]:
        """The files that must go before another is added."""
        room, width = self._host.budget.limit * FLYING_SHARE, self._host.executor.width
        while self._load >= room or len(self._window) >= width:
            yield self._collect()

    def rest(self) -> Iterator[tuple[Location, BlockReader]]:
        while self._window:
            yield self._collect()

    def close(self) -> None:
        cancel_all([ahead.task for ahead in self._window])
        while self._window:
            self._window.pop().opening.cancel()

    def _collect(self) -> tuple[Location, BlockReader]:
        at, size, _, task = self._window[0]
        requests = self._host.on_this_thread.requests
        with at:
            reader = task.result()
        self._window.popleft()
        self._load -= size
        self._largest_lately = max(self._largest_lately * 0.9, min(reader.stat.size, WHOLE_HEAD))
        if self._host.on_this_thread.requests != requests:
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
