"""Keeps a window of small files on their way, with no thread for each.

A hundred threads that each make a dozen system calls mostly wait for the interpreter. So one
thread sends the requests, and deals with the replies in the order that they come. Only a file
that has failed or is overdue needs a thread of its own.
"""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from tffs.operations.parcels import Parcel
from tffs.plugin import Host, OnReply, Stat, check_cancelled
from tffs.runtime.process import patience
from tffs.runtime.tasks import POLL_S

OVERDUE_S = 1.0  # after that a thread waits for the reply, and notices if none will come
# A step that takes longer waits for a disk or for a further request, which threads would overlap.
SLOW_STEP_S = 0.0005
CREDIT_S = 0.2  # how far the steps may fall behind that pace


class Courier:
    """One thread adds files and draws the names that need a thread. Any thread may `finish`."""

    def __init__(self, host: Host) -> None:
        self._host, self._credit_s = host, CREDIT_S
        self._parcels: dict[str, tuple[Parcel, int]] = {}
        self._unanswered: set[str] = set()
        self._awaited: OrderedDict[str, float] = OrderedDict()  # until when
        self._replies: SimpleQueue[tuple[str, bool]] = SimpleQueue()

    def add(self, name: str, size: int, send: Callable[[OnReply], Parcel | None]) -> bool:
        """False leaves the file to the usual route, which also reports any error."""
        budget, began, parcel = self._host.budget, time.monotonic(), None
        if self._credit_s <= 0 or not budget.try_take(size, urgent=False):
            return False
        self._unanswered.add(name)
        try:
            with suppress(OSError):
                parcel = send(partial(self._note_reply, name))
        finally:
            if parcel:
                self._parcels[name], self._awaited[name] = (parcel, size), began + OVERDUE_S
            else:
                budget.give_back(size)
                self._unanswered.discard(name)
        self._note_step(began)
        return parcel is not None

    def collect(self, deliver: Callable[[str], None], everything: bool) -> Iterator[str]:
        """Delivers the files that are ready, until there is room for another or none is left."""
        most = 0 if everything else self._host.executor.width - 1
        while self._awaited and (len(self._awaited) > most or not self._replies.empty()):
            name, deadline = next(iter(self._awaited.items()))
            has_succeeded = False
            if time.monotonic() < deadline or not self._replies.empty():
                try:
                    name, has_succeeded = self._replies.get(timeout=POLL_S)
                except Empty:
                    check_cancelled()
                    continue
            if self._awaited.pop(name, None) is None:
                continue
            if has_succeeded and self._credit_s > 0:
                began = time.monotonic()
                deliver(name)
                self._note_step(began)
            else:
                yield name

    def finish(self, name: str) -> Stat | None:
        """The version that was copied. None if the file has yet to take the usual route."""
        if not (held := self._parcels.pop(name, None)):
            return None
        try:
            return held[0].finish()
        finally:
            self._host.budget.give_back(held[1])

    def close(self) -> None:
        """Gives the requests that are on their way time to end, so that none lands later."""
        deadline = time.monotonic() + patience() / 3  # threads may have used up the rest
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

    def _note_step(self, began: float) -> None:
        spent_s = min(time.monotonic() - began, CREDIT_S / 4)  # one hiccup decides nothing
        self._credit_s = min(self._credit_s + SLOW_STEP_S - spent_s, CREDIT_S)
