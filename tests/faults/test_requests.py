"""Fails each request of each change to a store in turn, before and after it does its work."""

import itertools

import pytest

import tffs
from tests.support.changes import CASES, Scene
from tests.support.faults import FaultServer, drop_reply, internal_error
from tests.support.trees import staging_files, stored
from tests.support.uploads import live_uploads

MIB = 1 << 20
# The fault, how many attempts the client has, and which requests can meet it.
FAULTS = [
    (internal_error, 1, None),
    (drop_reply, 1, lambda request: request.is_change),
    (drop_reply, 3, lambda request: request.is_change),
]
ACROSS = [("minio", "local"), ("local", "minio")]


def each_failure(minio):
    """Yields a client whose Nth request will fail, and the attempts that it has."""
    with FaultServer(minio.endpoint) as server:
        for fault, attempts, when in FAULTS:
            options = {"max_attempts": attempts, "retry_delay": 0, "part_size": 5 * MIB}
            with tffs.Client(endpoint_url=server.endpoint, **options) as client:
                for nth in itertools.count(1):
                    server.clear()
                    rule = server.inject(fault, when, nth=nth)
                    yield client, attempts
                    if not rule.hits:
                        break


@pytest.mark.parametrize(
    ("name", "source", "target"),
    [(name, "minio", "minio") for name in CASES]
    + [(name, *ends) for name in ("move over", "move tree") for ends in ACROSS],
)
def test_each_request_fails_in_turn(client, minio, tmp_path, name, source, target):
    case, roots, numbers = CASES[name], {"minio": minio.url, "local": tmp_path}, itertools.count()

    def new_scene():
        return Scene(client, *(f"{roots[side]}/{next(numbers)}" for side in (source, target)))

    scene = new_scene()
    assert scene.run(case, client) is None
    finished, errors = scene.state(), 0
    for faulty, attempts in each_failure(minio):
        error = (scene := new_scene()).run(case, faulty)
        assert attempts == 1 or error is None
        scene.judge(case, error, finished)
        errors += error is not None
    assert errors
    assert not staging_files(tmp_path)


@pytest.mark.parametrize("mode", ["w", "x", "a"])
def test_each_request_of_a_write_in_parts_fails_in_turn(client, minio, mode):
    data, errors = bytes(5 * MIB + 1), 0
    old = None if mode == "x" else b"old"
    new = old + data if mode == "a" else data
    for number, (faulty, attempts) in enumerate(each_failure(minio)):
        url = f"{minio.url}/{number}.bin"
        if old:
            client.write_bytes(url, old)
        try:
            faulty.write_bytes(url, data, mode=mode)
            allowed = [new]
        except OSError as error:
            assert (attempts, error.filename) == (1, url)
            allowed, errors = [old, new], errors + 1
        is_whole = stored(url) in allowed
        assert is_whole
        assert live_uploads(url) == []
    assert errors >= 4
