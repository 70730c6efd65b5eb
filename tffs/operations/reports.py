"""What a long call tells its caller, while it runs and when it ends."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple


class Progress(NamedTuple):
    """The totals grow while the source is being listed."""

    files_done: int
    files_total: int
    bytes_done: int
    bytes_total: int


OnProgress = Callable[[Progress], object] | None


class Meter:
    """Adds up the work of many threads, and calls the user's function one call at a time."""

    def __init__(self, on_progress: OnProgress) -> None:
        self._on_progress = on_progress
        self._lock = threading.Lock()
        self._now = Progress(0, 0, 0, 0)

    def add(
        self, files_done: int = 0, files_total: int = 0, bytes_done: int = 0, bytes_total: int = 0
    ) -> None:
        if self._on_progress:
            with self._lock:
                now = self._now
                self._now = Progress(
                    now.files_done + files_done,
                    now.files_total + files_total,
                    now.bytes_done + bytes_done,
                    now.bytes_total + bytes_total,
                )
                self._on_progress(self._now)


@dataclass
class Report:
    """What a call on many files did, or in a dry run would do. Names are relative and sorted.

    If the call fails, its error has the report so far as `error.report`.
    """

    copied: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Links to directories, broken links, pipes and devices."""
    not_done: list[str] = field(default_factory=list)
    """After a failure: files that had been listed, and that may not have been dealt with."""
    unchanged: int = 0
    bytes_copied: int = 0

    @contextmanager
    def finishing(self, rerun: bool = True) -> Iterator[None]:
        """Sorts the names, and makes an error say how far the call got."""
        try:
            yield
        except OSError as error:
            if "report" not in vars(error) and (self.copied or self.deleted or self.not_done):
                advice = "; run it again to finish" if rerun else ""
                error.strerror = f"{error.strerror} ({self._summary()}{advice})"
            vars(error)["report"] = self
            raise
        finally:
            for names in (self.copied, self.deleted, self.skipped, self.not_done):
                names.sort()

    def _summary(self) -> str:
        groups = {"copied": self.copied, "deleted": self.deleted, "not done": self.not_done}
        return ", ".join(_sample(names, what) for what, names in groups.items() if names)


def _sample(names: list[str], what: str) -> str:
    first = sorted(names)[:3]
    return f"{len(names)} {what}: {' '.join(map(repr, first))}{' …' * (len(names) > len(first))}"
