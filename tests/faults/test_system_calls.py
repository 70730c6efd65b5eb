"""Fails each system call of each local change in turn, before and after it does its work."""

import errno
import fcntl
import io
import itertools
import os
import resource
import signal
from functools import partial
from threading import current_thread, main_thread

import pytest

from tests.support.changes import BETWEEN, CASES, Scene
from tests.support.processes import in_fork
from tests.support.trees import build, snapshot, staging_files

CHANGING = "write sendfile fsync utime fchown fchmod link rename replace unlink mkdir rmdir"
OTHERS = [(os, name) for name in ("open", "dup", "scandir", "stat", "fstat")]
OTHERS += [(io, "FileIO"), (fcntl, "flock")]
CALLS = [(os, name) for name in CHANGING.split()] + OTHERS
# The error, and whether the call does its work first, as one on a network mount can.
FAULTS = {
    "before": (partial(OSError, errno.EIO, "Injected"), False),
    "after": (partial(OSError, errno.EIO, "Injected"), True),
    "ctrl-c": (KeyboardInterrupt, True),
}


def fail_nth(patch, nth, make_error, after):
    """Returns a list that gets the name of the call that was failed."""
    counter, failed = itertools.count(1), []

    def faulty(name, real, *arguments, **options):
        can_fail = make_error is not KeyboardInterrupt or current_thread() is main_thread()
        if not can_fail or next(counter) != nth:
            return real(*arguments, **options)
        failed.append(name)
        if after and name in CHANGING.split():
            real(*arguments, **options)
        raise make_error()

    for module, name in CALLS:
        patch.setattr(module, name, partial(faulty, name, getattr(module, name)))
    return failed


@pytest.mark.parametrize(
    ("name", "source", "target"),
    [(name, "local", "local") for name in CASES]
    + [(name, *ends) for name in BETWEEN for ends in (("memory", "local"), ("local", "memory"))],
)
def test_each_call_fails_in_turn(client, new_root, monkeypatch, name, source, target):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # it only costs time here
    case, roots, numbers = CASES[name], (new_root(source), new_root(target)), itertools.count()

    def new_scene():
        return Scene(client, *(f"{root}/{next(numbers)}" for root in roots))

    scene = new_scene()
    assert scene.run(case, client) is None
    finished, errors = scene.state(), 0
    for fault in FAULTS.values():
        for nth in itertools.count(1):
            scene = new_scene()
            with monkeypatch.context() as patch:
                failed = fail_nth(patch, nth, *fault)
                error = scene.run(case, client)
            assert not staging_files(scene.b), (nth, failed)
            scene.judge(case, error, finished)
            errors += error is not None
            if not failed:
                break
    assert errors >= len(FAULTS)


BIG = bytes(300_000)
FILLERS = {
    "write": lambda client, root: client.write_bytes(f"{root}/dst/f", BIG),
    "text": lambda client, root: client.write_text(f"{root}/dst/f", "x" * len(BIG)),
    "copy": lambda client, root: client.copy(f"{root}/src/f", f"{root}/dst/f", True),
    "sync": lambda client, root: client.sync(f"{root}/src", f"{root}/dst", delete=True),
    "merge": lambda client, root: client.rename(f"{root}/src", f"{root}/dst", True),
}


@pytest.mark.parametrize("name", FILLERS)
def test_a_disk_that_takes_only_part_of_a_file(client, tmp_path, name):
    tree = {"src/f": BIG, "dst/f": b"old", "dst/extra": b"x"}
    root = build(client, str(tmp_path), tree)

    def fill():
        # As on a full disk, the kernel writes what fits and then refuses.
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        with pytest.raises(OSError) as caught:
            FILLERS[name](client, root)
        return caught.value

    error = in_fork(fill)
    assert (error.errno, error.filename) == (errno.EFBIG, f"{root}/dst/f")
    assert (snapshot(client, root), staging_files(root)) == (tree, [])


def test_a_write_that_met_a_full_disk_is_not_published_once_there_is_room(client, tmp_path):
    def no_room(descriptor, data):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    file = client.open(tmp_path / "f", "wb")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError, match="free some space"):
        patch.setattr(os, "write", no_room)
        file.write(BIG)
    with pytest.raises(OSError, match="earlier write failed"):
        file.close()
    assert os.listdir(tmp_path) == []


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_device_is_reported_at_close(client):
    with pytest.raises(OSError) as caught, client.open("/dev/full", "w") as file:
        file.write("buffered")
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, "/dev/full")
