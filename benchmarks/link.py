"""A loopback relay that gives a local server the delay and the per-connection rate of S3."""

import fcntl
import multiprocessing
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

RATE = 90e6  # bytes a second, for each connection and direction
BURST_S = 0.002  # of unused rate that a connection may save up
PIPE = 1 << 20
REPLIES, DOWN, UP = range(3)


class Traffic(NamedTuple):
    replies: int
    down: int
    up: int

    def since(self, earlier: "Traffic") -> "Traffic":
        return Traffic(*(now - then for now, then in zip(self, earlier, strict=True)))


class Connection:
    """Two threads that move bytes inside the kernel, so the relay takes little of the CPU."""

    def __init__(self, client: socket.socket, port: int, delay_s: float, counts: Any) -> None:
        self._ends = client, socket.create_connection(("127.0.0.1", port))
        self._delay_s, self._counts = delay_s, counts
        self._reply_is_due = False
        for end, direction in zip(self._ends, (UP, DOWN), strict=True):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._carry, args=(direction,), daemon=True).start()

    def _carry(self, direction: int) -> None:
        source, target = self._ends if direction == UP else self._ends[::-1]
        outlet, inlet = os.pipe()
        clock = 0.0  # when the bytes so far will have been paid for
        with suppress(OSError):
            fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, PIPE)
            while first := source.recv(12, socket.MSG_PEEK):
                self._delay(direction, first)
                count = os.splice(source.fileno(), inlet, PIPE)
                self._counts[direction] += count
                clock = max(clock, time.monotonic() - BURST_S) + count / RATE
                if (owed := clock - time.monotonic()) > BURST_S / 2:
                    time.sleep(owed)
                while count:
                    count -= os.splice(outlet, target.fileno(), count)
        os.close(outlet)
        os.close(inlet)
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _delay(self, direction: int, first: bytes) -> None:
        if direction == UP:
            self._reply_is_due = True
        elif self._reply_is_due and first != b"HTTP/1.1 100":
            self._reply_is_due = False
            self._counts[REPLIES] += 1
            time.sleep(self._delay_s)


def _serve(door: socket.socket, port: int, delay_s: float, counts: Any) -> None:
    while True:
        Connection(door.accept()[0], port, delay_s, counts)


class Link(NamedTuple):
    endpoint: str
    counts: Any

    def traffic(self) -> Traffic:
        return Traffic(*self.counts)


@contextmanager
def slow_link(endpoint: str, delay_s: float) -> Iterator[Link]:
    """Relays to `endpoint` from another process, holding each reply for `delay_s`."""
    base, _, port = endpoint.rpartition(":")
    context = multiprocessing.get_context("spawn")
    counts = context.RawArray("q", 3)
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as door:
        relay = context.Process(target=_serve, args=(door, int(port), delay_s, counts), daemon=True)
        relay.start()
        try:
            yield Link(f"{base}:{door.getsockname()[1]}", counts)
        finally:
            relay.kill()
