"""The rule of `os.replace`, which `pathlib` and TensorFlow both follow."""

import errno

from tffs.errors import os_error
from tffs.mounts.location import Location
from tffs.operations import trees
from tffs.operations.moving import move
from tffs.operations.reports import Meter


def replace(src: Location, dst: Location) -> None:
    """Moves over a file or an empty directory. `tffs.rename` would merge into a full one."""
    with src:
        source = src.table.stat(src.path)
    if not source.is_dir:
        return move(src, dst, source, True, Meter(None))
    with dst:
        taken = dst.table.is_directory(dst.path) and src.identity() != dst.identity()
        if taken and list(dst.table.get_children(dst.path)):
            message = "Directory not empty; tffs.rename with overwrite=True merges into it"
            raise os_error(errno.ENOTEMPTY, dst.path, message)
    return trees.rename(src, dst, True, Meter(None))
