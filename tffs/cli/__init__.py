"""The `tffs` command. Its modules load the library only once a command needs it."""

import gc
import os
import signal
import sys
from contextlib import suppress

# A run is short and makes few cycles, so the usual pace of collection only slows its imports.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


class Signalled(KeyboardInterrupt):
    """Unwinds as Ctrl-C does, so that writes are aborted. Its argument is the signal."""


def _interrupt(number: int, _frame: object) -> None:
    raise Signalled(number)


def _schedule_as_batch() -> None:
    """A thread that wakes then does not preempt the one that holds the interpreter."""
    if sys.platform == "linux":
        with suppress(OSError):
            if os.sched_getscheduler(0) == os.SCHED_OTHER:  # the user's own choice stands
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def main() -> int:
    """Runs the command as the whole job of this process, and returns its exit status."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    _schedule_as_batch()
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:  # `nohup` must keep working
            signal.signal(number, _interrupt)
    try:
        from tffs.cli.app import run

        return run()
    except Signalled as stop:
        return 128 + int(stop.args[0])
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        gc.freeze()  # spares the exit a search of every loaded module for cycles
