"""What an ordinary user may and may not replace."""

import errno
import os
import struct
import tempfile
from pathlib import Path

import pytest

from tests.support.processes import NOBODY, unprivileged
from tests.support.trees import staging_files

as_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can give files away")
ACCESS_LIST = "system.posix_acl_access"


@pytest.fixture
def folder(client):
    """A directory that the unprivileged user can reach and owns, with a `file` of theirs."""
    with tempfile.TemporaryDirectory() as name:
        client.write_text(f"{name}/file", "old")
        client.sync(name, name, exclude="nothing")  # loads the filter's library
        for path in (name, f"{name}/file") if os.getuid() == 0 else ():
            os.chown(path, NOBODY, NOBODY)
        yield Path(name)


def refusal(folder, call):
    def attempt():
        with pytest.raises(PermissionError) as caught:
            call()
        return caught.value

    return unprivileged(folder, attempt)


def test_a_read_only_file_is_not_replaced(client, folder):
    (folder / "other").write_text("new")
    (folder / "file").chmod(0o444)
    assert refusal(folder, lambda: client.write_text("file", "new")).filename == "file"
    assert refusal(folder, lambda: client.copy("other", "file", overwrite=True)).filename == "file"
    assert (folder / "file").read_text() == "old"


def test_a_read_only_directory_needs_atomic_off(client, folder):
    folder.chmod(0o555)
    assert "atomic=False" in str(refusal(folder, lambda: client.write_text("file", "new")))
    assert "atomic=False" not in str(refusal(folder, lambda: client.write_text("other", "new")))
    unprivileged(folder, lambda: client.write_text("file", "new", atomic=False))
    assert (folder / "file").read_text() == "new"


def test_a_directory_that_cannot_be_listed_takes_writes_and_moves(client, folder):
    folder.chmod(0o300)

    def write():
        client.write_text("file", "new")
        client.write_text("mem://dropped", "moved")
        client.rename("mem://dropped", "moved")

    unprivileged(folder, write)
    assert ((folder / "file").read_text(), (folder / "moved").read_text()) == ("new", "moved")


def test_an_unreadable_directory_is_not_taken_for_an_empty_one(client, folder):
    def prepare():
        client.write_many({"src/closed/a": b"a", "src/b": b"b", "dst/closed/a": b"a"})
        os.chmod("src/closed", 0)

    unprivileged(folder, prepare)
    for call in (
        lambda: client.sync("src", "dst", delete=True),
        lambda: list(client.walk("src")),
        lambda: list(client.find("src")),
        lambda: client.glob("src/*/*"),
        lambda: client.exists("src/closed/a"),
    ):
        assert refusal(folder, call).filename.startswith("src/closed")
    report = unprivileged(folder, lambda: client.sync("src", "dst", True, exclude="closed/"))
    assert (report.deleted, (folder / "dst/closed/a").read_text()) == ([], "a")
    assert refusal(folder, lambda: client.rmtree("src")).filename == "src/closed"


@as_root
def test_root_keeps_the_owner(client, folder):
    client.write_text(folder / "file", "new")
    assert (folder / "file").stat()[4:6] == (NOBODY, NOBODY)


@as_root
@pytest.mark.parametrize(
    ("owner", "groups", "group", "mode"), [(0, [77], 77, 0o664), (NOBODY, [], NOBODY, 0o644)]
)
def test_nobody_gains_a_right_where_the_owner_is_not_kept(
    client, folder, owner, groups, group, mode
):
    os.chown(folder / "file", owner, 77)
    os.chmod(folder / "file", 0o6664)
    unprivileged(folder, lambda: client.write_text("file", "new"), groups)
    found = (folder / "file").stat()
    assert (found.st_gid, found.st_mode & 0o7777) == (group, mode)


@as_root
def test_anothers_file_in_a_sticky_directory_needs_atomic_off(client, folder):
    for path, mode in ((folder, 0o1777), (folder / "file", 0o666)):
        os.chown(path, 0, 0)
        path.chmod(mode)
    assert "atomic=False" in str(refusal(folder, lambda: client.write_text("file", "new")))
    assert ((folder / "file").read_text(), staging_files(folder)) == ("old", [])


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="needs Linux's access lists")
def test_an_access_list_is_kept_and_none_is_gained(client, folder):
    # The owner, user 1234, the group, the mask and others, in the kernel's layout.
    rules = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    listed = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *rule) for rule in rules)
    (folder / "plain").write_text("old")
    try:
        os.setxattr(folder / "file", ACCESS_LIST, listed)
    except OSError as error:
        assert error.errno == errno.ENOTSUP
        pytest.skip("this disk has no access lists")
    os.setxattr(folder, "system.posix_acl_default", listed)
    client.write_many({folder / "file": b"new", folder / "plain": b"new"})
    assert os.getxattr(folder / "file", ACCESS_LIST) == listed
    assert ACCESS_LIST not in os.listxattr(folder / "plain")
