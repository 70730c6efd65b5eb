"""Reads many files in order.

They are opened ahead, which is all that a small one needs. The rest of a larger one is prefetched.
"""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain

from tffs.cache.reader import BlockReader
from tffs.mounts.location import Location
from tffs.operations import whole
from tffs.operations.opener import LEAST_HEAD, Opener
from tffs.plugin import Host
from tffs.runtime.budget import FLYING_SHARE
from tffs.runtime.turns import failing_last

Opened = tuple[Location, BlockReader | None]


def read_many(host: Host, places: Iterable[Location]) -> Generator[bytes, None, None]:
    waiting: deque[tuple[Opened, int, bool]] = deque()
    load, room = 0, host.budget.limit * FLYING_SHARE

    def read_next() -> bytes:
        nonlocal load
        (at, reader), size, _ = waiting.popleft()
        load -= size
        return whole.read_opened(at, reader) if reader else whole.read_stored(at)

    try:
        with closing(_opened(host, places)) as opened, failing_last(opened) as in_turn:
            for at, reader in in_turn:
                size = max(reader.stat.size, LEAST_HEAD) if reader else 0
                waiting.append(((at, reader), size, reader is not None and reader.prefetch_all()))
                load += size
                while waiting and (load > room or not waiting[0][2]):
                    yield read_next()
            while waiting:
                yield read_next()
    finally:
        for (_, reader), _, _ in waiting:
            if reader:
                reader.close()


def _opened(host: Host, places: Iterable[Location]) -> Generator[Opened, None, None]:
    """A file that is quicker to read in its turn comes without a reader."""

    def begun() -> Iterator[tuple[Location, bool]]:
        for at in places:
            if is_ahead := at.table.abilities.remote and not at.mount.front.trusted_stat(at.path):
                opener.add(at)
            yield at, is_ahead

    with closing(Opener(host)) as opener, failing_last(begun()) as in_turn:
        for at, is_ahead in in_turn:
            yield from opener.due() if is_ahead else chain(opener.rest(), [(at, None)])
        yield from opener.rest()
