"""Reads and writes whole files."""

from contextlib import closing, suppress
from typing import TYPE_CHECKING

from tffs.cache.front import WHOLE_HEAD, note_write
from tffs.cache.reader import BlockReader
from tffs.errors import IntegrityError, UnsupportedError
from tffs.mounts.location import Location
from tffs.streams.modes import Mode
from tffs.streams.opening import new_writer, open_stream
from tffs.streams.readers import open_raw
from tffs.vtable.writing import publish

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


def read_stored(at: Location) -> bytes:
    """The bytes as they are stored. Damaged ones are fetched once more."""
    try:
        if at.mount.direct and "read_file" in at.table.native:
            return at.table.read_file(at.path)
        with suppress(IntegrityError):
            return _read_once(at)
        at.table.host.retries += 1
        return _read_once(at)
    except OSError as error:
        at.blame(error)
        raise


def _read_once(at: Location) -> bytes:
    with open_raw(at, WHOLE_HEAD)[0] as raw:
        return raw.readall()


def read_opened(at: Location, reader: BlockReader) -> bytes:
    """`read_stored`, for a file that is already open. Closes it."""
    with suppress(IntegrityError), at, closing(reader):
        return reader.read(0, reader.stat.size)
    return read_stored(at)


def memory_region(at: Location) -> memoryview:
    with suppress(UnsupportedError), at:
        return at.table.new_read_only_memory_region_from_file(at.path).toreadonly()
    return memoryview(read_stored(at))


def write(
    at: Location, data: "ReadableBuffer | str", mode: Mode, if_version: str | None
) -> str | None:
    """Writes a file, and returns its version."""
    if mode.action == "r" or mode.updating:
        raise ValueError(f"Whole files are written in mode 'w', 'x' or 'a', not {mode.text!r}")
    if mode.binary == isinstance(data, str):
        raise TypeError("write_text takes a str, and write_bytes takes a bytes-like object")
    if isinstance(data, str) or mode.compression:
        with open_stream(at, mode, if_version) as file:
            file.write(data)
        version: str | None = getattr(file, "version", None)
        return version
    view = as_bytes_view(data)
    try:
        with at:
            writer = new_writer(at, mode, if_version)
            writer.expect(len(view))
            return publish(at.table, writer, [view])
    finally:
        note_write(at.path)


def as_bytes_view(data: "ReadableBuffer") -> memoryview:
    view = memoryview(data)
    return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
