import glob
import os
import pathlib
import pickle
import tempfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tffs
from tests.support.faults import FaultServer, deny
from tests.support.processes import run_script
from tests.support.trees import ODD_NAMES, build, snapshot
from tffs import Path

TREE = {"a.txt": b"1", "B.TXT": b"2", ".rc": b"3", "d/a.txt": b"4", "d/e/f.py": b"5", "g/": None}
places = st.sampled_from(["a.txt", "d", "d/a.txt", "d/e", "g", "g/new", "new"])
CALLS = {
    "write_text": lambda path, _: path.write_text("é\n"),
    "write_bytes": lambda path, _: path.write_bytes(b"12"),
    "read_bytes": lambda path, _: path.read_bytes(),
    "touch": lambda path, _: path.touch(exist_ok=False),
    "mkdir": lambda path, _: path.mkdir(),
    "mkdir -p": lambda path, _: path.mkdir(parents=True, exist_ok=True),
    "unlink": lambda path, _: path.unlink(),
    "unlink -f": lambda path, _: path.unlink(missing_ok=True),
    "rmdir": lambda path, _: path.rmdir(),
    "kind": lambda path, _: (path.exists(), path.is_dir(), path.is_file()),
    "size": lambda path, _: path.is_dir() or path.stat().st_size,
    "iterdir": lambda path, _: sorted(child.name for child in path.iterdir()),
    "rglob": lambda path, _: sorted(str(p.relative_to(path)) for p in path.rglob("*")),
    "samefile": lambda path, other: path.samefile(other),
    "rename": lambda path, other: path.rename(other) == other,
}


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except OSError:
        return OSError


def below(base, paths):
    return [str(path.relative_to(base)) for path in paths]


@pytest.fixture(params=["local", "memory", "minio"])
def base(request, new_root, client):
    """Its own name would be a pattern."""
    return Path(build(client, new_root(request.param) + "/[x]*", TREE), client=client)


@pytest.mark.parametrize("scheme", ["file://", "mem:/"])
@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(list(CALLS)), places, places), min_size=4, max_size=10))
def test_calls_do_what_pathlib_does(scheme, steps):
    with tempfile.TemporaryDirectory() as folder:
        model, ours = pathlib.Path(folder, "model"), Path(f"{scheme}{folder}/ours")
        for top in (model, ours):
            for name in ("d/e", "g"):
                (top / name).mkdir(parents=True)
            build(tffs, str(top), TREE)
        for name, first, second in steps:
            if not all((model / place).parent.is_dir() for place in (first, second)):
                continue  # tffs makes missing parents
            results = [outcome(CALLS[name], top / first, top / second) for top in (model, ours)]
            assert results[1] == results[0], (name, first, second)
        assert snapshot(tffs, str(ours)) == snapshot(tffs, str(model))
        tffs.rmtree(scheme + folder)


def test_files(base):
    path = base / "new" / "x.txt.gz"
    assert path.write_text("é\n") == 2
    assert path.read_text() == "é\n"
    assert path.read_bytes()[:2] == b"\x1f\x8b"
    with pytest.raises(KeyError), path.open("w") as file:
        file.write("lost")
        raise KeyError
    path.touch()
    assert path.read_text() == "é\n"
    stat, ours = tffs.stat(path), path.stat()
    assert (ours.st_size, ours.st_mtime_ns) == stat[:2]
    assert ours.st_mtime == pytest.approx(stat.mtime_ns / 1e9, abs=1e-3)
    assert path.resolve(strict=True).samefile(path)
    assert not path.is_symlink()


def test_glob_finds_what_the_standard_library_finds(base, tmp_path):
    build(tffs, str(tmp_path), TREE)
    for pattern in ("*", "*.txt", "**/*.txt", "d/**", "*/", "**/", "*/*/*.py", "d/a.txt", "no/*"):
        found = glob.glob(pattern, root_dir=tmp_path, recursive=True, include_hidden=True)
        expected = {name.rstrip("/") for name in found} | ({"."} if pattern == "**/" else set())
        assert below(base, base.glob(pattern)) == sorted(expected), pattern
    assert below(base, base.rglob("*.txt", case_sensitive=False)) == ["B.TXT", "a.txt", "d/a.txt"]
    assert list((base / "missing").rglob("*")) == list((base / "a.txt").glob("*")) == []
    with pytest.raises(NotImplementedError):
        base.glob("/a")
    with pytest.raises(ValueError, match="Unacceptable"):
        base.glob("")


def test_walk_can_be_pruned(base):
    seen = []
    for folder, folders, files in base.walk():
        seen.append((folder, files))
        folders[:] = [name for name in folders if name == "d"]
    assert seen == [(base, [".rc", "B.TXT", "a.txt"]), (base / "d", ["a.txt"])]
    assert list((base / "missing").walk()) == []


def test_copies_and_moves_cross_backends(base, new_root):
    other = Path(new_root("memory"))
    assert (base / "a.txt").copy_into(other).read_bytes() == b"1"
    assert (base / "B.TXT").move(other / "a.txt").read_bytes() == b"2"
    assert ((base / "d").copy(other / "copy") / "e/f.py").read_bytes() == b"5"
    assert ((base / "d").move_into(other) / "a.txt").read_bytes() == b"4"
    assert [path.name for path in base.iterdir()] == [".rc", "a.txt", "g"]


def test_a_directory_never_replaces_a_full_one(base):
    with pytest.raises(OSError, match="not empty"):
        (base / "g").replace(base / "d")
    assert snapshot(base.client, str(base)) == TREE


def test_whatever_is_listed_can_be_opened(moto, client):
    keys = {"a", "a/b", "a//c", "/lead", "./dot", "../up", "x/../y", "s3://z", *ODD_NAMES[:8]}
    for key in keys:
        moto.put(key, key.encode())

    def descend(folder):
        for child in folder.iterdir():
            yield from descend(child) if child.is_dir() else [child]

    top = Path(moto.url, client=client)
    walked = [folder / name for folder, _, names in top.walk() for name in names]
    for found in (descend(top), walked, filter(Path.is_file, top.rglob("*"))):
        assert {(str(p), p.read_text()) for p in found} == {(f"{top}/{k}", k) for k in keys}


def test_odd_local_names_stay_in_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build(tffs, ".", {"s3:/x": b"1", "~/y": b"2"})
    assert [path.read_bytes() for path in Path().glob("*/*")] == [b"1", b"2"]
    assert [folder.is_dir() for folder, _, _ in Path().walk()] == [True] * 3


def test_links_are_not_entered_unless_asked(tmp_path):
    top = Path(build(tffs, str(tmp_path), {"in/a": b"", "out/b/": None}), "in")
    (top / "link").symlink_to("../out")
    assert (top / "link").readlink() == Path("../out")
    assert (top / "link").resolve() == top.parent.resolve() / "out"
    assert below(top, top.rglob("*")) == ["a", "link"]
    assert below(top, top.rglob("*", recurse_symlinks=True)) == ["a", "link", "link/b"]
    assert below(top, top.rglob("B/**", case_sensitive=False)) == []
    assert list(top.walk()) == [(top, [], ["a", "link"])]
    assert not (top / "link").is_dir(follow_symlinks=False)


def test_modes_are_local(tmp_path):
    private = Path(tmp_path, "private")
    private.mkdir(0o700)
    (private / "a/key").touch(0o600)
    assert [path.stat().st_mode & 0o777 for path in (private, private / "a/key")] == [0o700, 0o600]
    os.mkfifo(pipe := private / "pipe")
    assert (pipe.is_fifo(), pipe.is_file()) == (True, False)
    with pytest.raises(tffs.UnsupportedError, match="Only local files have modes"):
        Path("mem://a").chmod(0o600)


def test_a_denial_is_not_absence(moto):
    with FaultServer(moto.endpoint) as server:
        server.always(deny)
        path = Path(moto.url, "a", endpoint_url=server.endpoint)
        for call in (path.exists, path.is_file, lambda: path.rglob("*"), lambda: list(path.walk())):
            with pytest.raises(PermissionError):
                call()


def test_the_client_goes_wherever_the_path_goes(minio, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    with tffs.Client(endpoint_url=minio.endpoint) as client:
        path = Path(minio.url, client=client) / "a"
        with tffs.open(path, "w") as file:
            file.write("here")
        code = "import pickle; print(pickle.loads(bytes.fromhex(url)).read_text())"
        assert run_script(code, pickle.dumps(path).hex()).stdout == "here\n"


def test_no_more_requests_than_the_direct_call(minio, client):
    url = build(client, minio.url + "/top", TREE)
    top, file = Path(url, client=client), url + "/a.txt"
    pairs = [
        ((top / "a.txt").read_text, lambda: client.read_text(file)),
        (lambda: (top / "a.txt").write_bytes(b""), lambda: client.write_bytes(file, b"")),
        ((top / "a.txt").stat, lambda: client.stat(file)),
        (top.is_dir, lambda: client.isdir(url)),
        (top.iterdir, lambda: client.listdir(url)),
        (lambda: top.rglob("*.txt"), lambda: client.glob(url + "/**/*.txt")),
        (lambda: list(top.walk()), lambda: list(client.walk(url))),
        (lambda: (top / ".rc").rename(top / "x"), lambda: client.rename(file, url + "/y")),
    ]

    def requests(call):
        before = client.metrics().requests
        call()
        return client.metrics().requests - before

    for ours, direct in pairs:
        assert 0 < requests(ours) <= requests(direct)
