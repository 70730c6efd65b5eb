"""Where a reader's missing blocks come from: the disk tier, if there is one, then the plugin."""

from typing import TYPE_CHECKING

from tffs.errors import changed
from tffs.plugin import RandomAccessFile, Stat
from tffs.vtable.table import Vtable
from tffs.vtable.writing import fill

if TYPE_CHECKING:
    from tffs.cache.entries import DiskEntry


class Source:
    """A plugin's file. If the cache was trusted and `open` skipped, it opens at the first miss."""

    stat: Stat

    def __init__(self, table: Vtable, path: str, entry: "DiskEntry | None") -> None:
        self.table, self.path, self._entry = table, path, entry
        self._handles: list[RandomAccessFile] = []
        self._stored = b""

    def question(self, offset: int, size: int, held: Stat | None) -> tuple[int, int, Stat | None]:
        """The arguments for `open_with_head`, given what is on disk."""
        if entry := self._entry:
            offset, size = entry.whole_pages(offset, size)
            if not held:
                held, self._stored = entry.head(offset, size)
        return offset, size, held

    def accept(
        self, handle: RandomAccessFile, offset: int, head: bytes, held: Stat | None
    ) -> bytes:
        """Takes the backend's answer. Returns the head, from wherever it came."""
        self._handles.append(handle)
        self.stat = stat = handle.stat
        stored, self._stored = self._stored, b""
        if stored and held and stat.version == held.version:
            return stored
        if entry := self._entry:
            entry.begin(stat, is_checked=len(head) == stat.size)
            entry.store(stat, offset, head)
        return head

    def read(self, offset: int, buffer: memoryview) -> None:
        """Fills `buffer`. Many threads may call it."""
        if self._entry:
            self._entry.read(self.stat, offset, buffer, self._fetch)
        else:
            self._fetch(offset, buffer)

    def distrust(self) -> None:
        """Says that the bytes failed their checksum."""
        if self._entry:
            self._entry.remove()

    def close(self) -> None:
        while self._handles:
            self._handles.pop().cleanup()

    def _fetch(self, offset: int, buffer: memoryview) -> None:
        if not self._handles:  # threads that race here each keep a handle
            handle = self.table.new_random_access_file(self.path)
            if handle.stat.version != self.stat.version:
                handle.cleanup()
                raise changed(self.path)
            self._handles.append(handle)
        fill(self.table, self.path, self._handles[0], offset, buffer)
