"""Removes a tree, by descriptors, so that a directory swapped for a link is never entered."""

import errno
import os
from collections.abc import Callable
from contextlib import suppress

from tffs.plugin import check_cancelled, os_error
from tffs_local.names import is_staging

_REAL_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def remove_tree(path: str, on_deleted: Callable[[str], None]) -> None:
    top = path.rstrip("/") or "/"
    if os.path.islink(top):
        raise os_error(errno.ENOTDIR, path, "It is a link; use remove, or name its target")
    if os.path.basename(top) in (".", ".."):
        raise os_error(errno.EINVAL, path, "It ends in '.' or '..'; give the directory's name")
    _remove_folder(None, top, "", top, on_deleted)


def _remove_folder(
    parent: int | None, name: str, prefix: str, top: str, on_deleted: Callable[[str], None]
) -> None:
    """`prefix` is what the relative names inside it begin with."""
    check_cancelled()
    descriptor = os.open(name, _REAL_DIRECTORY, dir_fd=parent)
    try:
        with os.scandir(descriptor) as listed:
            entries = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in listed]
        for child, is_dir in entries:
            try:
                with suppress(FileNotFoundError):
                    if is_dir:
                        _remove_folder(descriptor, child, f"{prefix}{child}/", top, on_deleted)
                    else:
                        os.unlink(child, dir_fd=descriptor)
                        if not is_staging(child):
                            on_deleted(prefix + child)
            except OSError as error:
                if error.filename == child:
                    error.filename = os.path.join(top, prefix + child)
                raise
    finally:
        os.close(descriptor)
    os.rmdir(name, dir_fd=parent)
