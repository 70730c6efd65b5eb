"""Where a reader's missing blocks come from."""

from tffs.errors import changed
from tffs.plugin import RandomAccessFile, Stat
from tffs.vtable.table import Vtable
from tffs.vtable.writing import fill


class Source:
    """A plugin's open file. After an open that trusted the cache, it opens at the first miss."""

    def __init__(self, table: Vtable, path: str, stat: Stat, handle: RandomAccessFile | None):
        self.table, self.path, self._stat = table, path, stat
        self._handles = [handle] if handle else []

    def read(self, offset: int, buffer: memoryview) -> None:
        """Fills `buffer`. Many threads may call it; any that race to open each keep a handle."""
        if not self._handles:
            handle = self.table.new_random_access_file(self.path)
            if handle.stat.version != self._stat.version:
                handle.cleanup()
                raise changed(self.path)
            self._handles.append(handle)
        fill(self.table, self.path, self._handles[0], offset, buffer)

    def distrust(self) -> None:
        """Says that the bytes failed their checksum."""

    def close(self) -> None:
        while self._handles:
            self._handles.pop().cleanup()
