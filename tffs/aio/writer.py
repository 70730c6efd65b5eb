"""Gathers small writes on the loop. Only an awaited `close` publishes."""

import asyncio
import errno
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from tffs.aio.file import BUFFER_SIZE, File
from tffs.aio.jobs import Job, Lane
from tffs.errors import os_error
from tffs.runtime.process import exit_hooks

T = TypeVar("T")

# A blocking writer publishes when it is collected, or at exit. These must not: the task that
# let go of one may have been cancelled halfway.
_unfinished: dict[Any, list[Any]] = {}


class Writer(File):
    def __init__(self, stream: Any, lane: Lane, buffered: bool, handled: object) -> None:
        """`handled` is the exception that the caller was handling, if any."""
        self._gathered = _unfinished[stream] = []
        super().__init__(stream, lane)
        self._kind = str if self.encoding else bytes
        self._limit = BUFFER_SIZE if buffered else 0
        self._size = 0
        self._handled = handled
        self._ruin: tuple[int, str] | None = None  # why it can no longer be published

    async def write(self, data: Any) -> int:
        if self.closed:
            self._check_open()
        if type(data) is not self._kind:
            data = self._checked(data)
        size = len(data)
        if size >= self._limit:
            return int(await self._call("write", data))
        self._gathered.append(data)
        self._size += size
        if self._size >= self._limit:
            await self._run(lambda: None)
        return size

    async def close(self) -> None:
        """Publishes the file. In a `finally` block that a cancellation has led to, aborts it."""
        error = sys.exception()
        if isinstance(error, asyncio.CancelledError) and error is not self._handled:
            await self.abort()
        elif self.closed:
            self._check_whole()
        else:
            self.closed = True
            try:
                await self._run(self._stream.close)
            except Exception:
                await Job(self._lane, self._end()).linger()
                raise
            _unfinished.pop(self._stream, None)

    def __del__(self) -> None:
        if not getattr(self, "closed", True):
            self._abandon()
            warnings.warn(f"{self!r} was never closed, so it is aborted", RuntimeWarning, 2)

    def _check_whole(self) -> None:
        if self._ruin:
            code, reason = self._ruin
            raise os_error(code, self.name, f"Not finished, as {reason}; write it again")

    def _checked(self, data: Any) -> Any:
        if self.encoding:
            if not isinstance(data, str):
                raise TypeError(f"write() argument must be str, not {type(data).__name__}")
            return data
        view = memoryview(data)
        if view.nbytes >= BUFFER_SIZE:  # the caller waits until it is written
            return view.cast("B")
        return view.tobytes()

    def _end(self) -> Callable[[], object]:
        self.closed = True
        return partial(_abort, self._stream)

    async def _call(self, method: str, *arguments: object) -> Any:
        self._check_open()
        return await self._run(partial(getattr(self._stream, method), *arguments))

    async def _run(self, work: Callable[[], T]) -> T:
        stream, pieces = self._stream, self._gathered[:]
        self._gathered.clear()
        self._size = 0

        def in_order() -> T:
            self._check_whole()
            try:
                _write(stream, pieces)
            except Exception as error:  # their callers were told that all was well
                self._ruin = errno.EIO, f"an earlier write failed ({error})"
                raise
            return work()

        job = Job(self._lane, in_order)
        try:
            await job.ended.wait()
        except asyncio.CancelledError:
            self._ruin = errno.ECANCELED, "the write was cancelled"
            job.task.cancel()
            await Job(self._lane, self._end()).linger()
            raise
        return job.result()


def _write(stream: Any, pieces: list[Any]) -> None:
    if pieces:
        stream.write(pieces[0][:0].join(pieces))


def _abort(stream: Any) -> None:
    pieces = _unfinished.pop(stream, None)
    if pieces is not None:
        try:
            with suppress(OSError, ValueError):  # a file that is written in place keeps them
                _write(stream, pieces)
        finally:
            stream.abort()


def _abort_all() -> None:
    for stream in list(_unfinished):
        print(f"tffs: {stream.name} was never closed, so it is aborted", file=sys.stderr)
        _abort(stream)


exit_hooks.insert(0, _abort_all)  # before the hook that publishes
os.register_at_fork(after_in_child=_unfinished.clear)
