"""Files open for writing: Python's own buffered and text classes, with `abort` and `version`."""

import io
import threading
from contextlib import suppress
from functools import partial
from types import TracebackType
from typing import IO, TYPE_CHECKING, Any, Self

from tffs.mounts.location import Location
from tffs.plugin import WritableFile
from tffs.runtime.process import finalize
from tffs.streams import unfinished
from tffs.streams.compression import new_compressor
from tffs.streams.modes import Mode
from tffs.streams.readers import BUFFER_SIZE
from tffs.streams.sink import Sink
from tffs.vtable.writing import discard

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

WRITE_BUFFER_SIZE = 4 * BUFFER_SIZE


class _Writer:
    """The endings that binary and text writers share."""

    _sink: Sink

    @property
    def version(self) -> str | None:
        """The version that `close` published, where the backend has versions."""
        return self._sink.version

    def close(self) -> None:
        raise NotImplementedError

    if TYPE_CHECKING:

        def tell(self) -> int: ...

    def abort(self) -> None:
        """Discards all that was written, and closes. A file written in place keeps its bytes."""
        if self._sink.writer.atomic:
            self._drop()
        else:
            with suppress(OSError):
                self.close()

    def _drop(self) -> None:
        unfinished.forget(self._sink)
        self._sink.abort()

    def __enter__(self) -> Self:
        if self._sink.closed:
            raise ValueError("I/O operation on closed file")
        self._sink.entered_on = threading.get_ident()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        if kind is None:
            self.close()
        else:
            self.abort()

    def __del__(self) -> None:
        sink = vars(self).get("_sink")
        if sink and not sink.ended:
            finalize(partial(unfinished.end, sink, self))


class BinaryWriter(_Writer, io.BufferedWriter):
    """A file that appears, whole, at `close`."""

    def __init__(self, sink: Sink, buffer_size: int) -> None:
        io.BufferedWriter.__init__(self, sink, buffer_size)
        self._sink = sink
        unfinished.watch(sink, self, None)

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return io.BufferedWriter.write(self, data)
        except TypeError:  # numpy and click try a str to learn what kind of file they have
            self._sink.refused_a_write = True
            raise
        except BaseException as error:
            self._sink.fail(error)
            raise

    def flush(self) -> None:
        io.BufferedWriter.flush(self)
        self._sink.push()

    def close(self) -> None:
        if not (self._sink.ended or self._sink.held_open):
            try:
                io.BufferedWriter.flush(self)
                self._sink.publish()
            finally:
                self._drop()

    def detach(self) -> io.RawIOBase:
        raise io.UnsupportedOperation("The raw layer cannot publish a file; use this one")


class _UnbufferedWriter(BinaryWriter):
    def write(self, data: "ReadableBuffer", /) -> int:
        count = super().write(data)
        self.flush()
        return count


class TextWriter(_Writer, io.TextIOWrapper):
    """Text on top of a `BinaryWriter`."""

    def __init__(self, binary: BinaryWriter, mode: Mode) -> None:
        by_line = mode.buffering == 1 or (mode.buffering < 0 and binary.isatty())
        # Only over a seekable file does Python ask `tell` whether a byte order mark is due.
        if binary._sink.writer.atomic or binary._sink.writer.seekable:
            vars(binary)["seekable"] = lambda: True
        io.TextIOWrapper.__init__(self, binary, mode.encoding, mode.errors, mode.newline, by_line)
        vars(binary).pop("seekable", None)
        self._sink = binary._sink
        self.mode = mode.text  # type: ignore[misc]
        unfinished.watch(self._sink, self, binary)

    def write(self, text: str, /) -> int:
        try:
            return io.TextIOWrapper.write(self, text)
        except TypeError:
            self._sink.refused_a_write = True
            raise
        except BaseException as error:
            self._sink.fail(error)
            raise

    def close(self) -> None:
        if not (self._sink.ended or self._sink.held_open):
            try:
                self.flush()
                self.buffer.close()
            finally:
                self._drop()

    def detach(self) -> Any:
        binary: Any = io.TextIOWrapper.detach(self)
        unfinished.watch(self._sink, binary, None)
        del self._sink
        return binary


def layer_writer(writer: WritableFile, at: Location, mode: Mode, codec: str | None) -> IO[Any]:
    """Adds compression, buffering and encoding to a plugin's writer."""
    sink = None
    try:
        sink = Sink(writer, at, new_compressor(codec) if codec else None)
        sink.mode = mode.action + "b"
        size = mode.buffering if mode.buffering > 1 else WRITE_BUFFER_SIZE
        binary = BinaryWriter(sink, size) if mode.buffering else _UnbufferedWriter(sink, 1)
        stream: Any = binary if mode.binary else TextWriter(binary, mode)
    except BaseException:
        if sink:
            unfinished.forget(sink)
            sink.abort()
        else:
            discard(at.table, writer)
        raise
    opened: IO[Any] = stream
    return opened
