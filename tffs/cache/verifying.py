"""Checks a file that is read from its first byte to its last against the store's checksum."""

from collections.abc import Callable

from tffs.cache.blocks import CachedFile, Data
from tffs.plugin import Checksum, Hasher, Task, damaged
from tffs.vtable.table import Vtable


class WholeFileCheck:
    """Is fed the blocks that a reader comes to, and hashes those that extend its prefix.

    The checksum may cost a request, which a reader of headers should not pay. So it is asked
    for only when the reader goes beyond the first block.
    """

    def __init__(self, table: Vtable, path: str, file: CachedFile) -> None:
        self._table, self._path, self._file = table, path, file
        self.position = 0
        self.lookup: Task[Checksum | None] | None = None
        self._hasher: Hasher | None = None

    def prepare(self) -> None:
        """Asks for the checksum in the background."""
        if self.lookup is None and self._file.checksum is None:
            table, path, stat = self._table, self._path, self._file.stat
            self.lookup = table.host.executor.submit(lambda: table.get_checksum(path, stat))

    def feed(self, start: int, data: Data, first_bytes: Callable[[int], list[Data]]) -> None:
        """Raises `IntegrityError` at the last block, before the reader is given any of it."""
        file, stop = self._file, start + len(data)
        if not start <= self.position < stop or file.checksum == (None,):
            return
        # A whole file that came with the opening, as `bytes`, was checked by the plugin.
        if not self.position and (stop < file.stat.size or type(data) is bytes):
            self.position = stop
            return
        self.prepare()
        if lookup := self.lookup:
            self.lookup = None
            file.checksum = (lookup.result(),)
        if not (checksum := file.checksum and file.checksum[0]):
            return
        if self._hasher is None:
            hasher = checksum.new_hasher()
            for piece in first_bytes(self.position):
                hasher.update(piece)
            self._hasher = hasher
        self._hasher.update(memoryview(data)[self.position - start :])
        self.position = stop
        if (
            stop == file.stat.size
            and self._hasher.digest() != checksum.value
            and checksum.is_binding()
        ):
            raise damaged(self._path)
