import errno
import os
import random
import subprocess
import sys

import pytest

import tffs
from tests.support.counting import KIB, MIB
from tests.support.servers import wait_until


def read_anew(folder, url, **options):
    """Reads with an empty memory cache, as another process would."""
    with tffs.Client(cache_dir=folder, **options) as client:
        return client.read_bytes(url), client.metrics()


def entries(folder):
    return sorted(folder.glob("*/*.tffs"))


@pytest.mark.parametrize("size", [1, 100_000, 5 * MIB + 3])
def test_a_second_epoch_moves_no_body_and_a_new_version_does(minio, tmp_path, size):
    for seed in (1, 2):
        minio.put("f", data := random.Random(seed).randbytes(size))
        found, first = read_anew(tmp_path, f"{minio.url}/f")
        assert (found, first.bytes_read) == (data, size)
        found, second = read_anew(tmp_path, f"{minio.url}/f")
        assert (found, second.bytes_read) == (data, 0)
    assert len(entries(tmp_path)) == 1


def test_ranges_are_kept_too(minio, tmp_path):
    minio.put("f", data := random.Random(0).randbytes(4 * MIB))
    ranges = [(2_000_001, 2_000_100), (5, 9), (3_000_000, 3_300_000)]
    moved = []
    for _ in range(2):
        with tffs.Client(cache_dir=tmp_path) as client:
            assert list(client.read_ranges(f"{minio.url}/f", ranges)) == [
                data[a:b] for a, b in ranges
            ]
            moved.append(client.metrics().bytes_read)
    assert moved[0] < MIB
    assert moved[1] == 0


def test_a_deleted_object_is_not_served(minio, tmp_path):
    minio.put("f", b"data")
    read_anew(tmp_path, f"{minio.url}/f")
    tffs.remove(f"{minio.url}/f")
    with pytest.raises(FileNotFoundError):
        read_anew(tmp_path, f"{minio.url}/f")


def test_processes_share_it(minio, tmp_path):
    for n in range(8):
        minio.put(str(n), bytes([n]) * (MIB + n * 300 * KIB))
    script = f"""
import tffs
tffs.configure(cache_dir={str(tmp_path)!r})
for n in range(8):
    assert tffs.read_bytes("{minio.url}/%d" % n) == bytes([n]) * ({MIB} + n * {300 * KIB})
"""
    workers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(3)]
    assert [worker.wait() for worker in workers] == [0, 0, 0]
    assert [read_anew(tmp_path, f"{minio.url}/{n}")[1].bytes_read for n in range(8)] == [0] * 8


@pytest.mark.parametrize("seed", range(12))
def test_damage_costs_a_refetch_and_never_a_wrong_byte(server, tmp_path, seed):
    data, source = server.put("f", 300 * KIB), random.Random(seed)
    read_anew(tmp_path, "counted://f")
    (entry,) = entries(tmp_path)
    stored = bytearray(entry.read_bytes())
    at = source.randrange([60, 1064, len(stored)][seed % 3])
    if seed % 2:
        del stored[at:]  # as a kill leaves it
    else:
        stored[at] ^= 1
    entry.write_bytes(stored)
    with tffs.Client(cache_dir=tmp_path) as client:
        # Ranges escape the checksum of the whole file, so only the entry's seals guard them.
        assert list(client.read_ranges("counted://f", [(1, None), (0, 1)])) == [data[1:], data[:1]]
    server.reads.clear()
    assert read_anew(tmp_path, "counted://f")[0] == data
    assert server.reads == []


def test_bytes_that_fail_their_checksum_are_not_kept(server, tmp_path):
    data = server.put("f", 2 * MIB)
    server.flip_at = MIB
    with pytest.raises(tffs.IntegrityError):
        read_anew(tmp_path, "counted://f")
    server.flip_at = None
    assert read_anew(tmp_path, "counted://f")[0] == data


def test_a_full_disk_costs_only_a_refetch(server, tmp_path, monkeypatch):
    data = server.put("f", MIB)

    def half_then_full(descriptor, pages, offset, real=os.pwrite):
        real(descriptor, pages[: len(pages) // 2], offset)
        raise OSError(errno.ENOSPC, "full")

    with monkeypatch.context() as patch:
        patch.setattr(os, "pwrite", half_then_full)
        assert read_anew(tmp_path, "counted://f")[0] == data
    assert read_anew(tmp_path, "counted://f")[0] == data
    assert server.bytes_read == 2 * MIB


def test_it_is_bounded_private_and_spares_other_files(server, tmp_path):
    with tffs.Client(cache_dir=tmp_path, cache_dir_limit="8MiB") as client:
        disk = client.disk_cache()
        strangers = [tmp_path / "mine.tffs", tmp_path / disk.directory / "notes.tffs"]
        for path in strangers:
            path.write_text("keep")
        for n in range(40):
            server.put(str(n), 500 * KIB if n else 20 * MIB, n)
            client.read_bytes(f"counted://{n}")
            assert disk.usage()[1] <= 8 * MIB
        assert disk.usage()[1] > 6 * MIB
        ours = [tmp_path / disk.directory, *set(entries(tmp_path)) - set(strangers)]
        assert not any(path.stat().st_mode & 0o077 for path in ours)
        disk.clear()
        assert disk.usage() == (0, 0)
    assert [path.read_text() for path in strangers] == ["keep", "keep"]


def test_the_pruning_thread_applies_a_lower_limit(server, tmp_path):
    for n in range(8):
        server.put(str(n), MIB, n)
        read_anew(tmp_path, f"counted://{n}")
    with tffs.Client(cache_dir=tmp_path, cache_dir_limit="3MiB") as client:
        client.read_bytes("counted://0")
        wait_until(lambda: client.disk_cache().usage()[1] <= 3 * MIB)
    server.reads.clear()
    read_anew(tmp_path, "counted://0")
    assert server.reads == []


def test_a_directory_that_others_can_open_is_refused(tmp_path):
    (tmp_path / f"tffs-{os.geteuid()}").mkdir()
    (tmp_path / f"tffs-{os.geteuid()}").chmod(0o777)
    with pytest.raises(PermissionError, match="only you"):
        read_anew(tmp_path, "mem://x")
