"""Files open for writing, and what becomes of those that nobody closes.

The collector finalizes a dead cycle in any order, and could close an inner layer before the
outer one has flushed. So `_unfinished` keeps the inner layers of each writer alive, and only
the outermost can ever be garbage.
"""

import io
import os
import sys
import weakref
from contextlib import suppress
from types import TracebackType
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from tffs.mounts.location import Location
from tffs.plugin import WritableFile
from tffs.runtime.process import exit_hooks, finalize
from tffs.streams.compression import new_compressor
from tffs.streams.modes import Mode
from tffs.streams.readers import BUFFER_SIZE
from tffs.streams.sink import Sink
from tffs.vtable.writing import discard

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

WRITE_BUFFER_SIZE = 4 * BUFFER_SIZE


class _Unfinished(NamedTuple):
    outermost: "weakref.ref[_Writer]"
    inner: object
    last_uncaught: object


_unfinished: dict[Sink, _Unfinished] = {}


def _last_uncaught() -> object:
    # Python notes an uncaught exception here. At a prompt, that does not end the program.
    return None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)


class _Writer:
    """The endings that binary and text writers share."""

    _sink: Sink

    @property
    def version(self) -> str | None:
        """The version that `close` published, where the backend has versions."""
        return self._sink.version

    def close(self) -> None:
        raise NotImplementedError

    def abort(self) -> None:
        """Discards all that was written, and closes. A file written in place keeps its bytes."""
        if self._sink.writer.atomic:
            self._drop()
        else:
            with suppress(OSError):
                self.close()

    def _drop(self) -> None:
        _unfinished.pop(self._sink, None)
        self._sink.abort()

    def _watch(self, inner: object) -> None:
        _unfinished[self._sink] = _Unfinished(weakref.ref(self), inner, _last_uncaught())

    def _end_unattended(self) -> None:
        if record := _unfinished.get(self._sink):
            crashed = _last_uncaught() is not record.last_uncaught
            if crashed or self._sink.failure:
                self.abort()
            else:
                self.close()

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
            finalize(self._end_unattended)


class BinaryWriter(_Writer, io.BufferedWriter):
    """A file that appears, whole, at `close`."""

    def __init__(self, sink: Sink, buffer_size: int) -> None:
        io.BufferedWriter.__init__(self, sink, buffer_size)
        self._sink = sink
        self._watch(None)

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return io.BufferedWriter.write(self, data)
        except BaseException as error:
            self._sink.fail(error)
            raise

    def flush(self) -> None:
        io.BufferedWriter.flush(self)
        self._sink.push()

    def close(self) -> None:
        if not self._sink.ended:
            try:
                io.BufferedWriter.flush(self)
                self._sink.publish()
            finally:
                self._drop()

    def detach(self) -> io.RawIOBase:
        raise io.UnsupportedOperation("The raw layer cannot publish a file; use this one")


class TextWriter(_Writer, io.TextIOWrapper):
    """Text on top of a `BinaryWriter`."""

    def __init__(self, binary: BinaryWriter, mode: Mode) -> None:
        by_line = mode.buffering == 1 or (mode.buffering < 0 and binary.isatty())
        io.TextIOWrapper.__init__(self, binary, mode.encoding, mode.errors, mode.newline, by_line)
        self._sink = binary._sink
        self.mode = mode.text  # type: ignore[misc]
        self._watch(binary)

    def write(self, text: str, /) -> int:
        try:
            return io.TextIOWrapper.write(self, text)
        except BaseException as error:
            self._sink.fail(error)
            raise

    def close(self) -> None:
        if not self._sink.ended:
            try:
                self.flush()
                self.buffer.close()
            finally:
                self._drop()

    def detach(self) -> Any:
        binary: Any = io.TextIOWrapper.detach(self)
        binary._watch(None)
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
            _unfinished.pop(sink, None)
            sink.abort()
        else:
            discard(at.table, writer)
        raise
    opened: IO[Any] = stream
    return opened


class _UnbufferedWriter(BinaryWriter):
    def write(self, data: "ReadableBuffer", /) -> int:
        count = super().write(data)
        self.flush()
        return count


def _end_all() -> None:
    # Newest first: a writer may be waiting to flush into an older one.
    for record in list(_unfinished.values())[::-1]:
        if writer := record.outermost():
            try:
                writer._end_unattended()
            except Exception as error:
                print(f"tffs: a file left open was not written: {error}", file=sys.stderr)


def _leave_to_parent() -> None:
    for sink in _unfinished:
        sink.ended = sink.closed = True
    _unfinished.clear()


exit_hooks.append(_end_all)
os.register_at_fork(after_in_child=_leave_to_parent)
