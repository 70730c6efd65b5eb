"""Sends one request and waits for its reply. It retries nothing and decodes nothing."""

import math
import sys
import threading
from functools import partial
from typing import NamedTuple

import pycurl

from tffs.plugin import Host, check_cancelled, on_cancel, watch_forks
from tffs_http.loop import Loop
from tffs_http.messages import Request, Response
from tffs_http.transfer import Transfer

CHECK_EVERY_S = 0.1
_CANCELLED = (pycurl.E_ABORTED_BY_CALLBACK, "cancelled")


class Flight(NamedTuple):
    transfer: Transfer
    loop: Loop | None


class Transport:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._known_to_work = False
        self.after_fork()
        watch_forks(self)

    def after_fork(self) -> None:
        self._lock = threading.RLock()
        self._loop: Loop | None = None

    def send(self, request: Request, path: str) -> Response:
        """Raises `ConnectionError` or `TimeoutError`, naming `path`, if no whole reply comes."""
        return self.finish(self.start(request), path)

    def start(self, request: Request) -> Flight:
        """The first half of `send`, which does not wait."""
        check_cancelled()
        transfer = Transfer(request)
        self._host.count_request()
        return Flight(transfer, self._post(transfer))

    def abandon(self, flight: Flight) -> None:
        if flight.loop:
            flight.loop.post(flight.transfer, _CANCELLED)

    def finish(self, flight: Flight, path: str, interruptible: bool = True) -> Response:
        """The second half. Unless `interruptible`, it goes on even if its task is cancelled."""
        transfer, loop = flight
        try:
            if loop:
                _wait(loop, transfer, interruptible)
            else:
                _perform_here(transfer)
        finally:
            self._host.bytes_read += transfer.received
            self._host.bytes_written += transfer.sent
        if transfer.failure is _CANCELLED:
            check_cancelled()
        response = transfer.outcome(path, self._known_to_work)
        self._known_to_work = True
        return response

    def close(self) -> None:
        if loop := self._loop:
            loop.stop()

    def _post(self, transfer: Transfer) -> Loop | None:
        if sys.is_finalizing():  # other threads no longer run
            return None
        with self._lock:
            if not (self._loop and self._loop.post(transfer)):
                self._loop = Loop()
                if not self._loop.post(transfer):
                    return None
            return self._loop


def _wait(loop: Loop, transfer: Transfer, interruptible: bool) -> None:
    limit = transfer.request.link.read_timeout
    seen, quiet_s = 0, 0.0
    try:
        if interruptible:
            on_cancel(partial(loop.post, transfer, _CANCELLED))
        while not transfer.pending.acquire(timeout=CHECK_EVERY_S):
            if interruptible:
                check_cancelled()
            # Counted in waits, so that a suspended process does not take itself for a stall.
            quiet_s = quiet_s + CHECK_EVERY_S if transfer.activity == seen else 0.0
            seen = transfer.activity
            if transfer.connected and quiet_s >= limit:
                loop.post(transfer, (pycurl.E_OPERATION_TIMEDOUT, f"nothing for {limit:g} s"))
    except BaseException:
        loop.post(transfer, _CANCELLED)
        transfer.pending.acquire(timeout=CHECK_EVERY_S)
        raise
    finally:
        on_cancel(None)


def _perform_here(transfer: Transfer) -> None:
    """For the end of the program, when no thread can be started."""
    transfer.curl.setopt(pycurl.LOW_SPEED_LIMIT, 1)
    transfer.curl.setopt(pycurl.LOW_SPEED_TIME, math.ceil(transfer.request.link.read_timeout))
    try:
        transfer.curl.perform()
    except pycurl.error as error:
        transfer.finish((error.args[0], error.args[1]))
    else:
        transfer.finish(None)
