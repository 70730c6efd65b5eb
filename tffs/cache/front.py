"""The cache as one store sees it: what to ask the backend at each open, and what to keep."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from tffs.cache.blocks import BlockCache
from tffs.cache.opening import Opening
from tffs.cache.reader import BlockReader
from tffs.cache.source import Source
from tffs.plugin import Stat, check_cancelled
from tffs.runtime.tasks import POLL_S
from tffs.vtable.table import Vtable

# What comes with the opening request. At 90 MB/s, a round trip is worth about 2 MiB.
HEAD = 1 << 20
WHOLE_HEAD = 4 << 20  # for a reader that wants it all, and so wastes none

# Every client of the process notes its writes here, by the hash of the file's name, so that
# `max_staleness` never hides them. The last count is for writes to whole trees.
_writes = [0] * 4097


def _write_slot(path: str) -> int:
    return hash(path.rpartition("/")[2]) % 4096


def note_write(path: str | None) -> None:
    """Says that a file, or with None any file, may have changed."""
    _writes[-1 if path is None else _write_slot(path)] += 1


def _write_count(path: str) -> int:
    return _writes[_write_slot(path)] + _writes[-1]


class Front:
    """Opens the files of one store. `keeps` says whether blocks outlive the open file."""

    def __init__(
        self, cache: BlockCache, table: Vtable, store: Hashable, keeps: bool, max_staleness: float
    ) -> None:
        self._cache, self._table, self._store = cache, table, store
        self._keeps = keeps and table.abilities.versions
        self._max_staleness = max_staleness if self._keeps else 0

    def trusted_stat(self, path: str) -> Stat | None:
        """The stat of a cached file, if it is recent enough to use without asking."""
        file = self._cache.lookup((self._store, path)) if self._max_staleness else None
        if file and (checked := file.checked):
            age = self._cache.clock() - checked[0]
            if age <= self._max_staleness and checked[1] == _write_count(path):
                return file.stat
        return None

    def open(self, path: str, offset: int = 0, size: int = HEAD, keep: bool = True) -> BlockReader:
        """Opens a file whose reader expects to begin with `size` bytes at `offset`."""
        if not (keep and self._keeps):
            return self.begin(path, offset, size, keep).finish()
        key = (self._store, path)
        if stat := self.trusted_stat(path):
            source = self._source(path, keep)
            source.stat = stat
            return BlockReader(self._cache, source, key)
        with self._first_in_turn((key, offset)):
            return self.begin(path, offset, size).finish()

    def begin(self, path: str, offset: int = 0, size: int = HEAD, keep: bool = True) -> Opening:
        """Prepares to ask the backend for a file."""
        keep = keep and self._keeps
        key, checked = (
            (self._store, path) if keep else None,
            (self._cache.clock(), _write_count(path)),
        )
        return Opening(self._cache, self._source(path, keep), key, offset, size, checked)

    def _source(self, path: str, keep: bool) -> Source:
        table, disk = self._table, self._cache.disk if keep else None
        entry = disk.entry(f"{type(table.plugin)} {table.canonical_name(path)}") if disk else None
        return Source(table, path, entry)

    @contextmanager
    def _first_in_turn(self, key: Hashable) -> Iterator[None]:
        """Holds others back while the first to open a file fetches its head for them all."""
        opening, mine = self._cache.opening, threading.Lock()
        with mine:
            first = opening.setdefault(key, mine)
            try:
                if first is not mine:
                    while not first.acquire(timeout=POLL_S):
                        check_cancelled()
                    first.release()
                yield
            finally:
                if first is mine:
                    del opening[key]
