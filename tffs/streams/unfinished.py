"""What becomes of the writers that nobody closes: when dropped, at exit, and in a forked child.

The collector finalizes a dead cycle in any order, and could close an inner layer before the
outer one has flushed. So the inner layers of each writer are kept alive here, and only the
outermost can ever be garbage.
"""

import gc
import io
import os
import sys
import threading
import weakref
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from tffs.runtime.process import exit_hooks
from tffs.streams.sink import Sink


class Writer(Protocol):
    def close(self) -> None: ...

    def abort(self) -> None: ...

    def tell(self) -> int: ...


class _Record(NamedTuple):
    outermost: "weakref.ref[Writer]"
    inner: object
    last_uncaught: object


_records: dict[Sink, _Record] = {}


def watch(sink: Sink, outermost: Writer, inner: object) -> None:
    _records[sink] = _Record(weakref.ref(outermost), inner, _last_uncaught())


def forget(sink: Sink) -> None:
    _records.pop(sink, None)


def end(sink: Sink, writer: Writer) -> None:
    """Closes a writer, unless a write has failed or the program is dying of an exception."""
    if record := _records.get(sink):
        uncaught = _last_uncaught()
        # An empty file must not replace the old one because its one write had the wrong type.
        failed = sink.failure or (sink.refused_a_write and sink.writer.atomic and not writer.tell())
        if failed or (uncaught is not None and uncaught is not record.last_uncaught):
            writer.abort()
        else:
            writer.close()


def _last_uncaught() -> object:
    # Python notes an uncaught exception here. At a prompt, that does not end the program.
    return None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)


def _end_all() -> None:
    daemons = sys._current_frames().keys() - {threading.get_ident()}
    # Newest first: a writer may be waiting to flush into an older one.
    for sink, record in list(_records.items())[::-1]:
        try:
            if sink.entered_on in daemons and sink.writer.atomic:
                sink.abort()  # its `with` block will never reach its end
            elif writer := record.outermost():
                _finish_wrappers(sink, writer)
                end(sink, writer)
        except Exception as error:
            print(f"tffs: a file left open was not written: {error}", file=sys.stderr)


def _finish_wrappers(sink: Sink, writer: Writer) -> None:
    """Closes a `GzipFile` or the like around a writer, which Python would finalize too late."""
    sink.held_open = True  # a wrapper may close what it wraps, and that is for `end` to decide
    try:
        for wrapper in _wrappers_of(writer):
            for outer in _wrappers_of(wrapper):
                if isinstance(outer, io.TextIOWrapper):
                    outer.flush()
            wrapper.close()
    except Exception:
        writer.abort()
        raise
    finally:
        sink.held_open = False


def _wrappers_of(stream: object) -> list[Any]:
    from zipfile import ZipFile

    holders = gc.get_referrers(stream)
    if attributes := [holder for holder in holders if type(holder) is dict]:
        holders += gc.get_referrers(*attributes)
    found = []
    for holder in holders:
        with suppress(AttributeError, ValueError):  # half made, or detached
            kind = type(holder)
            if issubclass(kind, ZipFile) or (issubclass(kind, io.IOBase) and holder.writable()):
                found += [] if getattr(holder, "closed", False) else [holder]
    return found


def _leave_to_parent() -> None:
    for sink in _records:
        if sink.writer.atomic:  # one in place can be shared, as a built-in file can
            sink.ended = sink.closed = True
    _records.clear()


exit_hooks.append(_end_all)
os.register_at_fork(after_in_child=_leave_to_parent)
