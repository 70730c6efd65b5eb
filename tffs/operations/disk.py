"""Syncs a local copy to its disk."""

import errno
import os
from contextlib import suppress

from tffs.errors import UnsupportedError
from tffs.mounts.location import Location


def make_durable(at: Location) -> None:
    """Has a copy and its name outlast a power cut, as they must before the source is deleted."""
    with suppress(UnsupportedError), at:
        path = os.path.realpath(at.table.local_path(at.path))
        _sync(path)
        _sync(os.path.dirname(path))


def _sync(path: str) -> None:
    with suppress(PermissionError):  # a place that may be written and not read
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # a device, or an odd mount
                raise
        finally:
            os.close(descriptor)
