"""Writers that are still open when the interpreter ends."""

import gzip
import io
import signal
import zipfile

import pytest

from tests.support.processes import run_script
from tests.support.trees import staging_files, stored
from tests.support.uploads import live_uploads

OPEN_WRITERS = """
    import gzip, io, zipfile
    text = tffs.open(url + "/text.gz", "w")
    text.write("text")
    big = tffs.open(url + "/big", "wb", part_size="5MiB")
    big.write(bytes(11 << 20))
    cycle = tffs.open(url + "/cycle", "w")
    cycle.write("cycle")
    cycle.itself = cycle
    del cycle
    wrapped = io.TextIOWrapper(tffs.open(url + "/wrapped", "wb"))
    wrapped.write("wrapped")
    packed = gzip.open(tffs.open(url + "/packed", "wb"), "wt")
    packed.write("packed")
    archive = zipfile.ZipFile(tffs.open(url + "/archive", "wb"), "w")
    archive.writestr("inside", "zipped")
"""


@pytest.fixture(params=["local", "minio"])
def root(request, new_root):
    url = new_root(request.param)
    yield url
    assert not staging_files(url)
    assert request.param == "local" or not live_uploads(f"{url}/big")


@pytest.mark.parametrize("ending", ["", "sys.exit()"])
def test_a_clean_exit_closes_them(root, ending):
    assert run_script(f"{OPEN_WRITERS}    {ending}", root).stderr == ""
    assert gzip.decompress(stored(f"{root}/text.gz")) == b"text"
    assert stored(f"{root}/big") == bytes(11 << 20)
    assert (stored(f"{root}/cycle"), stored(f"{root}/wrapped")) == (b"cycle", b"wrapped")
    assert gzip.decompress(stored(f"{root}/packed")) == b"packed"
    assert zipfile.ZipFile(io.BytesIO(stored(f"{root}/archive"))).read("inside") == b"zipped"


@pytest.mark.parametrize(
    ("error", "status"), [("RuntimeError", 1), ("KeyboardInterrupt", -signal.SIGINT)]
)
def test_an_uncaught_exception_aborts_them(client, root, error, status):
    code = f"""
    import gc
    gc.disable()  # or the cycle could be closed while all is still well
    {OPEN_WRITERS}
    def fail():
        local = tffs.open(url + "/local", "w")
        local.write("half")
        raise {error}
    fail()
    """
    assert run_script(code, root, status=status).stderr.splitlines()[-1] == error
    assert client.listdir(root) == []


def test_a_daemon_thread_in_its_block_publishes_nothing(client, root):
    code = """
        import threading
        begun = threading.Event()
        def write():
            with tffs.open(url + "/half", "w") as file:
                file.write("half")
                begun.set()
                threading.Event().wait()
        threading.Thread(target=write, daemon=True).start()
        begun.wait()
    """
    run_script(code, root)
    assert client.listdir(root) == []


def test_exit_handlers_and_late_threads_can_write(root):
    code = """
        import atexit, threading
        def write(name):
            tffs.write_many([(f"{url}/{name}{n}", bytes(n << 20)) for n in (1, 9)])
        def late():
            threading.main_thread().join()
            write("thread")
        atexit.register(write, "handler")  # it runs after tffs's own
        tffs.exists(url)
        threading.Thread(target=late).start()
    """
    assert run_script(code, root).stderr == ""
    assert stored(f"{root}/handler9") == stored(f"{root}/thread9") == bytes(9 << 20)


def test_a_write_that_fails_at_exit_is_reported(tmp_path):
    code = """
        file = tffs.open(url, "x")
        file.write("second")
        open(url, "w").close()
    """
    assert "not written" in run_script(code, tmp_path / "file").stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b""]
