import os
import time

import pytest

from tests.support.command import fails, fill, ok

TREE = {"a.log": b"1", "dir/b.log": b"x" * 2048, "dir/deep/c.txt": b"333"}


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        ((), TREE),
        (("-name", "*.log"), ["a.log", "dir/b.log"]),
        (("--name", "a.*", "--name", "?.txt"), ["a.log", "dir/deep/c.txt"]),
        (("--min-size", "2K"), ["dir/b.log"]),
        (("--min-size", "2", "--max-size", "3"), ["dir/deep/c.txt"]),
        (("--max-size", "0"), []),
        (("--older-than", "1d"), ["a.log"]),
        (("--newer-than", "1.5h", "--name", "*.log"), ["dir/b.log"]),
    ],
)
def test_find_tests(tests, expected):
    fill("top", TREE)
    os.utime("top/a.log", (time.time() - 2 * 86400,) * 2)
    assert sorted(ok("find", "top", *tests).lines) == [f"top/{name}" for name in expected]


def test_find_on_each_backend(root):
    fill(root, TREE)
    found = ok("find", f"{root}/dir", f"{root}/a.log", "--newer-than", "1h", "-0").raw
    assert sorted(found.split(b"\0")) == [b"", *(f"{root}/{name}".encode() for name in TREE)]
    assert "missing" in fails("find", f"{root}/missing")


@pytest.mark.parametrize("test", [("--older-than", "7"), ("--min-size", "big")])
def test_a_bad_value_shows_a_good_one(test):
    assert "write it like" in fails("find", *test, status=2)


def test_du(root):
    fill(root, TREE)
    assert ok("du", root).lines == [f"3\t{root}/dir/deep", f"2051\t{root}/dir", f"2052\t{root}"]
    assert ok("du", "-d", "1", root).lines == [f"2051\t{root}/dir", f"2052\t{root}"]
    assert ok("du", "-sh", root).lines == [f"   2.0 KiB\t{root}"]
    assert ok("du", "-sc", "--json", f"{root}/a.log", f"{root}/dir").records == [
        {"url": f"{root}/a.log", "size": 1, "files": 1},
        {"url": f"{root}/dir", "size": 2051, "files": 2},
        {"url": None, "size": 2052, "files": 3},
    ]


def test_du_does_not_count_links():
    fill(".", TREE)
    os.symlink("dir", "to-dir")
    os.symlink("a.log", "to-file")
    assert ok("du", "-s").lines == ["2052\t."]
