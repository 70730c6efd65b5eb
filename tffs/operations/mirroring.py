"""Makes one tree hold what another holds. `copytree`, `sync` and moves are built on it."""

import errno
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

from tffs.errors import os_error
from tffs.mounts.location import Location
from tffs.operations import files
from tffs.operations.comparing import same_content
from tffs.operations.copying import transfer
from tffs.operations.filters import Selector, everything
from tffs.operations.reports import Meter, Report
from tffs.plugin import Stat, as_directory
from tffs.vtable.deleting import delete_below, delete_folders
from tffs.vtable.scanning import parents

LARGE_FILES_AT_ONCE = 4  # each of them moves in parallel parts of its own
LOCAL_FILES_AT_ONCE = 4  # more threads would only fight over the interpreter


@dataclass
class Tree:
    """A listing, by relative name. `others` are links to directories, broken links and devices."""

    files: dict[str, Stat] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    links: set[str] = field(default_factory=set)
    others: set[str] = field(default_factory=set)

    def scan(self, at: Location) -> Iterator[tuple[str, Stat]]:
        """Fills the listing, and yields each file as it is found."""
        with at:
            for entry in at.table.scan_tree(at.path):
                name = entry.name
                if entry.is_link:
                    self.links.add(name)
                if entry.is_special or (entry.is_link and entry.is_dir):
                    self.others.add(name)
                elif entry.is_dir:
                    self.folders.add(name)
                else:
                    try:
                        stat = self.files[name] = entry.stat()
                    except FileNotFoundError:
                        continue  # removed since it was listed
                    yield name, stat
                _add_parents(self.folders, name)

    @classmethod
    def of(cls, at: Location) -> "Tree":
        tree = cls()
        for _ in tree.scan(at):
            pass
        return tree


def _add_parents(folders: set[str], name: str) -> None:
    for parent in parents(name):
        if parent in folders:
            break
        folders.add(parent)


def are_distinct(src: Location, dst: Location) -> bool:
    """False for one directory under two spellings. Raises if one lies inside the other."""
    (src_kind, src_name), (dst_kind, dst_name) = src.identity(), dst.identity()
    src_name, dst_name = as_directory(src_name), as_directory(dst_name)
    if src_kind is not dst_kind:
        return True
    if src_name != dst_name and (src_name.startswith(dst_name) or dst_name.startswith(src_name)):
        message = (
            f"One of {src.shown!r} and this lies inside the other; choose a separate directory"
        )
        raise dst.blame(os_error(errno.EINVAL, dst.path, message))
    return src_name != dst_name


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
    source: Tree = field(default_factory=Tree)
    """Afterwards, the versions that the destination holds."""

    def run(self) -> Report:
        with self.src:
            if not self.src.table.stat(self.src.path).is_dir:
                raise os_error(errno.ENOTDIR, self.src.path, "It is a file; use copy, or cp")
        with self.report.finishing():
            if are_distinct(self.src, self.dst):
                self._list_destination()
                self._copy_files()
                self._make_empty_folders()
                if self.delete:
                    self._delete_extras()
        return self.report

    def _list_destination(self) -> None:
        self._dst_exists, self._old = False, Tree()
        try:
            self._old = Tree.of(self.dst)
            self._dst_exists = True
        except FileNotFoundError:
            pass
        except PermissionError as error:
            # The right to write may come without the right to list.
            if (
                self.delete
                or not self.dst.table.abilities.remote
                or error.filename != self.dst.shown
            ):
                raise

    def _copy_files(self) -> None:
        host = self.dst.table.host
        unfinished: set[str] = set()
        remote = self.src.table.abilities.remote or self.dst.table.abilities.remote
        room = host.budget.limit / 4

        def listed() -> Iterator[tuple[str, Stat]]:
            for name, stat in self.source.scan(self.src):
                if self.selects(name):
                    unfinished.add(name)
                    self.meter.add(files_total=1, bytes_total=stat.size)
                    yield name, stat

        def bring(file: tuple[str, Stat]) -> None:
            self._bring(*file)
            unfinished.discard(file[0])

        def share(file: tuple[str, Stat]) -> float:
            least = 1e-9 if remote else 1 / LOCAL_FILES_AT_ONCE
            return max(min(file[1].size / room, 1 / LARGE_FILES_AT_ONCE), least)

        try:
            with closing(host.executor.ahead(listed())) as found:
                host.executor.run_all(bring, found, share)
        finally:
            self.report.not_done += list(unfinished)
            self.report.skipped += [name for name in list(self.source.others) if self.selects(name)]

    def _bring(self, name: str, stat: Stat) -> None:
        src, dst, old = self.src.child(name), self.dst.child(name), self._old.files.get(name)
        if old and self.compare and same_content(src, stat, dst, old):
            self.report.unchanged += 1
            self.meter.add(files_done=1, bytes_done=stat.size)
            return
        self._check_landing(name, is_dir=False)
        if old and not self.replace:
            message = "A different file has this name; ask to overwrite, or move it away"
            raise dst.blame(os_error(errno.EEXIST, dst.path, message))
        if not self.dry_run:
            stat = self.source.files[name] = transfer(
                src, dst, stat, self.replace, self.meter, self.moving
            )
        self.report.copied.append(name)
        self.report.bytes_copied += stat.size

    def _check_landing(self, name: str, is_dir: bool) -> None:
        """Raises unless the name can be written, inside the destination."""
        old, abilities = self._old, self.dst.table.abilities
        # Where a file and a directory can share a name, `delete` settles the clash afterwards.
        may_clash = (self.delete and abilities.literal_names) or name in (
            old.folders if is_dir else old.files
        )
        above = [*parents(name), *[name] * is_dir] if old.files or old.others else []
        if not abilities.literal_names and ("\0" in name or {"", ".", ".."} & set(name.split("/"))):
            code, message = (
                errno.EINVAL,
                "This name would not stay inside the destination; rename it",
            )
        elif any(step in old.links or step in old.others for step in (name, *above)):
            code, message = (
                errno.EINVAL,
                "A link or device there would take the bytes elsewhere; remove it",
            )
        elif not may_clash and any(step in old.files and step not in old.folders for step in above):
            code, message = errno.ENOTDIR, None
        elif not may_clash and not is_dir and name in old.folders:
            code, message = errno.EISDIR, "A directory stands where this file must go; remove it"
        else:
            return
        at = self.dst.child(name)
        raise at.blame(os_error(code, at.path, message))

    def _make_empty_folders(self) -> None:
        table = self.dst.table
        if "create_dir" not in table.native:
            return
        wanted = {name for name in self.source.folders if self.selects(name + "/")}
        filled = [name for name in self.source.files if self.selects(name)]
        implied: set[str] = set()
        for name in (*filled, *wanted):
            _add_parents(implied, name)
        # An implied directory ends with its files, so one that `delete` may empty needs making.
        there = set() if self.delete and table.abilities.implied_directories else self._old.folders
        there = there | (self._old.folders - self._parents_of_old())
        empty = sorted(wanted - implied - there)
        for name in empty:
            self._check_landing(name, is_dir=True)
        places = [self.dst.child(name + "/") for name in empty]
        if not filled and not wanted and (self.delete or not self._dst_exists):
            places.append(self.dst)
        if not self.dry_run:
            list(table.each(self._make_folder, places))

    def _parents_of_old(self) -> set[str]:
        found: set[str] = set()
        for name in (*self._old.files, *self._old.folders):
            _add_parents(found, name)
        return found

    def _make_folder(self, at: Location) -> None:
        with at:
            at.table.recursively_create_dir(at.path)

    def _delete_extras(self) -> None:
        source, old = self.source, self._old

        def is_extra(name: str, slash: str = "") -> bool:
            # What stands for a skipped link may be all that is left of it.
            skipped = source.others and any(n in source.others for n in (name, *parents(name)))
            return self.selects(name + slash) and not skipped

        extra = [
            name
            for name in (*old.files, *old.others)
            if name not in source.files and is_extra(name)
        ]
        if self.dry_run:
            self.report.deleted += extra
            return
        table, path = self.dst.table, self.dst.path
        with files.changing(self.dst, tree=True):
            try:
                delete_below(
                    table, path, [(name, None) for name in extra], self.report.deleted.append
                )
            finally:
                self.report.not_done += set(extra).difference(self.report.deleted)
            spared: set[str] = set()
            for name in old.files.keys() - set(extra):
                _add_parents(spared, name)
            gone = old.folders - source.folders - spared
            delete_folders(table, path, [name + "/" for name in gone if is_extra(name, "/")])
