"""The receiving end of a tree copy: where names may land, its directories, and its extras."""

import errno
from collections.abc import Collection, Iterator

from tffs.errors import os_error
from tffs.mounts.location import Location
from tffs.operations import files
from tffs.operations.filters import Selector
from tffs.operations.inventory import Inventory, folders_above
from tffs.operations.reports import Report
from tffs.vtable.deleting import delete_below, delete_folders
from tffs.vtable.scanning import parents

_NOT_NAMES = frozenset({"", ".", ".."})
_LEAVES = "This name would not stay inside the destination; rename it"
_DIVERTED = "A link or device there would take the bytes elsewhere; remove it"
_OCCUPIED = "A directory stands where this file must go; remove it"


def check_inside(at: Location, name: str) -> None:
    """Raises unless a relative name, as another backend listed it, would stay below `at`."""
    strays = "\0" in name or not _NOT_NAMES.isdisjoint(name.split("/"))
    if strays and not at.table.abilities.literal_names:
        child = at.child(name)
        raise child.blame(os_error(errno.EINVAL, child.path, _LEAVES))


class Destination:
    """`old` is what it held at the start. `prunes` says that its extras are to be deleted."""

    def __init__(self, at: Location, selects: Selector, prunes: bool) -> None:
        self.at, self._selects, self._prunes = at, selects, prunes
        self._abilities = at.table.abilities
        self.old, self._exists = Inventory(), False

    def scan(self) -> Iterator[str]:
        """Fills `old`, and yields each file's name. The other methods need it done."""
        at = self.at
        try:
            yield from self.old.scan(at, self._selects)
            self._exists = True
        except FileNotFoundError:
            pass
        except PermissionError as error:
            # On a store, the right to write may come without the right to list.
            if self._prunes or not self._abilities.remote or error.filename != at.shown:
                raise

    def check_landing(self, name: str, is_dir: bool = False) -> None:
        """Raises unless the name can be written, inside the destination."""
        check_inside(self.at, name)
        if obstacle := self._obstacle(name, is_dir):
            at = self.at.child(name)
            raise at.blame(os_error(obstacle[0], at.path, obstacle[1]))

    def _obstacle(self, name: str, is_dir: bool) -> tuple[int, str | None] | None:
        old, literal = self.old, self._abilities.literal_names
        if old.is_empty():
            return None
        needed = [name, *parents(name)] if is_dir else list(parents(name))
        if any(step in old.links or step in old.others for step in (name, *needed)):
            return errno.EINVAL, _DIVERTED
        if self._prunes and literal:  # a file and a directory can share a name until the end
            return None
        if any(step in old.files and step not in old.folders for step in needed):
            return errno.ENOTDIR, None
        if not is_dir and name in old.folders and name not in old.files:
            return errno.EISDIR, _OCCUPIED
        return None

    def missing_folders(self, source: Inventory) -> list[Location]:
        """The source's directories that neither exist here nor come with a file."""
        if "create_dir" not in self.at.table.native:
            return []
        takes, old = self._selects.takes, self.old
        wanted = {name for name in source.folders if takes(name + "/")}
        arriving = [*filter(takes, source.files), *wanted]
        if not arriving:
            return [self.at] if self._prunes or not self._exists else []
        lasting = old.folders
        if self._prunes and self._abilities.implied_directories:  # those end with their files
            lasting = lasting - folders_above([*old.files, *old.folders])
        missing = sorted(wanted - folders_above(arriving) - lasting)
        for name in missing:
            self.check_landing(name, is_dir=True)
        return [self.at.child(name + "/") for name in missing]

    def extra_files(self, source: Inventory) -> list[str]:
        names = (*self.old.files, *self.old.others)
        return [name for name in names if name not in source.files and self._may_go(name, source)]

    def prune(self, source: Inventory, extra: Collection[str], report: Report) -> None:
        """Deletes the extra files, then the extra directories that this has emptied."""
        table, path, old = self.at.table, self.at.path, self.old
        with files.changing(self.at, tree=True):
            try:
                delete_below(table, path, [(name, None) for name in extra], report.deleted.append)
            finally:
                report.not_done += set(extra).difference(report.deleted)
            gone = old.folders - source.folders - folders_above(old.files.keys() - extra)
            delete_folders(table, path, [f"{n}/" for n in gone if self._may_go(f"{n}/", source)])

    def _may_go(self, name: str, source: Inventory) -> bool:
        # What stands here for a skipped link may be all that is left of it.
        skipped = source.others and not source.others.isdisjoint((name, *parents(name)))
        return self._selects.takes(name) and not skipped
