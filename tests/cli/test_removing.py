import os

import pytest

import tffs
from tests.support.command import contents, fails, fill, ok

TREE = {"a.tmp": b"1", "b": b"2", "dir/c.tmp": b"3", "dir/deep/d": b"4"}


def test_files_trees_and_patterns(root):
    fill(root, TREE)
    assert "rm -r" in fails("rm", f"{root}/dir")
    assert "rm -r" in fails("rm", f"{root}/dir/")
    assert len(ok("rm", f"{root}/**/*.tmp").lines) == 2
    assert contents(root) == {"b": b"2", "dir/deep/d": b"4"}
    ok("rm", "-r", f"{root}/dir", f"{root}/dir/deep", f"{root}/b", f"{root}/b")
    assert tffs.listdir(root) == []


@pytest.mark.parametrize("name", ["missing", "missing/", "missing*"])
def test_only_force_forgives_a_missing_name(root, name):
    assert f"{root}/missing" in fails("rm", "-r", f"{root}/{name}")
    assert ok("rm", "-rf", f"{root}/{name}").err == ""


def test_only_empty_directories_go_with_d(root):
    fill(root, TREE)
    tffs.mkdir(f"{root}/empty")
    ok("rm", "-d", f"{root}/empty")
    fails("rm", "-d", f"{root}/dir")
    fails("rm", "-d", "--dry-run", f"{root}/dir")
    assert tffs.listdir(root) == ["a.tmp", "b", "dir"]


def test_a_name_with_a_star_is_only_itself(root):
    fill(root, {"a*": b"", "ab": b"", "[b]": b"", "b": b""})
    ok("rm", f"{root}/a*", f"{root}/[b]")
    fails("rm", "--literal", f"{root}/a*")
    assert contents(root) == {"ab": b"", "b": b""}


def test_a_broken_link_named_like_a_pattern_is_only_itself():
    fill(".", {"kept": b""})
    os.symlink("nowhere", "*")
    ok("rm", "*")
    assert os.listdir() == ["kept"]


def test_links_are_removed_and_not_followed():
    fill("target", TREE)
    os.symlink("target", "link")
    assert ok("rm", "-r", "--dry-run", "link").lines == ["would delete link"]
    fails("rm", "-r", "link/")
    ok("rm", "-r", "link")
    assert os.listdir() == ["target"]
    assert contents("target") == TREE


@pytest.mark.parametrize(
    "spelling", ["/", "//", "/.", "/usr/..", "file:///", "/*", "/?*/", "../" * 40, "to-root/"]
)
def test_the_root_of_the_disk_is_preserved(spelling, monkeypatch):
    calls = []
    for name in ("remove", "rmtree", "rmdir", "scantree"):
        monkeypatch.setattr(tffs.Client, name, lambda *given, **_: calls.append(given))
    os.symlink("/", "to-root")
    assert "--no-preserve-root" in fails("rm", "-rf", "--dry-run", "other", spelling)
    assert calls == []


@pytest.mark.parametrize("spelling", ["s3://{}", "s3://{}/", "S3A://{}", "s3://{}/*", "s3://{}/**"])
def test_the_root_of_a_bucket_is_preserved(s3, spelling):
    fill(s3.url, TREE)
    assert "--no-preserve-root" in fails("rm", "-rf", f"{s3.url}/b", spelling.format(s3.name))
    assert contents(s3.url) == TREE
    ok("rm", "-r", "--no-preserve-root", spelling.format(s3.name))
    assert s3.keys() == []


def test_a_narrower_pattern_at_the_root_needs_no_flag(s3):
    fill(s3.url, TREE)
    ok("rm", "-r", f"{s3.url}/d*")
    assert s3.keys() == ["a.tmp", "b"]
