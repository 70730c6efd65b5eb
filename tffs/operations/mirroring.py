"""Makes one tree hold what another holds. `copytree`, `sync` and moves are built on it."""

import errno
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from tffs.errors import os_error
from tffs.mounts.location import Location
from tffs.operations import files
from tffs.operations.comparing import same_content
from tffs.operations.copying import transfer
from tffs.operations.destination import Destination
from tffs.operations.filters import Selector, everything
from tffs.operations.inventory import Inventory
from tffs.operations.reports import Meter, Report
from tffs.plugin import Stat, as_directory

LARGE_FILES_AT_ONCE = 4  # each of them moves in parallel parts of its own
LOCAL_FILES_AT_ONCE = 4  # more threads would only fight over the interpreter
QUICK_LOCAL_SIZE = 1 << 20  # a smaller file is copied sooner than it is handed to a thread

File = tuple[str, Stat]


def are_distinct(src: Location, dst: Location) -> bool:
    """False for one directory under two spellings. Raises if one lies inside the other."""
    (src_kind, src_name), (dst_kind, dst_name) = src.identity(), dst.identity()
    shorter, longer = sorted(map(as_directory, (src_name, dst_name)), key=len)
    if src_kind is not dst_kind or not longer.startswith(shorter):
        return True
    if shorter == longer:
        return False
    message = f"One of {src.shown!r} and this lies inside the other; choose a separate directory"
    raise dst.blame(os_error(errno.EINVAL, dst.path, message))


@dataclass
class Mirror:
    """One run. The destination is listed first, and the source while files are on their way."""

    src: Location
    dst: Location
    meter: Meter
    replace: bool = False
    """A file that differs is overwritten, and not an error."""
    compare: bool = True
    """A file that is the same is left alone."""
    delete: bool = False
    dry_run: bool = False
    moving: bool = False
    selects: Selector = everything
    report: Report = field(default_factory=Report)
    source: Inventory = field(default_factory=Inventory)
    """Afterwards, the versions that the destination holds."""

    def run(self) -> Report:
        with self.report.finishing():
            with self.src:
                if not self.src.table.stat(self.src.path).is_dir:
                    raise os_error(errno.ENOTDIR, self.src.path, "It is a file; use copy, or cp")
            if are_distinct(self.src, self.dst):
                self._fill(Destination(self.dst, self.selects, self.delete))
        return self.report

    def _fill(self, target: Destination) -> None:
        self._copy_files(target)
        folders = target.missing_folders(self.source)
        extra = target.extra_files(self.source) if self.delete else []
        if self.dry_run:
            self.report.deleted += extra
            return
        list(self.dst.table.each(partial(files.makedirs, exist_ok=True), folders))
        if self.delete:
            target.prune(self.source, extra, self.report)

    def _copy_files(self, target: Destination) -> None:
        executor, takes = self.dst.table.host.executor, self.selects.takes
        unfinished: set[str] = set()

        def listed() -> Iterator[File]:
            for name, stat in self.source.scan(self.src, self.selects):
                if takes(name):
                    unfinished.add(name)
                    self.meter.add(files_total=1, bytes_total=stat.size)
                    yield name, stat

        def bring(file: File) -> None:
            self._bring(target, *file)
            unfinished.discard(file[0])

        try:
            with closing(executor.ahead(listed())) as found:
                executor.run_all(bring, found, partial(self._share, target))
        finally:
            self.report.not_done += list(unfinished)
            self.report.skipped += filter(takes, list(self.source.others))

    def _share(self, target: Destination, file: File) -> float:
        """How much of the work in flight a file may be. At 0 it takes no thread."""
        name, size = file[0], file[1].size
        if self.src.table.abilities.remote or self.dst.table.abilities.remote:
            room = self.dst.table.host.budget.limit / 4
            return min((size + 1) / room, 1 / LARGE_FILES_AT_ONCE)
        waits_for_disk = self.moving or (not self.compare and name in target.old.files)
        return 1 / LOCAL_FILES_AT_ONCE if waits_for_disk or size > QUICK_LOCAL_SIZE else 0

    def _bring(self, target: Destination, name: str, stat: Stat) -> None:
        src, dst, old = self.src.child(name), self.dst.child(name), target.old.files.get(name)
        # A link is no copy: it may lead to the very file that a move is about to delete.
        may_stay = self.compare and not (self.moving and name in target.old.links)
        if old and may_stay and same_content(src, stat, dst, old):
            self.report.unchanged += 1
            self.meter.add(files_done=1, bytes_done=stat.size)
            return
        target.check_landing(name)
        if old and not self.replace:
            message = "A different file has this name; ask to overwrite, or move it away"
            raise dst.blame(os_error(errno.EEXIST, dst.path, message))
        if self.dry_run:
            self.meter.add(files_done=1, bytes_done=stat.size)
        else:
            stat = transfer(src, dst, stat, self.replace, self.meter, self.moving)
            self.source.files[name] = stat
        self.report.copied.append(name)
        self.report.bytes_copied += stat.size
