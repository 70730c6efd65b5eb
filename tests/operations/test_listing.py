"""`glob` and `walk` against the standard library's, and names that only a store can have."""

import glob
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.faults import FaultServer
from tests.support.trees import ODD_NAMES, build, snapshot

NAMES = "a/a a/ab/b.txt a/ab/.h a/b/a/b.txt a/b/e/ .h/a/a.txt ab b/a/ b/[a] b.txt e/ é/*"
TREE = {name: None if name.endswith("/") else b"x" for name in NAMES.split()}
STEPS = ["a", "b", "e", "*", "**", "**", "?", "a*", "*.txt", ".*", "[ab]", "[!a]*", "[[]a]", "a**"]
PATTERNS = st.builds(
    lambda steps, end: "/".join(steps) + end,
    st.lists(st.sampled_from(STEPS), min_size=1, max_size=4),
    st.sampled_from(["", "", "/"]),
)


@pytest.fixture
def twin(client, tmp_path):
    return build(client, str(tmp_path / "twin"), TREE)


def standard_glob(pattern):
    found = glob.glob(pattern, recursive=True, include_hidden=True)
    # It can repeat a name, and before Python 3.13 gives `x/` for `x/**` whatever `x` is.
    return sorted({path for path in found if os.path.lexists(path)})


@pytest.mark.parametrize(("backend", "examples"), [("local", 400), ("memory", 400), ("minio", 250)])
def test_glob_matches_the_standard_library(client, new_root, twin, backend, examples):
    root = build(client, new_root(backend), TREE)

    @settings(max_examples=examples)
    @given(PATTERNS)
    def check(pattern):
        expected = [root + path.removeprefix(twin) for path in standard_glob(f"{twin}/{pattern}")]
        assert client.glob(f"{root}/{pattern}") == expected

    check()


def test_local_glob_matches_it_with_links_and_relative_patterns(client, twin, monkeypatch):
    monkeypatch.chdir(twin)
    for link, target in {"b/b": "../a/b", "e/a": "missing", "e/b": "../b.txt"}.items():
        os.symlink(target, link)

    @settings(max_examples=400)
    @given(st.sampled_from(["", "./", "a/../", "a//"]), PATTERNS)
    def check(start, pattern):
        expected = [path.replace("//", "/") for path in standard_glob(start + pattern)]
        assert [path.replace("//", "/") for path in client.glob(start + pattern)] == expected

    check()


def test_glob_sends_its_prefix_and_lists_flat_for_two_stars(client, minio):
    build(client, minio.url, TREE)
    with FaultServer(minio.endpoint) as server:
        client.glob(f"{minio.url}/a/ab*", endpoint_url=server.endpoint)
        client.glob(f"{minio.url}/a/**/a/*.txt", endpoint_url=server.endpoint)
        asked = [(r.query["prefix"], "delimiter" in r.query) for r in server.log]
    assert asked == [("a/ab", True), ("a/", False)]


def levels(walk, root, prune=None, **options):
    found = []
    for top, folders, files in walk(root, **options):
        folders[:] = sorted(name for name in folders if name != prune)
        found.append((top.removeprefix(root), folders, sorted(files)))
    return found


def test_walk_matches_os_walk(client, root, twin):
    build(client, root, TREE)
    assert levels(client.walk, root) == levels(os.walk, twin)
    assert levels(client.walk, root, prune="b") == levels(os.walk, twin, prune="b")
    upwards = levels(client.walk, root, topdown=False)
    assert sorted(upwards) == sorted(levels(os.walk, twin))
    tops = [top for top, _, _ in upwards]
    assert all(tops.index(top) < tops.index(top.rpartition("/")[0]) for top in tops[:-1])


@pytest.mark.parametrize("followlinks", [False, True])
def test_walk_treats_links_as_os_walk_does(client, twin, followlinks):
    os.symlink("../a", f"{twin}/e/folder")
    os.symlink("missing", f"{twin}/e/broken")
    ours, theirs = (levels(walk, twin, followlinks=followlinks) for walk in (client.walk, os.walk))
    assert ours == theirs


def test_walk_raises_unless_it_has_a_handler(client, root):
    with pytest.raises(FileNotFoundError):
        list(client.walk(f"{root}/missing"))
    errors = []
    assert list(client.walk(f"{root}/missing", onerror=errors.append)) == []
    assert [error.filename for error in errors] == [f"{root}/missing"]


def test_names_are_literal_and_all_that_is_listed_opens(client, root):
    tree = {name: name.encode() for name in (*ODD_NAMES, "a\ttab", " padded ", "back\\slash")}
    build(client, root, tree)
    assert client.listdir(root) == sorted(tree)
    assert sorted(client.find(root)) == client.glob(f"{root}/*")
    for name in ("*", "take[1].wav"):
        assert client.glob(f"{root}/{glob.escape(name)}") == [f"{root}/{name}"]
        client.remove(f"{root}/{name}")
        del tree[name]
    assert snapshot(client, root) == tree


def test_keys_that_no_disk_could_hold(client, moto):
    keys = ["/lead.txt", "raw//part.txt", "report", "report/q1.csv", "up/../x"]
    for key in (*keys, "/", "inbox/"):
        moto.put(key, b"" if key.endswith("/") else key.encode())
    urls = [f"{moto.url}/{key}" for key in keys]
    assert sorted(client.find(moto.url)) == urls
    assert list(client.read_many(urls)) == [key.encode() for key in keys]
    walked = [
        top + "/" * (top[-1] != "/") + name
        for top, _, files in client.walk(moto.url)
        for name in files
    ]
    assert sorted(walked) == urls
    assert set(urls) < set(client.glob(f"{moto.url}/**"))
    assert client.listdir(f"{moto.url}/report/") == ["q1.csv"]
