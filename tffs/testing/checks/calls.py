"""The plugin as users meet it: through a client, with the cache on and off."""

from tffs.testing.catalog import check, same
from tffs.testing.subject import Subject


@check("new_random_access_file", "open_with_head", "RandomAccessFile.read", needs="")
def cached_and_uncached_reads_agree(fs: Subject) -> None:
    for at, data in fs.files():
        for cache in (False, True, True):
            with fs.client.open(at.url, "rb", cache=cache) as file:
                file.seek(len(data) // 2)
                same(file.read(), data[len(data) // 2 :], f"the second half, with {cache=},")
                file.seek(0)
                same(file.read(), data, f"the file, with {cache=},")


@check("stat", "new_random_access_file", "open_with_head")
def the_cache_sees_a_write_that_went_around_it(fs: Subject) -> None:
    for data in (b"one", b"two", b"six"):
        fs.write("f", data)
        found = fs.client.read_bytes(fs.url("f"), cache=True, max_staleness=0)
        same(found, data, "a cached read, which trusts the version,")


@check("new_writable_file", "new_appendable_file")
def text_files_work(fs: Subject) -> None:
    url = fs.url("notes.txt.gz")
    fs.client.write_text(url, "één\n")
    fs.client.write_text(url, "two\n", mode="a")
    same(fs.client.read_text(url), "één\ntwo\n", "the text")


@check("copy_file", "rename_file", "scan_tree", "delete_recursively")
def trees_are_copied_moved_and_removed(fs: Subject) -> None:
    fs.fill({"a/f": b"1", "a/sub/g": b"2"})
    fs.client.copytree(fs.url("a"), fs.url("b"))
    fs.client.rename(fs.url("b"), fs.url("c"))
    fs.client.rmtree(fs.url("a"))
    same(fs.tree(), {"c/f": b"1", "c/sub/g": b"2"}, "the tree")
    same(fs.client.listdir(fs.at.url), ["c"], "the listing")


@check("start_transaction", "end_transaction")
def a_clients_transaction_commits(fs: Subject) -> None:
    fs.fill({"moved": b"1", "removed": b"2"})
    with fs.client.transaction() as transaction:
        transaction.write_bytes(fs.url("written"), b"3")
        transaction.rename(fs.url("moved"), fs.url("new/name"))
        transaction.remove(fs.url("removed"))
    same(fs.tree(), {"written": b"3", "new/name": b"1"}, "the tree")
