"""Transactions: their tokens, and that changes show together or not at all."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from tffs.testing.catalog import check, expect, same
from tffs.testing.subject import Subject

# A reader may be made to wait for the transaction, so it is only given this long to see too much.
GLIMPSE_S = 0.25
BEFORE = {"changed": b"old", "deleted": b"old"}
AFTER = {"changed": b"new", "new/added": b"new"}


@contextmanager
def _changes(fs: Subject, keep: bool) -> Iterator[None]:
    token = fs.table.start_transaction()
    ended = False
    try:
        for name in {*BEFORE, *AFTER}:
            fs.table.add_to_transaction(fs.path(name), token)
        fs.fill(AFTER)
        fs.table.delete_file(fs.path("deleted"))
        yield
        if keep:
            fs.table.end_transaction(token)
            ended = True
    finally:
        if not ended:
            fs.table.abort_transaction(token)
        fs.table.forget_transaction(token)


@check("start_transaction", "add_to_transaction", "end_transaction")
def an_ended_transaction_shows_its_changes(fs: Subject) -> None:
    fs.fill(BEFORE)
    with _changes(fs, keep=True):
        same(fs.tree(), AFTER, "what the transaction's own thread sees")
    with ThreadPoolExecutor(1) as other:
        same(other.submit(fs.tree).result(), AFTER, "what another thread sees afterwards")


@check("start_transaction", "abort_transaction", needs="writes atomic_transactions")
def an_aborted_transaction_was_never_seen(fs: Subject) -> None:
    fs.fill(BEFORE)
    with ThreadPoolExecutor(1) as other, _changes(fs, keep=False):
        glimpse = other.submit(fs.tree)
        wait([glimpse], GLIMPSE_S)
    same(fs.tree(), BEFORE, "the tree after abort_transaction")
    same(glimpse.result(), BEFORE, "what another thread saw after start_transaction")


@check("get_transaction_for_path", "get_or_start_transaction_for_path", "decode_transaction_token")
def a_path_leads_to_its_transaction(fs: Subject) -> None:
    table, path = fs.table, fs.path("f")
    same(table.get_transaction_for_path(path), None, "the transaction of a path in none")
    token = table.get_or_start_transaction_for_path(path)
    try:
        same(table.get_transaction_for_path(path), token, "the path's transaction")
        same(table.get_or_start_transaction_for_path(path), token, "the second answer")
        same(table.get_transaction_for_path(fs.path("g")), None, "another path's transaction")
        expect(isinstance(table.decode_transaction_token(token), str), "a token decodes to no str")
    finally:
        table.abort_transaction(token)
        table.forget_transaction(token)
    same(table.get_transaction_for_path(path), None, "the path's transaction after its end")
