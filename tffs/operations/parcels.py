"""Copies a small file between a disk and a store in two steps, with no wait in the first."""

from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple

from tffs.cache.front import WHOLE_HEAD
from tffs.errors import IntegrityError, UnsupportedError
from tffs.mounts.location import Location
from tffs.operations import files
from tffs.operations.copying import read_through
from tffs.plugin import OnReply, Stat
from tffs.vtable.writing import Pieces, write_copy

LARGEST = WHOLE_HEAD  # beyond it, a download does better in parallel ranges


class Parcel(NamedTuple):
    """A copy whose request is on its way. It ends in one of these calls."""

    finish: Callable[[], Stat | None]
    """Returns the version that was copied, or None to leave the file to the usual route."""
    cancel: Callable[[], None]


def can_go(src: Location, dst: Location) -> bool:
    """Whether one end is a disk, and the other a store that takes requests without a wait."""
    if src.table.abilities.remote:
        return "send_read" in src.table.native and not dst.table.abilities.remote
    return "send_write" in dst.table.native and dst.table.abilities.remote


def send(
    src: Location, dst: Location, size: int, overwrite: bool, on_reply: OnReply
) -> Parcel | None:
    """Needs `can_go`. None leaves the file to the usual route."""
    begin = _download if src.table.abilities.remote else _upload
    return begin(src, dst, size, overwrite, on_reply)


def _upload(
    src: Location, dst: Location, size: int, overwrite: bool, on_reply: OnReply
) -> Parcel | None:
    opened: list[Stat] = []
    read: list[memoryview] = []
    with closing(read_through(src, opened.append)) as pieces:
        for piece in pieces:
            read.append(piece)
            if sum(map(len, read)) > size:  # it has grown since it was listed
                return None
    if not (sent := dst.table.send_write(dst.path, b"".join(read), not overwrite, on_reply)):
        return None

    def finish() -> Stat | None:
        with suppress(IntegrityError, UnsupportedError), files.changing(dst):
            sent.result()
            return opened[0]
        return None

    def cancel() -> None:
        with files.changing(dst):
            sent.cancel()

    return Parcel(finish, cancel)


def _download(
    src: Location, dst: Location, size: int, overwrite: bool, on_reply: OnReply
) -> Parcel | None:
    if not (sent := src.table.send_read(src.path, max(size, 1), on_reply)):
        return None

    def finish() -> Stat | None:
        with src:
            file, head = sent.result()
            file.cleanup()
        if len(head) != file.stat.size:
            return None

        def pieces() -> Pieces:
            yield memoryview(head)

        with files.changing(dst):
            write_copy(dst.table, dst.path, pieces, len(head), overwrite, sync=False)
        return file.stat

    return Parcel(finish, sent.cancel)
