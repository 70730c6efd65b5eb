"""Forked and spawned children."""

import multiprocessing
import operator
import os
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import tffs
from tests.support.faults import FaultServer
from tests.support.processes import in_fork, run_script, start_fork
from tests.support.trees import stored


@pytest.mark.parametrize("backend", ["local", "minio"])
def test_a_child_neither_publishes_nor_aborts_its_parents_writer(new_root, backend):
    code = """
        import gc, warnings
        warnings.simplefilter("ignore")
        file = tffs.open(url, "wb", part_size="5MiB")
        file.write(bytes(6 << 20))
        file.write(b"buffered")
        for ending in ("file.close()", "file.abort()", "del file; gc.collect()", "1 / 0", ""):
            if not os.fork():
                exec(ending)
                sys.exit()
            os.wait()
            assert not tffs.exists(url), ending
        file.write(b"!")
        file.close()
    """
    url = new_root(backend) + "/file"
    run_script(code, url)
    assert stored(url) == bytes(6 << 20) + b"buffered!"


def test_a_child_is_told_that_it_cannot_write_to_a_staged_file(client, tmp_path):
    def write():
        with pytest.raises(ValueError, match="closed"):
            file.write("child")

    with client.open(tmp_path / "file", "w") as file:
        in_fork(write)
        file.write("parent")
    assert (tmp_path / "file").read_text() == "parent"


def test_a_child_shares_a_local_log(client, tmp_path):
    with client.open(tmp_path / "log", "a", buffering=1) as log:
        log.write("parent\n")
        in_fork(lambda: log.write("child\n"))
    assert (tmp_path / "log").read_text() == "parent\nchild\n"


def test_a_child_does_not_commit_its_parents_transaction(client, tmp_path):
    with client.transaction() as tx:
        tx.write_text(tmp_path / "file", "parent")
        in_fork(lambda: tx.__exit__(None, None, None))
        assert not (tmp_path / "file").exists()
    assert (tmp_path / "file").read_text() == "parent"


def test_a_fork_in_the_middle_of_a_read(minio):
    data = os.urandom(3 << 20)
    minio.put("big", data)

    def read_in_pieces():
        with client.open(f"{minio.url}/big", "rb") as file:
            return b"".join(iter(lambda: file.read(50_000), b""))

    def in_child():
        client.write_bytes(f"{minio.url}/child", b"uploaded")
        return read_in_pieces() == data

    for nth in (1, 2):  # while it opens the file, and while it fetches a later block
        with (
            FaultServer(minio.endpoint) as server,
            tffs.Client(endpoint_url=server.endpoint) as client,
            ThreadPoolExecutor(1) as pool,
        ):
            hold = server.hold("GetObject", nth=nth)
            reading = pool.submit(read_in_pieces)
            hold.wait()
            try:
                assert in_fork(in_child)
            finally:
                hold.release()
            assert reading.result() == data
    assert minio.get("child") == b"uploaded"


def test_children_go_on_with_a_reader_that_was_open(client, minio):
    data = os.urandom(3 << 20)
    minio.put("big", data)
    with client.open(f"{minio.url}/big", "rb") as file:
        assert file.read(100_000) == data[:100_000]
        children = [start_fork(lambda: file.read() == data[100_000:]) for _ in range(2)]
        assert file.read() == data[100_000:]
    assert [result() for result in children] == [True, True]


def test_a_child_has_its_own_copy_of_memory(client, new_root):
    url = new_root("memory") + "/file"
    client.write_text(url, "parent")
    assert in_fork(lambda: client.write_text(url, "!", mode="a") and client.read_text(url)) == (
        "parent!"
    )
    assert client.read_text(url) == "parent"


def test_a_pickled_client_carries_its_options_to_a_spawned_worker(minio, monkeypatch):
    minio.put("key", b"data")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    read = operator.methodcaller("read_bytes", f"{minio.url}/key")
    with (
        tffs.Client(max_attempts=1) as client,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        client.configure(minio.url, endpoint_url=minio.endpoint)
        assert read(client) == pool.submit(read, client).result() == b"data"


def test_errors_and_reports_survive_pickling(client, tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        client.sync(tmp_path / "missing", tmp_path / "dst")
    twin = pickle.loads(pickle.dumps(caught.value))
    assert (twin.filename, twin.report) == (str(tmp_path / "missing"), tffs.Report())
