"""Copies a small file between a disk and a store in two steps, with no wait in the first."""

from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple

from tffs.errors import IntegrityError, UnsupportedError
from tffs.mounts.location import Location
from tffs.operations import files
from tffs.operations.comparing import QUICK_UP_TO
from tffs.operations.copying import read_through
from tffs.plugin import OnReply, Stat
from tffs.vtable.writing import Pieces, write_copy


class Parcel(NamedTuple):
    """A copy whose request is on its way. It ends in one of these calls."""

    finish: Callable[[], Stat | None]
    """Returns the version that was copied, or None to leave the file to the usual route."""
    cancel: Callable[[], None]


Send = Callable[[Location, Location, bool, OnReply], Parcel | None]


def route(src: Location, dst: Location) -> Send | None:
    if "send_read" in src.table.native and not dst.table.abilities.remote:
        return download
    if "send_write" in dst.table.native and not src.table.abilities.remote:
        return upload
    return None


def upload(src: Location, dst: Location, overwrite: bool, on_reply: OnReply) -> Parcel | None:
    opened: list[Stat] = []
    data = b""
    with closing(read_through(src, opened.append)) as pieces:
        for piece in pieces:
            if len(data := data + piece) > QUICK_UP_TO:  # it has grown since it was listed
                return None
    if not (sent := dst.table.send_write(dst.path, data, not overwrite, on_reply)):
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


def download(src: Location, dst: Location, overwrite: bool, on_reply: OnReply) -> Parcel | None:
    if not (sent := src.table.send_read(src.path, QUICK_UP_TO, on_reply)):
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
