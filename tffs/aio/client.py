"""The calls of a `tffs.Client`, run on that client's own threads."""

import asyncio
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
)
from contextlib import suppress
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from tffs import functions
from tffs.aio.iterating import BATCH_BYTES, for_thread, iterate
from tffs.aio.jobs import Lane, Pool, run
from tffs.aio.opening import Opening, open_file
from tffs.aio.transactions import Transaction
from tffs.client import Client as Blocking
from tffs.mounts.urls import Url
from tffs.operations.batches import Range
from tffs.operations.listing import DirEntry, Level
from tffs.runtime.host import Metrics

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    Pair = tuple[Url, ReadableBuffer]

P = ParamSpec("P")
R = TypeVar("R")


def _coroutine(like: Callable[P, R]) -> Callable[Concatenate["Client", P], Coroutine[Any, Any, R]]:
    """A method with the name and the signature of a blocking one."""
    name = like.__name__

    @wraps(getattr(Blocking, name))
    async def method(self: "Client", /, *arguments: P.args, **named: P.kwargs) -> R:
        call: Callable[P, R] = getattr(self.blocking, name)
        return await run(self._pool, partial(call, *arguments, **named))

    return method


class Client:
    """`Client(**options)` makes a client. `Client(client)` shares a `tffs.Client` and its cache."""

    def __init__(self, client: Blocking | None = None, **options: Any) -> None:
        if not isinstance(client, Blocking | None) or (client and options):
            raise TypeError("aio.Client takes either a tffs.Client or options")
        self.blocking = client or Blocking(**options)
        self._owned = client is None
        self._pool = Pool(self.blocking._resolver.host.executor)

    def open(
        self,
        url: Url,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        **options: Any,
    ) -> Opening:
        """Like `tffs.open`, for `async with` or `await`. Cancelling a write aborts it."""
        arguments = (url, mode, buffering, encoding, errors, newline)
        stream = partial(self.blocking.open, *arguments, **options)
        return Opening(open_file(Lane(self._pool), stream, buffering, newline))

    read_bytes = _coroutine(functions.read_bytes)
    read_text = _coroutine(functions.read_text)
    write_bytes = _coroutine(functions.write_bytes)
    write_text = _coroutine(functions.write_text)
    mmap = _coroutine(functions.mmap)
    stat = _coroutine(functions.stat)
    exists = _coroutine(functions.exists)
    isfile = _coroutine(functions.isfile)
    isdir = _coroutine(functions.isdir)
    listdir = _coroutine(functions.listdir)
    glob = _coroutine(functions.glob)
    mkdir = _coroutine(functions.mkdir)
    makedirs = _coroutine(functions.makedirs)
    remove = _coroutine(functions.remove)
    rmdir = _coroutine(functions.rmdir)
    rmtree = _coroutine(functions.rmtree)
    copy = _coroutine(functions.copy)
    rename = _coroutine(functions.rename)
    copytree = _coroutine(functions.copytree)
    sync = _coroutine(functions.sync)
    presign = _coroutine(functions.presign)
    list_uploads = _coroutine(functions.list_uploads)
    abort_upload = _coroutine(functions.abort_upload)
    flush_caches = _coroutine(functions.flush_caches)

    def read_many(
        self, urls: Iterable[Url] | AsyncIterable[Url], **options: Any
    ) -> AsyncGenerator[bytes, None]:
        """The bytes of each file, in the order asked, fetched in parallel."""
        call = partial(self.blocking.read_many, for_thread(urls), **options)
        return iterate(self._pool, call)

    async def write_many(
        self,
        pairs: "Iterable[Pair] | AsyncIterable[Pair] | Mapping[Any, ReadableBuffer]",
        **options: Any,
    ) -> None:
        """Writes `(url, bytes)` pairs in parallel, each file whole. The first failure stops it."""
        await run(self._pool, partial(self.blocking.write_many, for_thread(pairs), **options))

    def read_ranges(
        self, url: Url, ranges: Iterable[Range] | AsyncIterable[Range], **options: Any
    ) -> AsyncGenerator[bytes, None]:
        """The slices `[start:stop]` of one version of a file, in the order asked."""
        call = partial(self.blocking.read_ranges, url, for_thread(ranges), **options)
        return iterate(self._pool, call)

    def scandir(self, url: Url = ".", **options: Any) -> AsyncGenerator[DirEntry, None]:
        """The entries of a directory, sorted, each with its URL and stat."""
        return iterate(self._pool, lambda: _with_stats(self.blocking.scandir(url, **options)))

    def scantree(self, url: Url, **options: Any) -> AsyncGenerator[DirEntry, None]:
        """The entries below a directory, in any order, named relative to it."""
        return iterate(self._pool, lambda: _with_stats(self.blocking.scantree(url, **options)))

    def find(self, url: Url, **options: Any) -> AsyncGenerator[str, None]:
        """The URL of every file below, in any order."""
        return iterate(self._pool, partial(self.blocking.find, url, **options))

    def walk(
        self,
        url: Url,
        topdown: bool = True,
        onerror: Callable[[OSError], object] | None = None,
        followlinks: bool = False,
        **options: Any,
    ) -> AsyncGenerator[Level, None]:
        """Like `tffs.walk`. From the top down it never runs ahead, so that it can be pruned."""
        call = partial(self.blocking.walk, url, topdown, onerror, followlinks, **options)
        return iterate(self._pool, call, 0 if topdown else BATCH_BYTES)

    def transaction(self) -> Transaction:
        """Holds back what is done through it until its `async with` block ends well."""
        return Transaction(self.blocking.transaction(), Lane(self._pool))

    def configure(self, prefix: Url | None = None, **options: Any) -> None:
        """Sets options for everything, or for the URLs below a prefix. The longest one wins."""
        self.blocking.configure(prefix, **options)

    def metrics(self) -> Metrics:
        """Counts of requests, bytes, retries, hits and bytes held."""
        return self.blocking.metrics()

    async def close(self) -> None:
        """Closes the client, unless it was given one to share."""
        if self._owned:
            await asyncio.to_thread(self.blocking.close)  # which joins the client's own threads

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.blocking,)


def _with_stats(entries: Iterable[DirEntry]) -> Iterator[DirEntry]:
    """A local entry asks the disk for its stat at first use, which must not be on the loop."""
    for entry in entries:
        with suppress(OSError):
            entry.stat()
        yield entry
