"""A spool as a file: what a transaction writes to, and reads back."""

import io
from collections.abc import Callable
from typing import TYPE_CHECKING

from tffs.plugin import Spool, WritableFile

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


class SpoolWriter(WritableFile):
    """Publishes only by calling `on_close`."""

    def __init__(self, spool: Spool, on_close: Callable[[], None]) -> None:
        self._spool, self._on_close = spool, on_close

    def append(self, data: memoryview) -> None:
        self._spool.append(data)

    def tell(self) -> int:
        return len(self._spool)

    def close(self) -> None:
        self._on_close()

    def abort(self) -> None:
        self._spool.close()


class SpoolReader(io.RawIOBase):
    """Reads a spool from start to end."""

    mode = "rb"

    def __init__(self, spool: Spool, name: str) -> None:
        self.name = name
        self._pieces = (piece for piece in spool if piece)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if self.closed:
            raise ValueError("I/O operation on closed file")
        rest = self._rest or next(self._pieces, self._rest)
        target = memoryview(buffer).cast("B")
        count = min(len(rest), len(target))
        target[:count], self._rest = rest[:count], rest[count:]
        return count
