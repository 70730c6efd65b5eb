"""One thread that drives many libcurl transfers.

A single multi handle shares connections, DNS answers and the parsed CA bundle. And libcurl's
callbacks, one for every 16 KiB, then never fight each other for the interpreter.
"""

import os
import selectors
import threading
import time
from collections import deque
from typing import Any

import pycurl

from tffs.plugin import start_thread
from tffs_http.transfer import Transfer

IDLE_S = 20.0  # about when S3 closes an idle connection anyway
MAX_IDLE_CONNECTIONS = 256

_EVENTS = {
    pycurl.POLL_IN: selectors.EVENT_READ,
    pycurl.POLL_OUT: selectors.EVENT_WRITE,
    pycurl.POLL_INOUT: selectors.EVENT_READ | selectors.EVENT_WRITE,
}
_running: set["Loop"] = set()
_paused: dict[int, list["Loop"]] = {}  # by the thread that is forking


class Loop:
    """Runs until it is stopped or idle. After that it takes no work, and another is needed."""

    def __init__(self) -> None:
        self.busy = threading.RLock()  # held while inside libcurl
        self._door = threading.RLock()
        self._inbox: deque[tuple[Transfer, tuple[int, str] | None]] = deque()
        self._active: dict[Any, Transfer] = {}
        self._timer: float | None = None
        self._open, self._awake = True, False
        self._selector = selectors.DefaultSelector()
        self._watched: set[int] = set()
        self._bell, self._bell_pull = os.pipe()
        self._selector.register(self._bell, selectors.EVENT_READ)
        self._multi: Any = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, MAX_IDLE_CONNECTIONS)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._set_timer)
        _running.add(self)
        self.thread = start_thread("http", self._run)
        if self.thread is None:
            self._shut()

    def post(self, transfer: Transfer, failure: tuple[int, str] | None = None) -> bool:
        """Starts a transfer, or ends one with a failure. False if the loop has ended."""
        with self._door:
            if not self._open:
                return False
            self._inbox.append((transfer, failure))
            self._ring()
            return True

    def stop(self) -> None:
        with self._door:
            if self._open:
                self._open = False  # first, since the thread may wake at once
                self._ring()
        if self.thread and self.thread is not threading.current_thread():
            self.thread.join()

    def _ring(self) -> None:
        if not self._awake:
            os.write(self._bell_pull, b"!")

    def _run(self) -> None:
        try:
            while self._open:
                # The bell is a system call, and is rung only for a thread that may be asleep.
                self._awake = False
                timer = 0.0 if self._inbox or not self._open else self._timer
                wait = IDLE_S if timer is None else max(timer - time.monotonic(), 0)
                events = self._selector.select(wait)
                self._awake = True
                with self.busy:
                    self._step(events)
                if not events and timer is None and not self._active:
                    with self._door:
                        self._open &= bool(self._inbox)
        finally:
            self._shut()

    def _step(self, events: list[tuple[selectors.SelectorKey, int]]) -> None:
        multi = self._multi
        for key, _ in events:
            if key.fd == self._bell:
                os.read(self._bell, 4096)
            else:
                multi.socket_action(key.fd, 0)
        while self._inbox:
            transfer, failure = self._inbox.popleft()
            if failure:
                self._end(transfer.curl, failure)
            else:
                self._active[transfer.curl] = transfer
                multi.add_handle(transfer.curl)
        if self._timer is not None and self._timer <= time.monotonic():
            self._timer = None
            multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        _, succeeded, failed = multi.info_read()
        for curl in succeeded:
            self._end(curl, None)
        for curl, code, text in failed:
            self._end(curl, (code, text))

    def _end(self, curl: Any, failure: tuple[int, str] | None) -> None:
        if transfer := self._active.pop(curl, None):
            self._multi.remove_handle(curl)
            transfer.finish(failure)

    def _watch(self, what: int, descriptor: int, *_: object) -> None:
        if descriptor in self._watched:
            self._watched.remove(descriptor)
            self._selector.unregister(descriptor)
        if what in _EVENTS:
            self._watched.add(descriptor)
            self._selector.register(descriptor, _EVENTS[what])

    def _set_timer(self, milliseconds: int) -> None:
        self._timer = None if milliseconds < 0 else time.monotonic() + milliseconds / 1000

    def _shut(self) -> None:
        with self._door:
            self._open = False
        closed = (pycurl.E_ABORTED_BY_CALLBACK, "the client was closed")
        with self.busy:
            for curl in list(self._active):
                self._end(curl, closed)
            for transfer, failure in self._inbox:
                if not failure:
                    transfer.finish(closed)
            self._multi.close()
            self._selector.close()
            os.close(self._bell)
            os.close(self._bell_pull)
            _running.discard(self)


def _pause_all() -> None:
    # A child must not inherit a lock that OpenSSL holds on a thread that the child lacks.
    loops = sorted(_running, key=id)
    _paused[threading.get_ident()] = [loop for loop in loops if loop.busy.acquire(timeout=1)]


def _resume_all() -> None:
    for loop in _paused.pop(threading.get_ident(), ()):
        loop.busy.release()


def _leave_to_parent() -> None:
    if _running:
        import ctypes

        # Never freed, even at exit: that would say goodbye on the parent's TLS connections.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(list(_running)))
    _running.clear()
    _paused.clear()


os.register_at_fork(before=_pause_all, after_in_parent=_resume_all, after_in_child=_leave_to_parent)
