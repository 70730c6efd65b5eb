"""The classes of `tf.errors`. Each is also the matching `OSError`."""

import errno
import io
from types import TracebackType
from typing import Any

from tffs.errors import FileChangedError, IntegrityError, UnsupportedError

OK = 0
CANCELLED = 1
UNKNOWN = 2
INVALID_ARGUMENT = 3
DEADLINE_EXCEEDED = 4
NOT_FOUND = 5
ALREADY_EXISTS = 6
PERMISSION_DENIED = 7
RESOURCE_EXHAUSTED = 8
FAILED_PRECONDITION = 9
ABORTED = 10
OUT_OF_RANGE = 11
UNIMPLEMENTED = 12
INTERNAL = 13
UNAVAILABLE = 14
DATA_LOSS = 15
UNAUTHENTICATED = 16


class OpError(OSError):
    """The base of them all. `error_code` is TensorFlow's status code."""

    error_code = UNKNOWN

    def __init__(self, node_def: object, op: object, message: str, *_: object) -> None:
        super().__init__(message)
        self.node_def, self.op, self.message = node_def, op, message
        self.experimental_payloads: dict[str, str] = {}

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[Any, ...]:
        fields = {name: getattr(self, name) for name in _OS_FIELDS}
        return type(self), (self.node_def, self.op, self.message), fields


class CancelledError(OpError):
    error_code = CANCELLED


class UnknownError(OpError):
    error_code = UNKNOWN


class InvalidArgumentError(OpError, ValueError):
    error_code = INVALID_ARGUMENT


class DeadlineExceededError(OpError, TimeoutError):
    error_code = DEADLINE_EXCEEDED


class NotFoundError(OpError, FileNotFoundError):
    error_code = NOT_FOUND


class AlreadyExistsError(OpError, FileExistsError):
    error_code = ALREADY_EXISTS


class PermissionDeniedError(OpError, PermissionError):
    error_code = PERMISSION_DENIED


class ResourceExhaustedError(OpError):
    error_code = RESOURCE_EXHAUSTED


class FailedPreconditionError(OpError):
    error_code = FAILED_PRECONDITION


class AbortedError(OpError, FileChangedError):
    error_code = ABORTED


class OutOfRangeError(OpError):
    error_code = OUT_OF_RANGE


class UnimplementedError(OpError, UnsupportedError):
    error_code = UNIMPLEMENTED


class InternalError(OpError):
    error_code = INTERNAL


class UnavailableError(OpError, ConnectionError):
    error_code = UNAVAILABLE


class DataLossError(OpError, IntegrityError):
    error_code = DATA_LOSS


class UnauthenticatedError(OpError, PermissionError):
    error_code = UNAUTHENTICATED


# Where one code covers several of Python's classes, a subclass lets either name catch it.


class _IsADirectory(FailedPreconditionError, IsADirectoryError):
    pass


class _NotADirectory(FailedPreconditionError, NotADirectoryError):
    pass


class _FileInTheWay(FailedPreconditionError, FileExistsError):
    pass


class _NoDirectory(NotFoundError, NotADirectoryError):
    pass


class _DirectoryGiven(InvalidArgumentError, IsADirectoryError):
    pass


_OS_FIELDS = ("errno", "strerror", "filename")
_BY_CLASS: dict[type[Exception], type[OpError]] = {
    FileNotFoundError: NotFoundError,
    FileExistsError: AlreadyExistsError,
    PermissionError: PermissionDeniedError,
    IsADirectoryError: _IsADirectory,
    NotADirectoryError: _NotADirectory,
    TimeoutError: DeadlineExceededError,
    ConnectionError: UnavailableError,
    FileChangedError: AbortedError,
    IntegrityError: DataLossError,
    io.UnsupportedOperation: UnimplementedError,
    ValueError: InvalidArgumentError,
}
_BY_ERRNO: dict[int | None, type[OpError]] = {
    **dict.fromkeys((errno.EINVAL, errno.ENAMETOOLONG, errno.EILSEQ), InvalidArgumentError),
    **dict.fromkeys((errno.ENOTEMPTY, errno.EBUSY, errno.ELOOP), FailedPreconditionError),
    **dict.fromkeys(
        (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.ENFILE, errno.ENOMEM),
        ResourceExhaustedError,
    ),
    errno.EROFS: PermissionDeniedError,
    errno.EAGAIN: UnavailableError,
    errno.ECANCELED: CancelledError,
}


class Translation:
    """Turns the errors that leave its block into TensorFlow's. `special` overrides the rule."""

    def __init__(self, special: dict[type[Exception], type[OpError]]) -> None:
        self._classes = _BY_CLASS | special

    def of(self, error: OSError | ValueError) -> OpError:
        known = (ours for theirs, ours in self._classes.items() if isinstance(error, theirs))
        kind = next(known, None) or _BY_ERRNO.get(getattr(error, "errno", None), UnknownError)
        made = kind(None, None, str(error))
        for name in _OS_FIELDS:
            setattr(made, name, getattr(error, name, None))
        return made

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        if isinstance(error, OSError | ValueError) and not isinstance(error, OpError):
            raise self.of(error) from error


translated = Translation({})
while_listing = Translation({NotADirectoryError: _NoDirectory})
while_making_directories = Translation({FileExistsError: _FileInTheWay})
while_copying_directory = Translation({IsADirectoryError: _DirectoryGiven})
