"""Files in a SQLite database, under the scheme `sqlite`. Directories are implied by names."""

import errno
import os
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from tffs.plugin import (
    DIRECTORY,
    Abilities,
    Filesystem,
    RandomAccessFile,
    Stat,
    WritableFile,
    as_directory,
    changed,
    os_error,
)

SCHEMA = "CREATE TABLE IF NOT EXISTS files (path TEXT UNIQUE, mtime_ns, version, data BLOB)"
ANY_VERSION = "*"


@dataclass(frozen=True)
class SqliteOptions:
    sqlite_path: str = "tffs.sqlite3"


class SqliteFilesystem(Filesystem):
    abilities = Abilities(versions=True, remote=False, literal_names=True)
    Options = SqliteOptions

    def init(self) -> None:
        self._file = os.path.realpath(self.options.sqlite_path)
        # Threads share one connection. A transaction holds the lock until it ends.
        self._lock = threading.RLock()
        with _os_errors(self._file):
            self._db = sqlite3.connect(self._file, isolation_level=None, check_same_thread=False)
            self._db.execute(SCHEMA)

    def cleanup(self) -> None:
        self._db.close()

    def canonical_name(self, path: str) -> str:
        return f"{self._file}/{path}"

    def stat(self, path: str) -> Stat:
        with self._database(path) as db:
            query = "SELECT length(data), mtime_ns, version FROM files WHERE path = ?"
            if row := db.execute(query, [path]).fetchone():
                return Stat(row[0], row[1], False, row[2])
            if not path or _below(db, as_directory(path)).fetchone():
                return DIRECTORY
        raise os_error(errno.ENOENT, path)

    def get_children(self, path: str) -> set[str]:
        if not self.stat(path).is_dir:
            raise os_error(errno.ENOTDIR, path)
        folder = as_directory(path)
        with self._database(path) as db:
            rows = _below(db, folder)
            return {name[len(folder) :].partition("/")[0] for (name,) in rows}

    def new_random_access_file(self, path: str) -> RandomAccessFile:
        return Reader(self, path, self._file_stat(path))

    def new_writable_file(self, path: str) -> WritableFile:
        return Writer(self, path, ANY_VERSION)

    def new_conditional_file(self, path: str, version: str | None) -> WritableFile:
        return Writer(self, path, version)

    def delete_file(self, path: str) -> None:
        with self._database(path) as db:
            self._file_stat(path)
            db.execute("DELETE FROM files WHERE path = ?", [path])

    def start_transaction(self) -> object:
        with self._database("") as db:
            db.execute("BEGIN IMMEDIATE")
            self._lock.acquire()
        return object()

    def end_transaction(self, token: object) -> None:
        with self._database("") as db:
            db.commit()
            self._lock.release()  # after a failed commit, `abort_transaction` does this

    def abort_transaction(self, token: object) -> None:
        with self._database("") as db:
            self._lock.release()
            db.rollback()

    @contextmanager
    def atomically(self, path: str, begin: str) -> Iterator[sqlite3.Connection]:
        """One step as other processes see it: in the open transaction, or in a new one."""
        with self._database(path) as db, nullcontext() if db.in_transaction else db:
            if not db.in_transaction:
                db.execute(begin)
            yield db

    @contextmanager
    def _database(self, path: str) -> Iterator[sqlite3.Connection]:
        with self._lock, _os_errors(path):
            yield self._db

    def _file_stat(self, path: str) -> Stat:
        if (stat := self.stat(path)).is_dir:
            raise os_error(errno.EISDIR, path)
        return stat


class Reader(RandomAccessFile):
    def __init__(self, fs: SqliteFilesystem, path: str, stat: Stat) -> None:
        self._fs, self._path, self.stat = fs, path, stat

    def read(self, offset: int, buffer: memoryview) -> int:
        with self._fs.atomically(self._path, "BEGIN") as db:
            query = "SELECT rowid FROM files WHERE path = ? AND version = ?"
            if not (row := db.execute(query, [self._path, self.stat.version]).fetchone()):
                raise changed(self._path)
            with db.blobopen("files", "data", row[0], readonly=True) as blob:
                data = blob[offset : offset + len(buffer)]
        buffer[: len(data)] = data
        return len(data)


class Writer(WritableFile):
    """Collects bytes, and publishes them over the version `expected`, or over nothing if None."""

    def __init__(self, fs: SqliteFilesystem, path: str, expected: str | None) -> None:
        self._fs, self._path, self._expected = fs, path, expected
        self._spool = fs.host.new_spool()  # keeps to the memory limit

    def append(self, data: memoryview) -> None:
        self._spool.append(data)

    def close(self) -> str:
        version = uuid.uuid4().hex
        with self._fs.atomically(self._path, "BEGIN IMMEDIATE") as db:
            self._check(db)
            values = [self._path, time.time_ns(), version, len(self._spool)]
            row = db.execute("REPLACE INTO files VALUES (?, ?, ?, zeroblob(?))", values)
            with db.blobopen("files", "data", row.lastrowid) as blob:
                for piece in self._spool:
                    blob.write(piece)
        return version

    def cleanup(self) -> None:
        self._spool.close()

    def _check(self, db: sqlite3.Connection) -> None:
        path = self._path
        if _below(db, path + "/").fetchone():
            raise os_error(errno.EISDIR, path)
        query = "SELECT version FROM files WHERE path = ?"
        if any(db.execute(query, [path[:i]]).fetchone() for i, c in enumerate(path) if c == "/"):
            raise os_error(errno.ENOTDIR, path)
        (found,) = db.execute(query, [path]).fetchone() or [None]
        if self._expected not in (ANY_VERSION, found):
            raise changed(path) if self._expected else os_error(errno.EEXIST, path)


def _below(db: sqlite3.Connection, folder: str) -> sqlite3.Cursor:
    # A range of the index, where LIKE would see patterns. "0" follows "/", and blobs follow text.
    end = folder[:-1] + "0" if folder else b""
    return db.execute("SELECT path FROM files WHERE path >= ? AND path < ?", [folder, end])


@contextmanager
def _os_errors(path: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise os_error(errno.EIO, path, f"SQLite says: {error}; check sqlite_path") from error
