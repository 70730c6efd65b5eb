"""Writes a hidden file beside the target, then renames it; or writes in place."""

import errno
import io
import os
import re
import sys
import time
from contextlib import suppress
from stat import S_IMODE, S_ISDIR, S_ISLNK, S_ISREG

from tffs.plugin import WritableFile, changed, check_cancelled, os_error
from tffs_local import names
from tffs_local.stats import as_stat

COPY_STEP = 64 << 20  # between chances to be interrupted
_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/[^/]+/fd/\d+")
_NO_STAGING = (errno.EACCES, errno.EPERM, errno.EBUSY, errno.EXDEV)


class InPlace(WritableFile):
    """Writes as the built-in `open` does."""

    atomic = False

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self.seekable = file.seekable()

    def append(self, data: memoryview) -> None:
        while data:
            data = data[os.write(self._file.fileno(), data) :]

    def append_file(self, source: io.FileIO) -> None:
        """Writes the rest of another file, inside the kernel where it can."""
        if sys.platform == "linux" and self.atomic and source.seekable():
            with suppress(OSError):  # plain reads go on from here, and meet any real fault
                while os.sendfile(self.fileno(), source.fileno(), None, COPY_STEP):
                    check_cancelled()
                return
        while piece := source.read(1 << 20):
            self.append(memoryview(piece))
            check_cancelled()

    def tell(self) -> int | None:
        return self._file.tell() if self.seekable else None

    def seek(self, offset: int, whence: int) -> int:
        return self._file.seek(offset, whence)

    def truncate(self, size: int) -> int:
        return self._file.truncate(size)

    def fileno(self) -> int:
        return self._file.fileno()

    def close(self) -> str | None:
        with self._file:
            return as_stat(os.fstat(self.fileno())).version

    def cleanup(self) -> None:
        self._file.close()


class Staged(InPlace):
    """`version` is the one to replace: any if `conditional` is off, and none if it is None."""

    atomic = True

    def __init__(
        self,
        target: str,
        old: os.stat_result | None,
        conditional: bool,
        version: str | None,
        mode: int,
    ) -> None:
        # The working directory may change before `close`.
        self._target = target = target if target[0] == "/" else os.path.join(os.getcwd(), target)
        self._old, self._conditional, self._version = old, conditional, version
        self._synced = False
        # Missing parents appear with the file, so until then it waits in the nearest ancestor.
        folder = self._parent = names.parent_of(target)
        while old is None and not os.path.lexists(folder):
            folder = names.parent_of(folder)
        self._needs_parents = folder != self._parent
        self._staging = os.path.join(folder, names.staging_name())
        # Until it has the old file's owner, only its maker may read it.
        mode = old.st_mode & 0o600 if old else mode
        try:
            descriptor = os.open(self._staging, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        except OSError as error:
            raise self._explained(error) from error
        super().__init__(io.FileIO(descriptor, "w"))

    def sync(self) -> None:
        os.fsync(self.fileno())
        self._synced = True  # the core syncs only when it has no more to write

    def close(self) -> str | None:
        descriptor = self.fileno()
        if self._old:
            self._inherit(self._old)
            if not self._synced:
                self.sync()
        # Finer than the kernel's clock, so that no two writes share a version.
        os.utime(descriptor, ns=(now := time.time_ns(), now))
        os.close(os.dup(descriptor))  # a network mount reports a failed write at close
        if self._needs_parents:
            names.make_parents(self._target)
        try:
            return self._rename()
        except OSError as error:
            raise self._explained(error) from error

    def abort(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._staging)

    def _rename(self) -> str | None:
        if self._conditional and self._version is None:
            names.rename_exclusively(self._staging, self._target)
            return as_stat(os.fstat(self.fileno())).version
        with names.locked_parent(self._target, exclusive=self._conditional):
            if self._conditional and _version_of(self._target) != self._version:
                raise changed(self._target)
            os.replace(self._staging, self._target)
            return as_stat(os.fstat(self.fileno())).version

    def _inherit(self, old: os.stat_result) -> None:
        descriptor, mode = self.fileno(), S_IMODE(old.st_mode)
        try:
            os.fchown(descriptor, old.st_uid, old.st_gid)
        except OSError:
            try:
                os.fchown(descriptor, -1, old.st_gid)
            except OSError:  # another group must not gain what the old one was allowed
                mode &= ~0o070 | (mode & 0o007) << 3
        if sys.platform == "linux":
            with suppress(OSError):  # an access list may be what keeps the file private
                for name in os.listxattr(self._target):
                    if name.startswith(("user.", "system.posix_acl")):
                        os.setxattr(descriptor, name, os.getxattr(self._target, name))
        with suppress(PermissionError):  # some mounts have no modes
            os.fchmod(descriptor, mode)

    def _explained(self, error: OSError) -> OSError:
        if self._old and error.errno in _NO_STAGING:
            message = (
                f"Cannot replace it in one step ({error.strerror}); atomic=False writes in place"
            )
            return os_error(error.errno, self._target, message)
        return os_error(error.errno or errno.EIO, self._target, error.strerror)


def _version_of(path: str) -> str | None:
    with suppress(FileNotFoundError):
        return as_stat(os.stat(path)).version
    return None


def open_in_place(path: str, mode: str) -> io.FileIO:
    try:
        return io.FileIO(path, mode)
    except FileNotFoundError:
        if mode[0] == "r":
            raise
    names.make_parents(path)
    return io.FileIO(path, mode)


def new_writer(
    path: str, conditional: bool = False, version: str | None = None, mode: int = 0o666
) -> InPlace:
    try:
        old = os.lstat(path)
    except FileNotFoundError:
        old = None
    if old and conditional and version is None:
        raise os_error(errno.EEXIST, path)
    target = path
    if old and not conditional and _leads_to_descriptor(path, old):
        # Opening it anew must not cut what a shell's `>>` has kept.
        return InPlace(io.FileIO(path, "a"))
    if old and S_ISLNK(old.st_mode):
        target = os.path.realpath(path)
        old = os.stat(target) if os.path.lexists(target) else None
    if old and S_ISDIR(old.st_mode):
        raise os_error(errno.EISDIR, path)
    if version is not None and (old is None or as_stat(old).version != version):
        raise changed(path)
    if old and not S_ISREG(old.st_mode):
        return InPlace(io.FileIO(path, "w"))
    if old and not os.access(target, os.W_OK, effective_ids=True):
        raise os_error(errno.EACCES, path)
    return Staged(target, old, conditional, version, mode)


def _leads_to_descriptor(path: str, found: os.stat_result) -> bool:
    if S_ISLNK(found.st_mode) and _DESCRIPTOR.fullmatch(os.readlink(path)):
        return True
    return bool(_DESCRIPTOR.fullmatch(os.path.abspath(path)))
