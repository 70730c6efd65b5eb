import errno
import os
import pathlib
import pickle

import pytest

import tffs
from tests.support.faults import FaultServer, deny
from tests.support.trees import build, snapshot
from tffs import gfile
from tffs.gfile.errors import translated

TREE = {"f": b"12", "d/a": b"a", "d/[x]": b"x", "d/s/c": b"c"}


@pytest.fixture(params=["local", "memory", "minio"])
def top(request, new_root):
    url = new_root(request.param)
    tffs.flush_caches()  # the default client learns the endpoint anew
    yield build(tffs, url, TREE)
    tffs.flush_caches()


def test_questions(top):
    assert [gfile.exists(f"{top}/{name}") for name in ("f", "d", "no", "f/x")] == [
        True,
        True,
        False,
        False,
    ]
    assert [gfile.isdir(f"{top}/{name}") for name in ("f", "d", "no")] == [False, True, False]
    stat = gfile.stat(path=f"{top}/f".encode())
    assert (stat.length, stat.is_directory) == (2, False)
    assert stat.mtime_nsec == tffs.stat(f"{top}/f").mtime_ns
    assert gfile.listdir(tffs.Path(top, "d")) == ["[x]", "a", "s"]


def test_walk(top):
    levels = [(f"{top}/d", ["s"], ["[x]", "a"]), (f"{top}/d/s", [], ["c"])]
    assert list(gfile.walk(top=f"{top}/d")) == levels
    assert list(gfile.walk(f"{top}/d", topdown=False)) == levels[::-1]
    failures = []
    assert (
        list(gfile.walk(f"{top}/no"))
        == list(gfile.walk(f"{top}/no", onerror=failures.append))
        == []
    )
    assert [type(error) for error in failures] == [gfile.errors.NotFoundError]


def test_changes(top):
    for _ in range(2):
        gfile.mkdir(f"{top}/one")
        gfile.makedirs(f"{top}/two/three")
    gfile.copy(src=f"{top}/f", dst=f"{top}/d/a", overwrite=True)
    gfile.rename(src=f"{top}/d/a", dst=f"{top}/d/s/c", overwrite=True)
    gfile.rename(f"{top}/d/s", f"{top}/moved")
    gfile.remove(f"{top}/f")
    gfile.rmtree(f"{top}/d/[x]")
    gfile.rmtree(f"{top}/two")
    assert {k: v for k, v in snapshot(tffs, top).items() if k != "d/"} == {
        "moved/c": b"12",
        "one/": None,
    }


def test_each_failure_has_both_names_and_changes_nothing(top):
    cases = [
        (gfile.stat, ["no"], gfile.NotFoundError, FileNotFoundError),
        (gfile.GFile, ["no"], gfile.NotFoundError, FileNotFoundError),
        (gfile.rmtree, ["no"], gfile.NotFoundError, FileNotFoundError),
        (gfile.mkdir, ["no/x"], gfile.NotFoundError, FileNotFoundError),
        (gfile.listdir, ["f"], gfile.NotFoundError, NotADirectoryError),
        (gfile.mkdir, ["f"], gfile.AlreadyExistsError, FileExistsError),
        (gfile.copy, ["f", "d/a"], gfile.AlreadyExistsError, FileExistsError),
        (gfile.rename, ["f", "d"], gfile.AlreadyExistsError, FileExistsError),
        (gfile.makedirs, ["f"], gfile.FailedPreconditionError, FileExistsError),
        (gfile.remove, ["d"], gfile.FailedPreconditionError, IsADirectoryError),
        (gfile.GFile, ["d"], gfile.FailedPreconditionError, IsADirectoryError),
        (gfile.copy, ["d", "new"], gfile.InvalidArgumentError, IsADirectoryError),
        (lambda *names: gfile.rename(*names, True), ["d/s", "d"], gfile.OpError, OSError),
    ]
    for call, names, theirs, pythons in cases:
        with pytest.raises(theirs) as caught:
            call(*(f"{top}/{name}" for name in names))
        assert isinstance(caught.value, pythons)
        assert top in caught.value.message
    assert snapshot(tffs, top) == TREE


def test_a_file_survives_being_put_onto_itself(top):
    gfile.copy(f"{top}/f", f"{top}/f", overwrite=True)
    gfile.rename(f"{top}/f", f"{top}/f", overwrite=True)
    gfile.rename(f"{top}/d", f"{top}/d", overwrite=True)
    assert snapshot(tffs, top) == TREE


def test_rmtree_spares_the_target_of_a_link(tmp_path):
    build(tffs, str(tmp_path / "kept"), TREE)
    (tmp_path / "doomed").mkdir()
    for link in ("link", "doomed/link"):
        (tmp_path / link).symlink_to(tmp_path / "kept")
    gfile.rmtree(tmp_path / "link")
    gfile.rmtree(tmp_path / "doomed")
    assert os.listdir(tmp_path) == ["kept"]
    assert snapshot(tffs, str(tmp_path / "kept")) == TREE


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("**", "! * - [ ] ^ a b d"),
        ("**/*", "d/e"),
        ("[a-c]", "a b"),
        ("[^a-d!]", "* - [ ] ^"),
        ("[!a-d^]", "! * - [ ]"),
        (r"\*", "*"),
        (r"\a", "a"),
        (r"[\]\-a]", "- ] a"),
        (r"[\!]", "!"),
        (r"[a\-d]", "- a d"),
        ("[]a]", "] a"),
        (r"[\^]", "^"),
        (r"[^\!\]\-a-z]", "* [ ^"),
        ("[", "["),
        ("{a,b}", ""),
    ],
)
def test_glob_reads_tensorflows_grammar(new_root, pattern, expected):
    top = build(tffs, new_root("memory"), dict.fromkeys([*"!*-[]^ab", "d/e/f"], b""))
    assert gfile.glob(f"{top}/{pattern}") == [f"{top}/{name}" for name in expected.split()]


def test_glob_takes_several_patterns(top):
    assert gfile.glob(pattern=[f"{top}/?", "", f"{top}/d/a"]) == [
        f"{top}/{n}" for n in ("d", "f", "d/a")
    ]


def test_names():
    assert gfile.join("s3://bucket", "a", pathlib.Path("b")) == "s3://bucket/a/b"
    assert {"", "file", "ram", "s3"} <= set(gfile.get_registered_schemes())
    assert not gfile.exists("") and not gfile.isdir("")
    gfile.makedirs(os.path.dirname("bare.txt"))
    with pytest.raises(gfile.InvalidArgumentError, match="lost part"):
        gfile.exists("s3:/bucket")


def test_a_denial_is_not_absence(moto):
    with FaultServer(moto.endpoint) as server:
        server.always(deny)
        path = tffs.Path(moto.url, "a", endpoint_url=server.endpoint)
        for call in (gfile.exists, gfile.isdir, lambda top: list(gfile.walk(top))):
            with pytest.raises(gfile.PermissionDeniedError):
                call(path)


@pytest.mark.parametrize(
    ("code", "status"),
    [
        (errno.ENOENT, 5),
        (errno.EISDIR, 9),
        (errno.ENOSPC, 8),
        (errno.ETIMEDOUT, 4),
        (errno.ESTALE, 10),
        (errno.EBADMSG, 15),
        (errno.ENOTSUP, 12),
        (errno.ECONNREFUSED, 14),
        (errno.EIO, 2),
    ],
)
def test_an_error_keeps_its_fields_through_a_pickle(code, status):
    cause = tffs.errors.os_error(code, "mem://a")
    with pytest.raises(gfile.OpError) as caught, translated:
        raise cause
    assert caught.value.__cause__ is cause
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.error_code, error.errno, error.filename) == (status, code, "mem://a")
    assert str(error) == error.message == str(cause)
    assert isinstance(error, ConnectionError if status == 14 else type(cause))


def test_programs_can_raise_the_errors_themselves():
    error = gfile.errors.NotFoundError(None, None, "gone")
    assert (str(error), error.op, error.error_code) == ("gone", None, gfile.errors.NOT_FOUND)
