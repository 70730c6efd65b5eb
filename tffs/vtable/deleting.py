"""Removes many files, in batches where the plugin takes them."""

import errno
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from tffs.errors import changed
from tffs.plugin import as_directory
from tffs.vtable.scanning import parents

if TYPE_CHECKING:
    from tffs.vtable.table import Vtable

# The contract allows 1,000. Stores work through a batch serially, so smaller ones finish sooner.
BATCH = 250
BATCHES_AT_ONCE = 16  # S3 throttles at about 3,500 deletes a second

Doomed = tuple[str, str | None]


def one_by_one(table: "Vtable", files: Sequence[Doomed]) -> dict[str, OSError]:
    def delete(file: Doomed) -> tuple[str, OSError | None]:
        path, version = file
        try:
            if version and table.stat(path).version != version:
                return path, changed(path)
            table.delete_file(path)
        except FileNotFoundError:
            pass
        except OSError as error:
            return path, error
        return path, None

    return {path: error for path, error in table.each(delete, files) if error}


def delete_below(
    table: "Vtable", path: str, files: Iterable[Doomed], on_deleted: Callable[[str], None]
) -> None:
    """Deletes files named relative to `path`, and stops at the first batch with a failure."""
    root = as_directory(path)
    paths = ((root + name, version) for name, version in files)
    batches = iter(lambda: list(islice(paths, BATCH)), [])

    def delete(batch: list[Doomed]) -> None:
        failures: Mapping[str, OSError] = table.delete_files(batch)
        for deleted, _ in batch:
            if deleted not in failures:
                on_deleted(deleted[len(root) :])
        for error in failures.values():
            raise error

    share = 1 / BATCHES_AT_ONCE if "delete_files" in table.native else 0
    table.host.executor.run_all(delete, batches, lambda _: share)


def delete_folders(table: "Vtable", path: str, folders: Iterable[str]) -> None:
    """Removes those of these directories that are empty. They end in `/`; `""` is `path`."""
    deepest_first = sorted(folders, reverse=True)
    if _has_markers(table):
        delete_below(table, path, [(folder, None) for folder in deepest_first], lambda _: None)
    elif "delete_dir" in table.native:
        for folder in deepest_first:
            try:
                table.delete_dir(as_directory(path) + folder)
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                    raise


def delete_tree(table: "Vtable", path: str, on_deleted: Callable[[str], None]) -> None:
    folders = [""]
    deleted: list[str] = []

    def files() -> Iterator[Doomed]:
        for entry in table.scan_tree(path):
            if entry.is_dir and not entry.is_link:
                folders.append(entry.name + "/")
            else:
                yield entry.name, None
        while folders and _has_markers(table):  # they need not wait for their files
            yield folders.pop(), None

    def note(name: str) -> None:
        if name and not name.endswith("/"):
            deleted.append(name)
            on_deleted(name)

    delete_below(table, path, files(), note)
    for top in _uncovered(table, path, deleted):
        delete_tree(table, f"{as_directory(path)}{top}/", partial(_note_below, top, on_deleted))
    delete_folders(table, path, folders)


def _uncovered(table: "Vtable", path: str, deleted: list[str]) -> set[str]:
    """Where names are listed without their kinds, a file hides a directory of the same name."""
    may_hide = table.abilities.implied_directories and "scan_children" not in table.native
    if not (may_hide and deleted and table.is_directory(path)):
        return set()
    left = table.scan_tree(path)
    return {top for entry in left for top in parents(entry.name)}.intersection(deleted)


def _note_below(folder: str, on_deleted: Callable[[str], None], name: str) -> None:
    on_deleted(f"{folder}/{name}")


def _has_markers(table: "Vtable") -> bool:
    return table.abilities.implied_directories and "delete_files" in table.native
