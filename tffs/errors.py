"""The errors that tffs adds to Python's, and the wording of all of them."""

import errno
import io
import os
from typing import TypeVar

E = TypeVar("E", bound=BaseException)


class FileChangedError(OSError):
    """The file is no longer the version that the call relies on."""


class IntegrityError(OSError):
    """Bytes were damaged on the way, or in the store."""


class UnsupportedError(io.UnsupportedOperation):
    """The backend lacks an ability that the call needs."""


_NEXT_STEP = {
    errno.ENOENT: "check the name, or list its parent",
    errno.EEXIST: "choose another name, or ask to overwrite",
    errno.EISDIR: "name a file, or use a call that takes directories",
    errno.ENOTDIR: "a file stands where a directory is needed, so move it or change the name",
    errno.ENOTEMPTY: "empty it first, or use rmtree",
    errno.EACCES: "check the permissions on it and on its parents",
    errno.ENOSPC: "free some space and try again",
    errno.ENAMETOOLONG: "use a shorter name",
}
_OWN_CLASS: dict[int, type[OSError]] = {
    errno.ESTALE: FileChangedError,
    errno.EBADMSG: IntegrityError,
    errno.ENOTSUP: UnsupportedError,
}


def describe(code: int) -> str:
    """The system's words for an errno, with what to do next."""
    step = _NEXT_STEP.get(code)
    return f"{os.strerror(code)}; {step}" if step else os.strerror(code)


def os_error(code: int, path: str, message: str | None = None) -> OSError:
    """The error of the usual class for an errno, such as `FileNotFoundError` for `ENOENT`."""
    return _OWN_CLASS.get(code, OSError)(code, message or describe(code), path)


def changed(path: str) -> OSError:
    """A `FileChangedError`."""
    return os_error(errno.ESTALE, path, "The file was changed or removed meanwhile; read it again")


def damaged(path: str, message: str = "The bytes do not match their checksum") -> OSError:
    """An `IntegrityError`."""
    return os_error(errno.EBADMSG, path, f"{message}; try again, then check the stored copy")


def unsupported(path: str, message: str) -> OSError:
    """An `UnsupportedError`."""
    return os_error(errno.ENOTSUP, path, message)


def transient(error: E, attempts: int | None = None) -> E:
    """Marks an error as worth retrying, optionally with fewer attempts than usual.

    `ConnectionError` and `TimeoutError` need no mark.
    """
    vars(error)["attempts"] = attempts
    return error


def attempts_for(error: BaseException, usual: int) -> int:
    """How many attempts, in all, a call that fails with this error deserves."""
    unmarked = usual if isinstance(error, ConnectionError | TimeoutError) else 1
    return min(vars(error).get("attempts", unmarked) or usual, usual)
