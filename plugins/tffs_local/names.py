"""Gives files their names safely: parents, exclusive renames, and the lock for `if_version`."""

import errno
import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tffs.plugin import os_error

STAGING_PREFIX = ".tffs-"
is_staging = re.compile(r"\.tffs-[0-9a-f]{16}\.tmp").fullmatch
LOCK_PATIENCE_S = 5.0  # a tffs writer holds the lock for microseconds
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EMLINK, errno.ENOSYS)


def staging_name() -> str:
    return f"{STAGING_PREFIX}{os.urandom(8).hex()}.tmp"


def parent_of(path: str) -> str:
    above, slash, _ = path.rstrip("/").rpartition("/")
    return above.rstrip("/") or slash or "."


def missing_parents(path: str) -> list[str]:
    """The directories above a path that do not exist, nearest first."""
    missing = []
    while not os.path.lexists(folder := parent_of(path)) and folder != path:
        missing.append(path := folder)
    return missing


@contextmanager
def new_parents(path: str) -> Iterator[None]:
    """Makes the missing directories above a path, and takes them back if the block fails."""
    missing = missing_parents(path)
    try:
        try:
            os.makedirs(parent_of(path), exist_ok=True)
        except FileExistsError as error:
            raise os_error(errno.ENOTDIR, path) from error
        yield
    except BaseException:
        for folder in missing:
            with suppress(OSError):  # another writer may have filled it
                os.rmdir(folder)
        raise


def rename_exclusively(src: str, dst: str) -> None:
    """Renames a file unless `dst` exists. A hard link makes the test and the change one step."""
    try:
        os.link(src, dst, follow_symlinks=False)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        with locked_parent(dst, exclusive=True):
            if os.path.lexists(dst):
                raise os_error(errno.EEXIST, dst) from None
            return os.rename(src, dst)
    try:
        return os.unlink(src)
    except OSError:
        if os.lstat(dst).st_nlink > 1:  # otherwise `src` has gone, and this is its only name
            os.unlink(dst)
            raise


@contextmanager
def locked_parent(path: str, exclusive: bool) -> Iterator[None]:
    """Conditional writers take the lock alone. The rest share it, and go on if there is none."""
    descriptor = -1
    try:
        with suppress(*(() if exclusive else (OSError,))):
            descriptor = os.open(parent_of(path), os.O_RDONLY)
            _lock(descriptor, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH, path)
        yield
    finally:
        if descriptor >= 0:
            # Closing would not free the lock while a forked child has the descriptor too.
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)


def _lock(descriptor: int, kind: int, path: str) -> None:
    deadline = time.monotonic() + LOCK_PATIENCE_S
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        time.sleep(0.001)
    raise os_error(errno.ETIMEDOUT, path, "Another program keeps its directory locked; try later")
