"""The fetches that one reader starts, waits for, and gives up."""

from typing import Any

from tffs.cache.blocks import Block, BlockCache, CachedFile, Data, Fetch
from tffs.cache.readahead import (
    CHUNKS_IN_WINDOW,
    GAP,
    MAX_CHUNK,
    MAX_WINDOW,
    MIN_CHUNK,
    aligned,
    chunk_for,
)
from tffs.plugin import Task, cancel_all, check_cancelled
from tffs.runtime.tasks import Cancelled


class Fetcher:
    def __init__(self, cache: BlockCache, file: CachedFile, fetch: Fetch) -> None:
        self._cache, self._file, self._fetch = cache, file, fetch
        self._requested: dict[Block, None] = {}  # and not yet reached
        self._abandoned: list[Task[Any]] = []

    def room(self) -> int:
        """This reader's share of the memory for read-ahead."""
        shared = min(self._cache.host.budget.limit // 2, MAX_WINDOW)
        return max(shared // max(len(self._cache.streams), 1), min(shared // 2, MIN_CHUNK), GAP)

    def chunk_for(self, span: int) -> int:
        """The size of the requests for `span` bytes. Readers at work together need fewer each."""
        return chunk_for(span * min(max(len(self._cache.streams), 1), CHUNKS_IN_WINDOW // 2))

    def request(self, start: int, stop: int, chunk: int, needed: int = -1) -> int:
        """Fetches the gaps in a range, until room runs out. Returns how far it got.

        The block at `needed` is left for `obtain` to fetch, which saves a hand-over.
        """
        cache, stop = self._cache, min(stop, self._file.stat.size)
        while start < stop:
            end = start + chunk if stop - start > chunk + chunk // 4 else stop  # no slivers
            block, task = cache.claim(self._file, start, end, self._fetch, start <= needed)
            if block is None:
                break
            if task:
                self._requested[block] = None
                if not block.start <= needed < block.stop:
                    cache.streams.add(id(self))
                    cache.host.executor.start(task)
            elif block.start > needed and cache.reserve(block):
                self._requested[block] = None
            start = block.stop
        return start

    def obtain(self, offset: int, stop: int) -> tuple[Block, Data, bool]:
        """The block at `offset`, its bytes, and whether they had to be waited for."""
        cache, host = self._cache, self._cache.host
        end = min(
            aligned(offset, stop)[1], offset + min(MAX_CHUNK, self.room()), self._file.stat.size
        )
        while True:
            block, new_task = cache.claim(self._file, offset, end, self._fetch, True)
            assert block
            ours = new_task is not None or block in self._requested
            self._requested.pop(block, None)
            if not self._requested:
                cache.streams.discard(id(self))
            task, data = block.task, block.data
            if data is not None:
                host.cache_hits += 1
                return block, data, False
            if task:
                host.cache_misses += 1
                try:
                    return block, task.result(), True
                except Cancelled:
                    check_cancelled()  # if not this thread, then the reader who began the fetch
                except BaseException:
                    if ours:
                        task.cancel()
                    raise

    def abandon(self) -> None:
        """Lets what was fetched ahead give way like any other block."""
        if self._requested:
            self._abandoned = [task for task in self._abandoned if not task.done]
            for block in self._requested:
                self._cache.give_up(block)
                if task := block.task:
                    self._abandoned.append(task)
            self._requested.clear()
            self._cache.streams.discard(id(self))

    def close(self) -> None:
        """Breaks off the fetches, so that nothing arrives afterwards."""
        self.abandon()
        if self._abandoned:
            cancel_all(self._abandoned)
