"""Keeps a window of small files on their way to a store, with no thread for each."""

import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import NamedTuple

from tffs.cache.front import note_write
from tffs.errors import IntegrityError, UnsupportedError
from tffs.mounts.location import Location
from tffs.operations import files
from tffs.operations.copying import read_through
from tffs.operations.opener import FLYING_SHARE
from tffs.operations.pace import Pace
from tffs.plugin import Host, SentWrite, Stat, check_cancelled
from tffs.runtime.process import patience
from tffs.runtime.tasks import POLL_S

SLOW_READ_S = 0.0005  # for each file: it is not in the page cache, and threads would overlap that
OVERDUE_S = 1.0  # after that a thread waits for the reply, and notices if none will come


class _Sent(NamedTuple):
    at: Location
    stat: Stat
    write: SentWrite


class Sender:
    """One thread adds files and draws their names. Then any thread may `finish` each.

    A name comes with whether its write has succeeded, and so can be finished without a wait.
    """

    def __init__(self, host: Host, largest: int) -> None:
        self._largest = largest
        room = int(host.budget.limit * FLYING_SHARE / 2)  # overdue files may hold as much again
        self._width = min(host.executor.width, room // largest)
        self._pace = Pace(SLOW_READ_S)
        self._unfinished: dict[str, _Sent] = {}
        self._unanswered: set[str] = set()
        self._awaited: OrderedDict[str, float] = OrderedDict()  # until when
        self._replies: SimpleQueue[tuple[str, bool]] = SimpleQueue()

    def add(self, name: str, src: Location, dst: Location, overwrite: bool) -> bool:
        """False leaves the file to the usual route, which also reports any error."""
        if not (self._width and self._pace.is_kept):
            return False
        opened: list[Stat] = []
        data = b""
        with suppress(OSError):
            with self._pace, closing(read_through(src, opened.append)) as pieces:
                for piece in pieces:
                    if len(data := data + piece) > self._largest:
                        return False
            self._unanswered.add(name)
            on_reply = partial(self._note_reply, name)
            if write := dst.table.send_write(dst.path, data, not overwrite, on_reply):
                self._unfinished[name] = _Sent(dst, opened[0], write)
                self._awaited[name] = time.monotonic() + OVERDUE_S
                return True
        return False

    def due(self) -> Iterator[tuple[str, bool]]:
        """Those with a reply, and those that must go before another is added."""
        return self._until(self._width - 1)

    def rest(self) -> Iterator[tuple[str, bool]]:
        return self._until(0)

    def finish(self, name: str) -> Stat | None:
        """The version that was copied. None if the file has yet to take the usual route."""
        if sent := self._unfinished.pop(name, None):
            with suppress(IntegrityError, UnsupportedError), files.changing(sent.at):
                sent.write.result()
                return sent.stat
        return None

    def close(self) -> None:
        """Lets the requests that are on their way end, so that none lands after the call."""
        deadline = time.monotonic() + patience() / 3  # threads may have used up the rest
        try:
            with suppress(Empty):
                while not self._unanswered.isdisjoint(list(self._unfinished)):
                    self._replies.get(timeout=max(deadline - time.monotonic(), 0))
        finally:
            for at, _, write in list(self._unfinished.values()):
                write.cancel()
                note_write(at.path)

    def _note_reply(self, name: str, has_succeeded: bool) -> None:
        self._unanswered.discard(name)
        self._replies.put((name, has_succeeded))

    def _until(self, most: int) -> Iterator[tuple[str, bool]]:
        while self._awaited and (len(self._awaited) > most or not self._replies.empty()):
            name, deadline = next(iter(self._awaited.items()))
            has_succeeded = False
            if time.monotonic() < deadline or not self._replies.empty():
                try:
                    name, has_succeeded = self._replies.get(timeout=POLL_S)
                except Empty:
                    check_cancelled()
                    continue
            if self._awaited.pop(name, None):
                yield name, has_succeeded
