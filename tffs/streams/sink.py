"""The bottom of a writer: it feeds the plugin, and knows whether the write may be published."""

import errno
import io
import os
from typing import TYPE_CHECKING

from tffs.cache.front import note_write
from tffs.errors import os_error
from tffs.mounts.location import Location
from tffs.plugin import WritableFile
from tffs.streams.compression import Compressor
from tffs.vtable.writing import discard, publish

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class Sink(io.RawIOBase):
    """Only `publish` makes the bytes visible. Closing it, as a finalizer would, never does."""

    mode = "wb"
    closed = False

    def __init__(self, writer: WritableFile, at: Location, compressor: Compressor | None) -> None:
        self.writer, self._at, self._compressor = writer, at, compressor
        self.name = at.shown
        self.version: str | None = None
        self.failure: BaseException | None = None
        self.refused_a_write = False
        self.ended = False  # published, aborted, or left to the parent of a fork
        self.held_open = False  # `close` does nothing for now
        self.entered_on: int | None = None  # the thread whose `with` block it is in
        # Not 0 after old data, where a text layer would write a second byte order mark.
        self._count = (compressor and writer.tell()) or 0

    def writable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self.writer.seekable and not self._compressor

    def write(self, data: "ReadableBuffer") -> int:
        view = memoryview(data).cast("B")
        self._check_usable()
        try:
            if not self._compressor:
                self.writer.append(view)
            elif packed := self._compressor.compress(view):
                self.writer.append(memoryview(packed))
        except BaseException as error:
            self.fail(error)
            raise
        self._count += len(view)
        return len(view)

    def push(self) -> None:
        """Passes a `flush` on to the plugin."""
        self._check_usable()
        try:
            self.writer.flush()
        except BaseException as error:
            self.fail(error)
            raise
        if not self.writer.atomic:
            note_write(self._at.path)

    def tell(self) -> int:
        position = None if self._compressor else self.writer.tell()
        return self._count if position is None else position

    def seek(self, offset: int, whence: int = 0) -> int:
        self._check_usable()
        return self.writer.seek(offset, whence)

    def truncate(self, size: int | None = None) -> int:
        self._check_usable()
        if not self.seekable():
            raise io.UnsupportedOperation("This file can be written only from start to end")
        return self.writer.truncate(self.tell() if size is None else size)

    def fileno(self) -> int:
        if self._compressor:
            raise io.UnsupportedOperation("fileno")
        return self.writer.fileno()

    def isatty(self) -> bool:
        try:
            return not self.writer.atomic and os.isatty(self.fileno())
        except io.UnsupportedOperation:
            return False

    def fail(self, error: BaseException) -> None:
        """Notes that some bytes are missing, so that the rest is never published."""
        if isinstance(error, OSError):
            self._at.blame(error)
        if self.writer.atomic and self.failure is None:
            # A copy: the error's traceback would keep the file from being collected.
            self.failure = RuntimeError(f"{type(error).__name__}: {error}")

    def publish(self) -> None:
        self._check_usable()
        tail = [memoryview(self._compressor.flush())] if self._compressor else []
        self.ended = self.closed = True
        try:
            with self._at:
                self.version = publish(self._at.table, self.writer, tail)
        finally:
            note_write(self._at.path)

    def abort(self) -> None:
        if not self.ended:
            self.ended = self.closed = True
            discard(self._at.table, self.writer)

    def close(self) -> None:
        self.closed = True

    def _check_usable(self) -> None:
        if self.closed:
            raise ValueError("I/O operation on closed file")
        if self.failure:
            message = f"Not published, as an earlier write failed ({self.failure}); write it again"
            raise os_error(errno.EIO, self.name, message)
