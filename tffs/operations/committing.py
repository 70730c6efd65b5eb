"""Applies a transaction's changes: in one step where the plugin can, and else file by file."""

import errno
import os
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


def commit(changes: list[Change]) -> None:
    report = Report()
    tokens: dict[Vtable, object] = {}
    with report.finishing():
        try:
            # In a fixed order, as a plugin's transaction may hold a lock.
            for store in sorted({change.at.mount.store for change in changes}, key=id):
                tokens[store] = store.start_transaction()
            for change in changes:
                with change.at:
                    store = change.at.mount.store
                    store.add_to_transaction(change.at.path, tokens[store])
                    if not store.abilities.remote or change.exclusive or change.if_version:
                        _check(change)
            _apply(changes, report)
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


def _is_atomic(change: Change) -> bool:
    return "start_transaction" in change.at.table.native


def _check(change: Change) -> None:
    """Finds, before anything is applied, what would make a change fail."""
    now, path = files.stat_if_visible(change.at), change.at.path
    if now and change.exclusive:
        raise os_error(errno.EEXIST, path)
    if now and now.is_dir:
        raise os_error(errno.EISDIR, path)
    if change.if_version and (now is None or now.version != change.if_version):
        raise changed(path)


def _apply(changes: list[Change], report: Report) -> None:
    writes = [change for change in changes if change.content is not None]
    deletes = [change for change in changes if change.content is None]
    # A file that moves away while another takes its name is first put aside, under a name that
    # an error can give. Otherwise a failure in between would lose it.
    overwritten = {change.at.identity() for change in writes}
    for index, change in enumerate(writes):
        if isinstance(change.content, Original) and change.content.at.identity() in overwritten:
            aside = _put_aside(change.content)
            report.copied.append(aside.at.shown)
            writes[index] = change._replace(content=aside)
            deletes.append(Change(aside.at, None))

    def write(change: Change) -> None:
        _write(change)
        report.copied.append(change.at.shown)

    def delete(change: Change) -> None:
        with files.changing(change.at), suppress(FileNotFoundError):
            if change.moved:
                change.at.table.delete_unchanged(change.at.path, change.moved)
            else:
                change.at.table.delete_file(change.at.path)
        report.deleted.append(change.at.shown)

    def share(change: Change) -> float:  # a plugin's transaction belongs to this thread
        return 1 / 32 if change.at.table.abilities.remote and not _is_atomic(change) else 0

    # The file written last appears last, so it can mark the others as complete.
    for job, group in ((write, writes[:-1]), (write, writes[-1:]), (delete, deletes)):
        if group:
            group[0].at.table.host.executor.run_all(job, group, share)


def _put_aside(original: Original) -> Original:
    at, suffix = original.at, f".{os.urandom(4).hex()}.moving"
    aside = Location(at.mount, at.path + suffix, at.url + suffix)
    _copy(original, aside, overwrite=True)
    with aside:
        return Original(aside, aside.table.stat(aside.path))


def _copy(original: Original, dst: Location, overwrite: bool) -> None:
    with original.at:
        if not same_version(original.at.table.stat(original.at.path), original.stat):
            raise changed(original.at.path)
    transfer(original.at, dst, original.stat, overwrite, Meter(None), moving=True)


def _write(change: Change) -> None:
    at, content = change.at, change.content
    with files.changing(at):
        if isinstance(content, Original):
            _copy(content, at, overwrite=not change.exclusive)
        elif isinstance(content, Spool):
            conditional = change.exclusive or change.if_version
            if conditional and "new_conditional_file" in at.table.native:
                writer = at.table.new_conditional_file(at.path, change.if_version)
            else:
                writer = at.table.new_writable_file(at.path)
            writer.expect(len(content))
            publish(at.table, writer, content)
