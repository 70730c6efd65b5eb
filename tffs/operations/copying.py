"""Copies and moves one file, within a store or between two."""

import errno
from collections.abc import Callable
from contextlib import closing, suppress

from tffs.cache.front import note_write
from tffs.errors import IntegrityError, UnsupportedError, changed, os_error
from tffs.mounts.location import Location
from tffs.operations import files
from tffs.operations.reports import Meter
from tffs.plugin import Stat
from tffs.streams.opening import refuse_directory_name
from tffs.vtable.writing import PIECE, Pieces, same_version, write_copy


def read_through(at: Location, on_open: Callable[[Stat], object] = lambda _: None) -> Pieces:
    """All of one version of a file, leaving nothing in the cache."""
    with at:
        if "new_readable_stream" not in at.table.native:
            with closing(at.mount.front.open(at.path, keep=False)) as reader:
                on_open(reader.stat)
                yield from reader.pieces(0, reader.stat.size)
            return
        raw, stat = at.table.new_readable_stream(at.path)
        with raw:
            on_open(stat)
            # Asking for a byte more than is expected finds the end without a large buffer.
            size = min(stat.size + 1, PIECE) if stat.size else PIECE
            while piece := raw.read(size):
                yield memoryview(piece)
        # Another program may have written into the file while it was read.
        if stat.version and not same_version(at.table.stat(at.path), stat):
            raise changed(at.path)


def transfer(
    src: Location, dst: Location, source: Stat, overwrite: bool, meter: Meter, moving: bool = False
) -> Stat:
    """Copies a file whose destination has been checked. Returns the version that was copied."""
    opened, counted = [source], 0

    def pieces() -> Pieces:
        nonlocal counted
        with closing(read_through(src, opened.append)) as read:
            for piece in read:
                yield piece
                counted += len(piece)
                meter.add(bytes_done=len(piece))

    try:
        # A local copy is not synced to disk, which is too little before its source is deleted.
        on_server = not moving or dst.table.abilities.remote
        if on_server and src.mount.store is dst.mount.store and "copy_file" in dst.table.native:
            between(src, dst, lambda: dst.table.copy_file(src.path, dst.path, source, overwrite))
        else:
            with dst:
                try:
                    write_copy(dst.table, dst.path, pieces, source.size, overwrite, moving)
                except IntegrityError:
                    write_copy(dst.table, dst.path, pieces, source.size, overwrite, moving)
    finally:
        note_write(dst.path)
    meter.add(files_done=1, bytes_done=source.size - counted)
    return opened[-1]


def between(src: Location, dst: Location, call: Callable[[], None]) -> None:
    """Calls a slot that takes two paths, and names the right one in an error."""
    try:
        call()
    except OSError as error:
        (src if error.filename == src.path and not error.filename2 else dst).blame(error)
        raise


def check_destination(src: Location, dst: Location, overwrite: bool) -> bool:
    """Raises if a file cannot go to `dst`. False means that it is there already."""
    with dst:
        refuse_directory_name(dst)
        if existing := files.stat_if_visible(dst):
            if not overwrite:
                raise os_error(errno.EEXIST, dst.path)
            if existing.is_dir:
                raise os_error(
                    errno.EISDIR, dst.path, "It is a directory; give the file's full name"
                )
    return src.identity() != dst.identity()


def copy(src: Location, dst: Location, overwrite: bool, meter: Meter) -> None:
    with src:
        source = src.table.stat(src.path)
        if source.is_dir:
            raise os_error(errno.EISDIR, src.path, "It is a directory; use copytree, or cp -r")
    if check_destination(src, dst, overwrite):
        meter.add(files_total=1, bytes_total=source.size)
        transfer(src, dst, source, overwrite, meter)


def move(src: Location, dst: Location, source: Stat, overwrite: bool, meter: Meter) -> None:
    if not check_destination(src, dst, overwrite):
        return
    refuse_read_only(src)
    meter.add(files_total=1, bytes_total=source.size)
    with files.changing(src):
        if src.mount.store is dst.mount.store:
            # Unsupported here means another disk, which takes a copy.
            with suppress(UnsupportedError):
                try:
                    between(
                        src,
                        dst,
                        lambda: dst.table.rename_file(src.path, dst.path, source, overwrite),
                    )
                finally:
                    note_write(dst.path)
                meter.add(files_done=1, bytes_done=source.size)
                return
        src.table.delete_unchanged(src.path, transfer(src, dst, source, overwrite, meter, True))


def refuse_read_only(src: Location) -> None:
    if "delete_file" not in src.table.native:
        with src:
            src.table.delete_file(src.path)
