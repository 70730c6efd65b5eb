"""Applies a transaction's changes: in one step where the plugin can, and else file by file."""

import errno
import os
from collections.abc import Callable, Hashable
from contextlib import suppress

from tffs.errors import changed, os_error
from tffs.mounts.location import Location
from tffs.operations import files
from tffs.operations.copying import transfer
from tffs.operations.reports import Meter, Report
from tffs.operations.staging import Change, Original
from tffs.plugin import Spool
from tffs.vtable.table import Vtable
from tffs.vtable.writing import publish, same_version

FILES_AT_ONCE = 32


def commit(changes: list[Change]) -> None:
    report = Report()
    tokens: dict[Vtable, object] = {}
    with report.finishing(rerun=False):
        try:
            # In a fixed order, as a plugin's transaction may hold a lock.
            for store in sorted(_undoable_stores(changes), key=id):
                tokens[store] = store.start_transaction()
            for change in changes:
                if (store := change.at.mount.store) in tokens:
                    with change.at:
                        store.add_to_transaction(change.at.path, tokens[store])
            _Commit(changes, report).apply()
            for store in list(tokens):
                store.end_transaction(tokens[store])
                store.forget_transaction(tokens.pop(store))
        except BaseException:
            for store, token in tokens.items():
                store.abort_transaction(token)
                store.forget_transaction(token)
            undone = {c.at.shown for c in changes if c.at.mount.store in tokens and _is_atomic(c)}
            report.copied = [url for url in report.copied if url not in undone]
            report.deleted = [url for url in report.deleted if url not in undone]
            report.not_done += {c.at.shown for c in changes} - {*report.copied, *report.deleted}
            raise


def _undoable_stores(changes: list[Change]) -> set[Vtable]:
    """All but those that a file moves to from elsewhere: an undo could take its only copy."""
    receiving = {
        at.mount.store
        for at, content, *_ in changes
        if isinstance(content, Original) and content.at.mount.store is not at.mount.store
    }
    return {change.at.mount.store for change in changes} - receiving


def _is_atomic(change: Change) -> bool:
    return "start_transaction" in change.at.table.native


class _Commit:
    """Checks all, writes, then deletes."""

    def __init__(self, changes: list[Change], report: Report) -> None:
        self._changes, self._report = changes, report
        self._deletes = [change for change in changes if change.content is None]
        self._writes: dict[Hashable, Change] = {
            change.at.identity(): change for change in changes if change.content is not None
        }
        # For each write that is a move, the file that it reads.
        self._sources = {
            key: change.content.at.identity()
            for key, change in self._writes.items()
            if isinstance(change.content, Original)
        }
        # A plugin's transaction belongs to this thread, and may lock all others out.
        self._share = 0 if any(map(_is_atomic, changes)) else 1 / FILES_AT_ONCE

    def apply(self) -> None:
        self._each(_check, self._changes)
        while self._writes:
            ready = self._ready() or self._break_cycle()
            self._each(self._write, [self._writes.pop(key) for key in ready])
        self._each(self._delete, self._deletes)

    def _ready(self) -> list[Hashable]:
        """The writes that replace no file which a move has yet to read."""
        needed = {source for key, source in self._sources.items() if key in self._writes}
        ready = [key for key in self._writes if key not in needed]
        # The file written last appears last, so it can mark the others as complete.
        last = next(reversed(self._writes))
        return [key for key in ready if key != last] or ready

    def _break_cycle(self) -> list[Hashable]:
        """Files that swap names: one is first copied aside, under a name that an error gives."""
        key = next(iter(self._writes))
        original = self._writes[key].content
        assert isinstance(original, Original)
        at, suffix = original.at, f".{os.urandom(4).hex()}.moving"
        aside = Location(at.mount, at.path + suffix, at.url + suffix)
        self._write(Change(aside, original))
        self._writes[key] = self._writes[key]._replace(content=Original(aside, files.stat(aside)))
        self._deletes.append(Change(aside, None))
        del self._sources[key]
        return self._ready()

    def _each(self, job: Callable[[Change], None], changes: list[Change]) -> None:
        def share(change: Change) -> float:
            return self._share if change.at.table.abilities.remote else 0

        if changes:
            changes[0].at.table.host.executor.run_all(job, changes, share)

    def _write(self, change: Change) -> None:
        at, content = change.at, change.content
        with files.changing(at):
            if isinstance(content, Original):
                overwrite = not change.exclusive
                transfer(content.at, at, content.stat, overwrite, Meter(None), moving=True)
            elif content is not None:
                _publish(change, content)
        self._report.copied.append(at.shown)

    def _delete(self, change: Change) -> None:
        with files.changing(change.at), suppress(FileNotFoundError):
            if change.moved:
                change.at.table.delete_unchanged(change.at.path, change.moved)
            else:
                change.at.table.delete_file(change.at.path)
        self._report.deleted.append(change.at.shown)


def _check(change: Change) -> None:
    """Finds, before anything is applied, what would make a change fail."""
    at, content = change.at, change.content
    if isinstance(content, Original):
        now = files.stat_if_visible(content.at)
        if not now or not same_version(now, content.stat):
            raise content.at.blame(changed(content.at.path))
    if at.table.abilities.remote and not (change.exclusive or change.if_version):
        return
    with at:
        now = None
        with suppress(FileNotFoundError, PermissionError):
            now = at.table.stat(at.path)
        if now and change.exclusive:
            raise os_error(errno.EEXIST, at.path)
        if now and now.is_dir:
            raise os_error(errno.EISDIR, at.path)
        if change.if_version and (now is None or now.version != change.if_version):
            raise changed(at.path)


def _publish(change: Change, content: Spool) -> None:
    table, path = change.at.table, change.at.path
    if (change.exclusive or change.if_version) and "new_conditional_file" in table.native:
        writer = table.new_conditional_file(path, change.if_version)
    else:
        writer = table.new_writable_file(path)
    writer.expect(len(content))
    publish(table, writer, content)
