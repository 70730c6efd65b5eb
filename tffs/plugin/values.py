"""The plain values that pass between the core and a plugin."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeVar

T = TypeVar("T")


class Stat(NamedTuple):
    """What is known of a file or directory. `version` changes whenever the bytes do."""

    size: int
    mtime_ns: int = 0
    is_dir: bool = False
    version: str | None = None


DIRECTORY = Stat(0, 0, True)


class Entry:
    """One name in a listing. Where a `Stat` costs a call, subclass it and override `stat`."""

    __slots__ = ("_stat", "is_dir", "name")
    is_link = False
    is_special = False
    """A pipe, a device, a socket or a link to nothing: it has no bytes to copy."""

    def __init__(self, name: str, stat: Stat) -> None:
        self.name = name
        self.is_dir = stat.is_dir
        self._stat = stat

    def stat(self) -> Stat:
        return self._stat


class Abilities(NamedTuple):
    """What a backend is like. Its other abilities follow from the slots that it fills."""

    versions: bool = False
    """Every file's `Stat` has a version, and an open file never reads another one."""
    remote: bool = True
    """Calls are slow, so the core caches, retries and runs them in parallel."""
    implied_directories: bool = True
    """A directory that `create_dir` did not make exists only while it has files."""
    literal_names: bool = False
    """Empty, `.` and `..` segments are ordinary names, which lead nowhere else."""


class Hasher(Protocol):
    def update(self, data: bytes | memoryview, /) -> None: ...

    def digest(self) -> bytes: ...


class Checksum(NamedTuple):
    """A store's digest of a whole file, and the means to compute it."""

    algorithm: str
    value: bytes
    new_hasher: Callable[[], Hasher]
    is_binding: Callable[[], bool] = lambda: True
    """Asked after a mismatch. False means that the digest was only a guess."""


class Upload(NamedTuple):
    """A write that was begun and neither published nor aborted."""

    path: str
    id: str
    started_ns: int


@dataclass(frozen=True)
class NoOptions:
    """The options of a plugin that has none."""


def option(default: T, *, per_file: bool = False, secret: bool = False, size: bool = False) -> T:
    """A field of an options dataclass.

    A `per_file` option does not change which store is reached, so it needs no new connection.
    A `secret` is never shown. A `size` also accepts text such as `"64MiB"`.
    """
    marks = {"per_file": per_file, "secret": secret, "size": size}
    return field(default=default, repr=not secret, metadata=marks)


def as_directory(path: str) -> str:
    """The path to which a child's name can be added."""
    return path if not path or path[-1] == "/" else path + "/"
