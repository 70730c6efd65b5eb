"""Many files, or many ranges, at once. Input is drawn lazily, and memory stays bounded."""

import io
import operator
from _thread import LockType, allocate_lock
from collections import OrderedDict
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import TYPE_CHECKING

from tffs.cache.front import HEAD
from tffs.cache.readahead import GAP
from tffs.cache.reader import BlockReader
from tffs.errors import IntegrityError
from tffs.mounts.location import Location
from tffs.operations import whole
from tffs.plugin import Host, check_cancelled
from tffs.runtime.tasks import POLL_S
from tffs.streams.modes import Mode

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

Range = tuple[int | None, int | None]
Opened = tuple[Location, BlockReader | None]
WAITING_SHARE = 1 / 8  # of the memory limit: finished reads that wait for their turn


def read_many(host: Host, places: Iterable[Location]) -> Generator[bytes, None, None]:
    """Opens in one stage, which is all that a small file needs, and reads on in a second.

    Only then is a file's size known, so the second stage can keep to a number of bytes.
    """
    unread: set[BlockReader] = set()
    typical = float(HEAD // 4)

    def room() -> float:
        return host.budget.limit * WAITING_SHARE

    def begin(at: Location) -> Opened:
        if not at.table.abilities.remote:
            return at, None
        try:
            with at:
                reader = at.mount.front.open(at.path)
        except IntegrityError:
            return at, None
        unread.add(reader)
        return at, reader

    def share_of(opened: Opened) -> float:
        nonlocal typical
        size = opened[1].stat.size if opened[1] else 0
        typical += (min(size, HEAD) - typical) / 4
        return size / room() / 2 if size > HEAD else 0

    def finish(opened: Opened) -> bytes:
        at, reader = opened
        if reader is None:
            return whole.read_stored(at)
        unread.discard(reader)
        return whole.read_opened(at, reader)

    def head_share(at: Location) -> float:
        return (typical + 1) / room() if at.table.abilities.remote else 0

    try:
        with closing(host.executor.map(begin, places, ordered=True, share=head_share)) as opened:
            yield from host.executor.map(finish, opened, ordered=True, share=share_of)
    finally:
        for reader in list(unread):
            reader.close()


def write_many(host: Host, pairs: Iterable[tuple[Location, "ReadableBuffer"]], mode: Mode) -> None:
    """Writes in parallel. Writes to one name keep their order."""
    latest: OrderedDict[str, LockType] = OrderedDict()

    def in_turn() -> Iterator[tuple[Location, bytes, LockType | None, LockType]]:
        for at, data in pairs:
            if isinstance(data, str):
                raise TypeError(f"write_many takes bytes; encode the text for {at.shown}")
            before, mine = latest.pop(at.path, None), allocate_lock()
            mine.acquire()
            latest[at.path] = mine
            while not next(iter(latest.values())).locked():
                latest.popitem(last=False)
            # A copy, since the caller's generator may reuse its buffer.
            yield at, data if type(data) is bytes else bytes(memoryview(data)), before, mine

    def write(item: tuple[Location, bytes, LockType | None, LockType]) -> None:
        at, data, before, mine = item
        while before and not before.acquire(timeout=POLL_S):
            check_cancelled()
        whole.write(at, data, mode, None)
        mine.release()

    room = host.budget.limit * WAITING_SHARE * 2
    host.executor.run_all(write, in_turn(), lambda item: (len(item[1]) + 1) / room)


def read_ranges(at: Location, ranges: Iterable[Range]) -> Generator[bytes, None, None]:
    """Slices of one version of a file. Neighbours share a request."""
    wanted = map(_checked, ranges)
    with at:
        if at.mount.direct:
            raw, stat = at.table.new_readable_stream(at.path)
            with io.BufferedReader(raw) as file:
                for start, stop in (_resolved(piece, stat.size) for piece in wanted):
                    file.seek(start)
                    yield file.read(stop - start)
            return
        first = next(wanted, None)
        start, stop = _resolved(first or slice(0, 0), 1 << 62)
        if start >= 1 << 61:  # counted from an end that is not known yet
            start, stop = 0, 1
        with closing(at.mount.front.open(at.path, start, min(stop - start, HEAD))) as reader:
            spans = (
                _resolved(piece, reader.stat.size)
                for piece in chain([first] if first else [], wanted)
            )
            previous: list[tuple[int, int]] = []
            for batch in chain(_batched(spans, at.table.host), [[]]):
                reader.prefetch(batch)
                for start, stop in previous:
                    yield reader.read(start, stop, guess=False)
                previous = batch


def _checked(pair: Range) -> slice:
    start, stop = (None if end is None else operator.index(end) for end in pair)
    if start is not None and stop is not None and 0 <= stop < start:
        raise ValueError(
            f"The range {pair} ends before it starts; give (start, stop), not a length"
        )
    return slice(start, stop)


def _resolved(piece: slice, size: int) -> tuple[int, int]:
    start, stop, _ = piece.indices(size)
    return start, max(start, stop)


def _batched(spans: Iterable[tuple[int, int]], host: Host) -> Iterator[list[tuple[int, int]]]:
    batch, size = [], 0
    for start, stop in spans:
        batch.append((start, stop))
        size += stop - start + GAP
        if size >= host.budget.limit * WAITING_SHARE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
