"""What a transaction holds back: new contents in spools, and files that are to move or go."""

import io
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from tffs.mounts.location import Location
from tffs.plugin import Spool, Stat, WritableFile

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


class Original(NamedTuple):
    """One version of a file that exists outside the transaction."""

    at: Location
    stat: Stat


class Change(NamedTuple):
    """What a name will hold: new bytes, another file's bytes, or nothing."""

    at: Location
    content: Spool | Original | None
    exclusive: bool = False
    """The name must still be free at the commit."""
    if_version: str | None = None
    moved: Stat | None = None
    """For a name that a move empties: the version that may be deleted."""


class StagedWriter(WritableFile):
    """Publishes only to its transaction."""

    def __init__(self, spool: Spool, on_close: Callable[[Spool], None]) -> None:
        self._spool, self._on_close = spool, on_close

    def append(self, data: memoryview) -> None:
        self._spool.append(data)

    def tell(self) -> int:
        return len(self._spool)

    def close(self) -> None:
        self._on_close(self._spool)

    def abort(self) -> None:
        self._spool.close()


class StagedStream(io.RawIOBase):
    """Reads a spool from start to end."""

    def __init__(self, spool: Spool) -> None:
        self._pieces = (piece for piece in spool if piece)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        rest = self._rest or next(self._pieces, self._rest)
        target = memoryview(buffer).cast("B")
        count = min(len(rest), len(target))
        target[:count], self._rest = rest[:count], rest[count:]
        return count
