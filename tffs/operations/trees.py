"""Moves and removes whole directories."""

import errno
import os
from contextlib import suppress

from tffs.errors import UnsupportedError, changed, os_error, unsupported
from tffs.mounts.location import Location
from tffs.operations import copying, files
from tffs.operations.mirroring import Mirror, Tree, are_distinct
from tffs.operations.reports import Meter, Report
from tffs.vtable.deleting import delete_below, delete_folders
from tffs.vtable.writing import same_version


def rmtree(at: Location, meter: Meter) -> Report:
    report = Report()

    def on_deleted(name: str) -> None:
        report.deleted.append(name)
        meter.add(files_done=1, files_total=1)

    with report.finishing(), files.changing(at, tree=True):
        if not at.table.stat(at.path).is_dir:
            raise os_error(errno.ENOTDIR, at.path, "It is a file; use remove")
        at.table.delete_recursively(at.path, on_deleted)
    return report


def rename(src: Location, dst: Location, overwrite: bool, meter: Meter) -> None:
    with src:
        source = src.table.stat(src.path)
    if not source.is_dir:
        return copying.move(src, dst, source, overwrite, meter)
    distinct, existing = are_distinct(src, dst), files.stat_if_visible(dst)
    with dst:
        if (
            existing
            and not overwrite
            and not (distinct and existing.is_dir and _half_moved(src, dst))
        ):
            raise os_error(errno.EEXIST, dst.path)
        if existing and not existing.is_dir:
            raise os_error(errno.ENOTDIR, dst.path)
    if not distinct:
        return None
    copying.refuse_read_only(src)
    with files.changing(src, tree=True):
        if not existing and src.mount.store is dst.mount.store:
            with suppress(UnsupportedError):
                return copying.between(src, dst, lambda: dst.table.rename_dir(src.path, dst.path))
        return _move_files(src, dst, overwrite, meter)


def _half_moved(src: Location, dst: Location) -> bool:
    """Whether the two look as a failed move leaves them: one holds part of what the other does.

    A move copies everything before it deletes anything. Files that differ are found later.
    """
    ours, theirs = Tree.of(src), Tree.of(dst)
    if theirs.files and theirs.files.keys() <= ours.files.keys():
        return theirs.folders <= ours.folders
    if ours.files or ours.folders or theirs.files or theirs.folders:
        return ours.files.keys() <= theirs.files.keys() and ours.folders <= theirs.folders
    return False


def _move_files(src: Location, dst: Location, overwrite: bool, meter: Meter) -> None:
    if _is_link(src):
        raise unsupported(src.path, "It is a link to a directory; move the directory itself")
    mirror = Mirror(src, dst, meter, replace=overwrite, compare=not overwrite, moving=True)
    report, copied = mirror.run(), mirror.source
    with report.finishing(), src:
        for name in report.skipped:
            message = "Links to directories and devices cannot be moved there; nothing was deleted"
            raise unsupported(src.child(name).path, message)
        # Not every store can make a delete conditional, so the versions are checked here too.
        now = Tree.of(src).files
        moved = {
            name
            for name, stat in now.items()
            if name in copied.files and same_version(stat, copied.files[name])
        }
        try:
            doomed = [(name, None if name in copied.links else now[name].version) for name in moved]
            delete_below(src.table, src.path, doomed, report.deleted.append)
        finally:
            report.not_done += now.keys() - set(report.deleted)
        for name in report.not_done:
            raise changed(src.child(name).path)
        delete_folders(src.table, src.path, ["", *(name + "/" for name in copied.folders)])


def _is_link(at: Location) -> bool:
    with suppress(UnsupportedError):
        return os.path.islink(at.table.local_path(at.path).rstrip("/"))
    return False
