"""Reads one version of one file through the block cache."""

import io
from collections.abc import Generator
from typing import Any

from tffs.cache.blocks import Block, BlockCache, Data
from tffs.cache.readahead import GRAIN, MAX_CHUNK, MAX_WINDOW, ReadAhead, aligned, chunk_for
from tffs.cache.source import Source
from tffs.cache.verifying import WholeFileCheck
from tffs.errors import IntegrityError, damaged
from tffs.plugin import Stat, Task, cancel_all, check_cancelled
from tffs.runtime.tasks import Cancelled

LONG_RUN = 16 << 20  # beyond this a run is a scan, whose blocks give way first
REPLAN_EVERY = 256 << 10  # small reads inside a block skip the planning in between


class BlockReader:
    """A cursor-free reader for one thread at a time. It pins no block, so many can stay open."""

    def __init__(self, cache: BlockCache, source: Source, key: object, stat: Stat) -> None:
        self.stat = stat
        self._cache, self._source, self._key = cache, source, key
        self._damaged = self._closed = False
        self._attach()

    def _attach(self) -> None:
        self._epoch = self._cache.epoch
        self.file = self._cache.adopt(self._key, self.stat)
        self._check = WholeFileCheck(self._source.table, self._source.path, self.file)
        self._ahead = ReadAhead()
        self._block = Block(self.file, 0, 0)
        self._requested: dict[Block, None] = {}  # fetched by this reader and not yet reached
        self._abandoned: list[Task[Any]] = []
        self._position = self._frontier = self._quiet_until = 0

    def view(self, offset: int, wanted: int, guess: bool = True) -> memoryview:
        """At least one, and at most `wanted`, of the bytes at an offset inside the file."""
        block = self._block
        data, stop = block.data, offset + wanted
        if data is None or offset != self._position or stop > self._quiet_until:
            stop = min(stop, self.stat.size)
            block, data = self._move_to(offset, stop, guess)
            stop = min(stop, block.stop)
        self._position = stop
        return memoryview(data)[offset - block.start : stop - block.start]

    def pieces(
        self, start: int, stop: int, guess: bool = True
    ) -> Generator[memoryview, None, None]:
        """The bytes of a range, block by block."""
        stop = min(stop, self.stat.size)
        while start < stop:
            piece = self.view(start, stop - start, guess)
            start += len(piece)
            yield piece

    def read(self, start: int, stop: int, guess: bool = True) -> bytes:
        size = min(stop, self.stat.size) - start
        if size <= 0:
            return b""
        first = self.view(start, size, guess)
        if len(first) == size:
            whole = first.obj
            return whole if type(whole) is bytes and len(whole) == size else bytes(first)
        joined = io.BytesIO(bytes(size))  # is filled in place, and handed over without a copy
        joined.write(first)
        joined.writelines(self.pieces(start + len(first), stop, guess))
        return joined.getvalue()

    def prefetch(self, start: int, stop: int) -> None:
        """Begins to fetch a range that is going to be read, as far as there is room."""
        self._request(start, stop, chunk_for(stop - start))

    def close(self) -> None:
        """Breaks off this reader's fetches, so that nothing arrives afterwards."""
        if self._closed:
            return
        self._closed = True
        if self._epoch is self._cache.epoch:
            self._abandon()
            if lookup := self._check.lookup:
                self._abandoned.append(lookup)
            if self._abandoned:
                cancel_all(self._abandoned)
            self._cache.leave(self.file)
        self._source.close()

    def _move_to(self, offset: int, stop: int, guess: bool) -> tuple[Block, Data]:
        if self._damaged:
            raise damaged(self._source.path)
        if self._epoch is not self._cache.epoch:
            self._attach()
        left, data = self._block, self._block.data
        self._plan(offset, stop, guess)
        if data is None or not left.start <= offset < left.stop:
            if offset == left.stop and offset - self._ahead.run_start > LONG_RUN:
                self._cache.pass_by(left)
            block, data = self._obtain(offset, stop)
            self._cache.visit(block)
            self._verify(block.start, data)
            self._block = block
        self._quiet_until = min(self._block.stop, stop + REPLAN_EVERY)
        return self._block, data

    def _plan(self, offset: int, stop: int, guess: bool) -> None:
        """Requests the read itself, in parallel if it is large, and what is likely to follow."""
        ahead, room, size = self._ahead, self._room(), self.stat.size
        predicted = None
        if not ahead.continues(offset, self._position):
            predicted = ahead.jump(offset, stop, self._position, room)
            self._frontier = 0
            if predicted is None and guess:
                self._abandon()
        window = ahead.window(stop) if guess else 0
        start, horizon = offset, min(stop + window, offset + room)
        if guess:
            # A buffered reader asks for the ragged end of a large read separately.
            start, horizon = aligned(offset, horizon + GRAIN // 2 * (stop - offset > GRAIN))
        chunk = chunk_for(horizon - offset)
        start, horizon = max(start, self._frontier), min(horizon, size)
        if horizon < size and (window or horizon < stop) and self._frontier > offset:
            horizon -= (horizon - start) % chunk  # whole chunks only, while there is time
        if start < horizon:
            self._frontier = self._request(start, horizon, chunk, offset)
            if offset <= self._check.position < horizon and self._check.position:
                self._check.prepare()
        for span in predicted or () if guess else ():
            self.prefetch(*span)

    def _room(self) -> int:
        """This reader's share of the memory for read-ahead."""
        shared = min(self._cache.host.budget.limit // 2, MAX_WINDOW)
        return max(shared // max(len(self._cache.streams), 1), min(shared // 2, MAX_CHUNK), GRAIN)

    def _request(self, start: int, stop: int, chunk: int, needed: int = -1) -> int:
        """Fetches the gaps in a range, until room runs out. Returns how far it got."""
        cache, stop = self._cache, min(stop, self.stat.size)
        while start < stop:
            end = min(start + chunk, stop)
            block, task = cache.claim(self.file, start, end, self._source.read, start <= needed)
            if block is None:
                break
            if task:
                self._requested[block] = None
                # The reader itself runs the fetch that it needs first, without a hand-over.
                if not block.start <= needed < block.stop:
                    cache.streams.add(id(self))
                    cache.host.executor.start(task)
            start = block.stop
        return start

    def _obtain(self, offset: int, stop: int) -> tuple[Block, Data]:
        cache, host = self._cache, self._cache.host
        while True:
            end = min(
                aligned(offset, stop)[1], offset + MAX_CHUNK, offset + self._room(), self.stat.size
            )
            block, new_task = cache.claim(self.file, offset, end, self._source.read, True)
            assert block
            ours = new_task is not None or self._requested.pop(block, True) is None
            if not self._requested:
                cache.streams.discard(id(self))
            task, data = block.task, block.data
            if data is not None:
                host.cache_hits += 1
                return block, data
            if task:
                host.cache_misses += 1
                self._ahead.waited()
                try:
                    return block, task.result()
                except Cancelled:
                    check_cancelled()  # if not this thread, then the reader who began the fetch
                except BaseException:
                    if ours:
                        task.cancel()
                    raise

    def _verify(self, start: int, data: Data) -> None:
        try:
            self._check.feed(start, data, self._first_bytes)
        except IntegrityError:
            self._damaged, self._quiet_until = True, 0
            self._cache.drop_file(self.file)
            self._source.distrust()
            raise

    def _first_bytes(self, stop: int) -> list[Data]:
        pieces: list[Data] = []
        offset = 0
        while offset < stop:
            block, data = self._obtain(offset, stop)
            pieces.append(memoryview(data)[offset - block.start : stop - block.start])
            offset = block.stop
        return pieces

    def _abandon(self) -> None:
        if self._requested:
            self._abandoned = [task for task in self._abandoned if not task.done]
            for block in self._requested:
                self._cache.give_up(block)
                if task := block.task:
                    self._abandoned.append(task)
            self._requested.clear()
        self._cache.streams.discard(id(self))
