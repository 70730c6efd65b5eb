"""The plugin contract: all that a backend needs to import.

Subclass `Filesystem` and write five slots: `new_random_access_file`, `new_writable_file`,
`stat`, `get_children` and `delete_file`. Each slot's docstring is its specification.
"""

from tffs.errors import (
    FileChangedError,
    IntegrityError,
    UnsupportedError,
    changed,
    damaged,
    os_error,
    transient,
    unsupported,
)
from tffs.plugin.files import (
    BytesFile,
    OnReply,
    RandomAccessFile,
    ReadOnlyMemoryRegion,
    SentOpen,
    SentWrite,
    WritableFile,
)
from tffs.plugin.filesystem import API_VERSION, Filesystem
from tffs.plugin.values import (
    DIRECTORY,
    Abilities,
    Checksum,
    Entry,
    Hasher,
    NoOptions,
    Stat,
    Upload,
    as_directory,
    option,
)
from tffs.runtime.host import Host
from tffs.runtime.process import clean_up, start_thread, watch_forks
from tffs.runtime.spool import Spool
from tffs.runtime.tasks import Task, cancel_all, check_cancelled, on_cancel

__all__ = [
    "API_VERSION",
    "DIRECTORY",
    "Abilities",
    "BytesFile",
    "Checksum",
    "Entry",
    "FileChangedError",
    "Filesystem",
    "Hasher",
    "Host",
    "IntegrityError",
    "NoOptions",
    "OnReply",
    "RandomAccessFile",
    "ReadOnlyMemoryRegion",
    "SentOpen",
    "SentWrite",
    "Spool",
    "Stat",
    "Task",
    "UnsupportedError",
    "Upload",
    "WritableFile",
    "as_directory",
    "cancel_all",
    "changed",
    "check_cancelled",
    "clean_up",
    "damaged",
    "on_cancel",
    "option",
    "os_error",
    "start_thread",
    "transient",
    "unsupported",
    "watch_forks",
]
