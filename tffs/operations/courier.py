"""Keeps a window of small files on their way, with no thread for each.

A hundred threads that each make a dozen system calls mostly wait for the interpreter. So one
thread sends the requests, and deals with the replies in the order that they come. Only a file
that has failed or is overdue needs a thread of its own.
"""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from tffs.operations.parcels import LARGEST, Parcel
from tffs.plugin import Host, OnReply, Stat, check_cancelled
from tffs.runtime.budget import FLYING_SHARE
from tffs.runtime.process import patience
from tffs.runtime.tasks import POLL_S

OVERDUE_S = 1.0  # after that a thread waits for the reply, and notices if none will come
# A step that takes longer waits for a disk or for a further request, which threads would overlap.
SLOW_STEP_S, SLOW_RATE = 0.0005, 500e6
CREDIT_S = 0.2  # how far the steps may fall behind that pace
HICCUP_S = 0.05  # the most that one file counts for
REST = 4000  # files that are then left to threads; the cause, such as a long listing, may pass

File = tuple[str, Stat]
Send = Callable[[File, OnReply], Parcel | None]


class Courier:
    """Serves one call of `run`, during which any thread may `finish` a file."""

    def __init__(self, host: Host) -> None:
        self._host, self._credit_s, self._load, self._rested = host, CREDIT_S, 0, 0
        self._parcels: dict[str, tuple[Parcel, int]] = {}
        self._unanswered: set[str] = set()
        self._awaited: OrderedDict[str, tuple[File, float]] = OrderedDict()  # until when
        self._replies: SimpleQueue[tuple[str, bool]] = SimpleQueue()

    def run(
        self,
        files: Iterable[File],
        send: Send | None,
        bring: Callable[[File], None],
        share: Callable[[File], float] | None,
    ) -> None:
        """Offers the small files to `send`, and calls `bring` on each file, here or on a thread."""

        def for_threads() -> Iterator[File]:
            for file in files:
                if send and self._add(file, send):
                    yield from self._collect(bring, everything=False)
                else:
                    yield file
            yield from self._collect(bring, everything=True)

        try:
            self._host.executor.run_all(bring, for_threads(), share)
        finally:
            self._recall()

    def finish(self, name: str) -> Stat | None:
        """The version that was copied. None if the file has yet to take the usual route."""
        if not (held := self._parcels.pop(name, None)):
            return None
        try:
            return held[0].finish()
        finally:
            self._host.budget.give_back(held[1])

    def _add(self, file: File, send: Send) -> bool:
        """False leaves the file to the usual route, which also reports any error."""
        name, size, budget = file[0], file[1].size, self._host.budget
        if size > LARGEST or self._is_resting() or not budget.try_take(size, urgent=False):
            return False
        began, parcel = time.monotonic(), None
        self._unanswered.add(name)
        try:
            with suppress(OSError):
                parcel = send(file, partial(self._note_reply, name))
        finally:
            if parcel:
                self._parcels[name], self._awaited[name] = (parcel, size), (file, began + OVERDUE_S)
                self._load += size
                self._note_step(began, size)
            else:
                budget.give_back(size)
                self._unanswered.discard(name)
        return parcel is not None

    def _is_resting(self) -> bool:
        if self._credit_s <= 0:
            self._rested += 1
            if self._rested > REST:
                self._credit_s, self._rested = CREDIT_S, 0
        return self._credit_s <= 0

    def _collect(self, bring: Callable[[File], None], everything: bool) -> Iterator[File]:
        """Brings the files that are ready, until there is room for another or none is left."""
        awaited, replies = self._awaited, self._replies
        width = 0 if everything else self._host.executor.width
        room = self._host.budget.limit * FLYING_SHARE
        while awaited and (len(awaited) >= width or self._load >= room or not replies.empty()):
            name, (_, deadline) = next(iter(awaited.items()))
            has_succeeded = False
            if time.monotonic() < deadline or not replies.empty():
                try:
                    name, has_succeeded = replies.get(timeout=POLL_S)
                except Empty:
                    check_cancelled()
                    continue
            else:
                self._credit_s -= HICCUP_S  # on a slow link, more requests would only crowd it
            if name not in awaited:  # it was overdue, and has its thread
                continue
            file, _ = awaited.pop(name)
            self._load -= file[1].size
            if has_succeeded and self._credit_s > 0:
                began = time.monotonic()
                bring(file)
                self._note_step(began, file[1].size)
            else:
                yield file

    def _recall(self) -> None:
        """Gives the requests that are on their way time to end, so that none lands later."""
        deadline = time.monotonic() + patience() / 5  # threads may have used up the rest
        try:
            with suppress(Empty):
                while not self._unanswered.isdisjoint(list(self._parcels)):
                    self._replies.get(timeout=max(deadline - time.monotonic(), 0))
        finally:
            while self._parcels:
                parcel, size = self._parcels.popitem()[1]
                self._host.budget.give_back(size)
                parcel.cancel()

    def _note_reply(self, name: str, has_succeeded: bool) -> None:
        self._unanswered.discard(name)
        self._replies.put((name, has_succeeded))

    def _note_step(self, began: float, size: int) -> None:
        spent_s = min(time.monotonic() - began, HICCUP_S)
        self._credit_s = min(self._credit_s + SLOW_STEP_S + size / SLOW_RATE - spent_s, CREDIT_S)
