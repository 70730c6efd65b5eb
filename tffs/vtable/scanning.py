"""Default listings, built on simpler ones."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from tffs.plugin import Entry, as_directory

if TYPE_CHECKING:
    from tffs.vtable.table import Vtable


def children_by_stat(table: "Vtable", path: str, prefix: str) -> Iterator[Entry]:
    directory = as_directory(path)
    children = table.host.retry(lambda: list(table.get_children(path)))
    names = [name for name in children if name.startswith(prefix)]
    stats = table.each(table.stat_or_none, [directory + name for name in names])
    # A name without a stat was removed since it was listed.
    return (Entry(name, stat) for name, stat in zip(names, stats, strict=True) if stat)


def tree_by_levels(
    table: "Vtable", path: str, enters: Callable[[str], bool] = lambda _: True
) -> Iterator[Entry]:
    root = as_directory(path)

    def scan(folder: str) -> list[Entry]:
        try:
            return list(table.scan_children(root + folder if folder else path, ""))
        except FileNotFoundError:
            if not folder:
                raise
            return []  # removed since its parent was listed

    level = [""]
    while level:
        deeper = []
        for folder, entries in zip(level, table.each(scan, level), strict=True):
            for entry in entries:
                entry.name = folder + entry.name
                if entry.is_dir and not entry.is_link:
                    deeper.append(entry.name + "/")
            yield from entries
        level = list(filter(enters, deeper))


def parents(name: str) -> Iterator[str]:
    """The directories above a relative name, nearest first."""
    end = len(name)
    while (end := name.rfind("/", 0, end)) >= 0:
        yield name[:end]
