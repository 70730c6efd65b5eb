"""Small files on their way to S3 with no thread for each keep the promises of any other write."""

import threading

import pytest

import tffs
from tests.support import faults
from tests.support.faults import FaultServer
from tests.support.trees import build
from tffs.operations import pace, sender

FILES = {f"d{n % 3}/{n}": bytes([n]) * n for n in range(40)}


@pytest.fixture
def server(minio):
    with FaultServer(minio.endpoint) as server:
        yield server


@pytest.fixture
def upload(client, minio, server, tmp_path, monkeypatch):
    """Copies FILES through the fault server, with a disk and a link that never seem slow."""
    monkeypatch.setattr(sender, "SLOW_READ_S", 60)
    monkeypatch.setattr(sender, "OVERDUE_S", 60)
    src = build(client, str(tmp_path), FILES)

    def run(overwrite=False, progress=None, **options):
        with tffs.Client(endpoint_url=server.endpoint, retry_delay=0, **options) as own:
            return own.copytree(src, f"{minio.url}/dst", overwrite, progress=progress)

    return run


def arrived(minio):
    return {key.removeprefix("dst/"): minio.get(key) for key in minio.keys()}  # noqa: SIM118


def finishing_threads(upload):
    by_count = {0: threading.current_thread()}
    upload(progress=lambda now: by_count.setdefault(now.files_done, threading.current_thread()))
    return set(by_count.values())


def test_the_caller_sends_each_file_once_with_its_options(upload, minio, server):
    seen = []
    report = upload(progress=seen.append, content_type="text/x-test")
    total = sum(map(len, FILES.values()))
    assert (arrived(minio), report.copied, report.bytes_copied) == (FILES, sorted(FILES), total)
    assert server.operations().count("PutObject") == len(FILES)
    assert minio.head("dst/d1/1")["ContentType"] == "text/x-test"
    assert seen[-1] == (len(FILES), len(FILES), total, total)


def test_no_thread_is_needed(upload):
    assert finishing_threads(upload) == {threading.current_thread()}


def test_a_slow_disk_gets_threads(upload, minio, monkeypatch):
    monkeypatch.setattr(pace, "CREDIT_S", 1e-9)
    monkeypatch.setattr(sender, "SLOW_READ_S", 0)
    assert len(finishing_threads(upload)) > 1
    assert arrived(minio) == FILES


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(
    "fault",
    [
        faults.throttle,
        faults.drop_request,
        faults.drop_reply,
        faults.empty_200,
        faults.error_in_200,
        faults.corrupt_upload,
    ],
)
def test_a_passing_fault_is_retried(upload, minio, server, fault, overwrite):
    rule = server.inject(fault, lambda request: request.body, nth=2, times=3)
    assert upload(overwrite).copied == sorted(FILES)
    assert (arrived(minio), rule.hits) == (FILES, 3)


def test_a_store_without_checksums_or_conditions_takes_the_files(upload, minio, server):
    server.always(faults.not_implemented, lambda request: "if-none-match" in request.headers)
    server.always(faults.old_store)
    upload()
    assert arrived(minio) == FILES


def test_a_file_that_appears_meanwhile_is_not_overwritten(upload, minio, server):
    def forestall(request, forward):
        minio.put(request.key, b"theirs")
        return forward(request)

    server.inject(forestall, lambda request: request.key == "dst/d1/7")
    with pytest.raises(FileExistsError) as caught:
        upload()
    assert caught.value.filename == f"{minio.url}/dst/d1/7"
    assert minio.get("dst/d1/7") == b"theirs"
    assert "d1/7" in caught.value.report.not_done


def test_one_late_reply_holds_up_no_other_file(upload, minio, server):
    hold = server.hold("PutObject")
    upload(progress=lambda now: now.files_done == len(FILES) - 1 and hold.release(), max_workers=6)
    assert arrived(minio) == FILES


def test_a_reply_that_never_comes_is_timed_out(upload, minio, server, monkeypatch):
    monkeypatch.setattr(sender, "OVERDUE_S", 0.05)
    rule = server.inject(faults.stall_request, "PutObject")
    upload(read_timeout=0.5)
    assert (arrived(minio), rule.hits) == (FILES, 1)


def test_after_a_failure_the_call_waits_for_what_is_on_its_way(upload, minio, server):
    hold = server.hold("PutObject")

    def stop(now):
        if now.files_done:
            threading.Timer(0.3, hold.release).start()
            raise RuntimeError("stop")

    with pytest.raises(RuntimeError, match="stop"):
        upload(progress=stop)
    held = next(request.key for request in server.log if request.operation == "PutObject")
    assert all(request.status for request in server.log)
    assert held in minio.keys()  # noqa: SIM118
    assert arrived(minio).items() <= FILES.items()


def test_a_file_that_has_grown_since_it_was_listed_arrives_whole(upload, minio, server, tmp_path):
    grown, listed = bytes(3 << 20), threading.Event()

    def grow(request, forward):
        assert listed.wait(60)
        (tmp_path / "d1/1").write_bytes(grown)
        return forward(request)

    server.inject(grow, "ListObjectsV2")
    upload(progress=lambda now: now.files_total == len(FILES) and listed.set())
    assert arrived(minio) == FILES | {"d1/1": grown}
