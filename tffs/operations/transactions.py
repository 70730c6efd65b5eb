"""A group of changes that is applied when its `with` block ends."""

import errno
import os
import weakref
from collections.abc import Callable, Mapping
from contextlib import closing
from types import TracebackType
from typing import IO, TYPE_CHECKING, Any, Self

from tffs.errors import changed, os_error, unsupported
from tffs.mounts.location import Location
from tffs.mounts.urls import Url
from tffs.operations import files
from tffs.operations.committing import commit
from tffs.operations.copying import read_through, refuse_read_only
from tffs.operations.staging import Change, Original, StagedStream, StagedWriter
from tffs.plugin import Spool
from tffs.streams.modes import Mode, parse_mode
from tffs.streams.opening import open_stream, refuse_directory_name
from tffs.streams.readers import layer_reader, open_raw
from tffs.streams.writers import layer_writer

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class Transaction:
    """Calls on it see its own changes. All other calls see the old state until the block ends."""

    def __init__(self, locate: Callable[[Url, Mapping[str, Any]], Location]) -> None:
        self._locator = locate
        self._changes: dict[object, Change] = {}
        self._spools: list[Spool] = []
        self._writers: weakref.WeakKeyDictionary[Any, None] = weakref.WeakKeyDictionary()
        self._owner: int | None = None  # the process inside whose block this is

    def __enter__(self) -> Self:
        if self._owner is not None:
            raise ValueError("This transaction is already open; start another one")
        self._owner = os.getpid()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: BaseException | None, __: TracebackType | None
    ) -> None:
        if self._owner != os.getpid():
            return
        try:
            if kind is None:
                for writer in list(self._writers):
                    writer.close()
                commit(list(self._changes.values()))
        finally:
            for writer in list(self._writers):
                writer.abort()
            for spool in self._spools:
                spool.close()
            self._changes, self._spools, self._owner = {}, [], None

    def open(
        self,
        url: Url,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        *,
        compression: str | None = "auto",
        if_version: str | None = None,
        **options: Any,
    ) -> IO[Any]:
        """Like `tffs.open`, without `+`. A writer still open at the end of the block is closed."""
        conditional = if_version is not None
        how = parse_mode(mode, buffering, encoding, errors, newline, compression, True, conditional)
        at = self._locate(url, options)
        with at:
            if how.updating:
                raise unsupported(at.path, "A transaction cannot update in place; use 'w' or 'a'")
            if how.action == "r":
                return self._open_reader(at, how, if_version)
            return self._open_writer(at, how, if_version)

    def write_bytes(
        self, url: Url, data: "ReadableBuffer", mode: str = "w", **options: Any
    ) -> None:
        with self.open(url, mode.replace("b", "") + "b", **options) as file:
            file.write(data)

    def write_text(self, url: Url, text: str, mode: str = "w", **options: Any) -> None:
        with self.open(url, mode, **options) as file:
            file.write(text)

    def remove(self, url: Url, **options: Any) -> None:
        """Removes a file, which must exist or have been written in this transaction."""
        at = self._locate(url, options)
        self._existing(at)
        refuse_read_only(at)
        self._record(Change(at, None))

    def rename(self, src: Url, dst: Url, overwrite: bool = False, **options: Any) -> None:
        """Moves a file."""
        source, target = self._locate(src, options), self._locate(dst, options)
        content = self._existing(source)
        refuse_read_only(source)
        with target:
            refuse_directory_name(target)
            if not overwrite and self._content(target) is not None:
                raise os_error(errno.EEXIST, target.path)
        if source.identity() == target.identity():
            return
        untouched = source.identity() not in self._changes
        moved = content.stat if untouched and isinstance(content, Original) else None
        exclusive = not overwrite and target.identity() not in self._changes
        self._record(Change(target, content, exclusive))
        self._record(Change(source, None, moved=moved))
        if isinstance(content, Original) and content.at.identity() == target.identity():
            del self._changes[target.identity()]  # it is back where it began

    def _locate(self, url: Url, options: Mapping[str, Any]) -> Location:
        if self._owner != os.getpid():
            raise ValueError("Use a transaction inside its block: `with tffs.transaction() as tx:`")
        return self._locator(url, options)

    def _record(self, change: Change) -> None:
        key = change.at.identity()
        if (earlier := self._changes.pop(key, None)) and change.content is not None:
            change = change._replace(exclusive=earlier.exclusive, if_version=earlier.if_version)
        self._changes[key] = change

    def _content(self, at: Location) -> Spool | Original | None:
        """What a name holds, as this transaction sees it."""
        if change := self._changes.get(at.identity()):
            return change.content
        stat = files.stat_if_visible(at)
        if stat and stat.is_dir:
            raise at.blame(os_error(errno.EISDIR, at.path, "A transaction takes files; name each"))
        return Original(at, stat) if stat else None

    def _existing(self, at: Location) -> Spool | Original:
        content = self._content(at)
        if content is None:
            if at.identity() not in self._changes:
                files.stat(at)  # says whether it is absent or denied
            raise at.blame(os_error(errno.ENOENT, at.path))
        return content

    def _open_reader(self, at: Location, mode: Mode, if_version: str | None) -> IO[Any]:
        if at.identity() not in self._changes:
            return open_stream(at, mode, if_version)
        if if_version is not None:
            raise changed(at.path)
        content = self._existing(at)
        raw = StagedStream(content) if isinstance(content, Spool) else open_raw(content.at)[0]
        return layer_reader(raw, None, at, mode)

    def _open_writer(self, at: Location, mode: Mode, if_version: str | None) -> IO[Any]:
        refuse_directory_name(at)
        refuse_read_only(at)
        old = self._content(at) if mode.action in "xa" else None
        if old is not None and mode.action == "x":
            raise os_error(errno.EEXIST, at.path)
        if isinstance(old, Original):
            if_version = old.stat.version
        exclusive = old is None and mode.action in "xa"
        spool = at.table.host.new_spool()
        self._spools.append(spool)
        if isinstance(old, Original):
            with closing(read_through(old.at)) as pieces:
                for piece in pieces:
                    spool.append(piece)
        for piece in old if isinstance(old, Spool) else ():
            spool.append(piece)
        writer = StagedWriter(
            spool, lambda _: self._record(Change(at, spool, exclusive, if_version))
        )
        stream = layer_writer(writer, at, mode, mode.codec_for(at.url))
        self._writers[stream] = None
        return stream
