"""Encodings, newlines and compression."""

import bz2
import csv
import gzip
import lzma
from importlib import import_module

import pytest

import tffs
from tffs.streams.compression import CODECS

ZSTD = import_module(CODECS["zstd"][0])
FORMATS = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": ZSTD}
TEXT = "naïve 文件 🙂\n" * 50


@pytest.fixture(params=["local", "memory", "minio"])
def root(request, new_root):
    return new_root(request.param)


def test_the_default_is_utf_8_and_a_mark_is_dropped(client, root):
    client.write_text(f"{root}/a", TEXT)
    assert client.read_bytes(f"{root}/a") == TEXT.encode()
    client.write_bytes(f"{root}/a", b'\xef\xbb\xbfid,note\r\n1,"a\r\nb"\r\n')
    with client.open(f"{root}/a", newline="") as file:
        assert list(csv.DictReader(file)) == [{"id": "1", "note": "a\r\nb"}]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "utf-8-sig"])
def test_a_byte_order_mark_is_written_once(client, root, encoding):
    client.write_text(f"{root}/a", "one", encoding)
    client.write_text(f"{root}/a", "two", encoding, mode="a")
    assert client.read_bytes(f"{root}/a") == "onetwo".encode(encoding)
    client.write_text(f"{root}/a.gz", "one", encoding)
    client.write_text(f"{root}/a.gz", "two", encoding, mode="a")
    assert gzip.decompress(client.read_bytes(f"{root}/a.gz")) == "onetwo".encode(encoding)


@pytest.mark.parametrize("newline", [None, "", "\n", "\r", "\r\n"])
def test_newlines_match_the_builtin(client, root, tmp_path, newline):
    twin, text = tmp_path / "twin", "a\nb\r\nc\rd"
    twin.write_text(text, newline=newline)
    client.write_text(f"{root}/a", text, newline=newline)
    assert client.read_bytes(f"{root}/a") == twin.read_bytes()
    with client.open(f"{root}/a", newline=newline) as ours, open(twin, newline=newline) as theirs:
        assert list(ours) == list(theirs)


@pytest.mark.parametrize("extension", FORMATS)
def test_text_is_compressed_by_extension_and_bytes_never(client, root, extension):
    url, library = f"{root}/a{extension}", FORMATS[extension]
    client.write_text(url, TEXT)
    client.write_text(url, "more", mode="a")
    assert library.decompress(client.read_bytes(url)) == (TEXT + "more").encode()
    assert client.read_text(url) == TEXT + "more"
    client.write_bytes(url, b"plain")
    assert client.read_text(url, compression=None) == "plain"


@pytest.mark.parametrize("codec", CODECS)
def test_bytes_are_compressed_on_request(client, root, codec):
    data = bytes(range(256)) * 1000
    client.write_bytes(f"{root}/a", data, compression=codec)
    assert client.stat(f"{root}/a").size < len(data) / 10
    with client.open(f"{root}/a", "rb", compression=codec) as file:
        assert (file.seek(100_000), file.read(3)) == (100_000, data[100_000:100_003])
        assert (file.seek(0), file.read()) == (0, data)


@pytest.mark.parametrize("extension", FORMATS)
def test_cut_or_foreign_data_is_an_error(client, tmp_path, extension):
    path = tmp_path / f"a{extension}"
    for data in (FORMATS[extension].compress(TEXT.encode())[:-6], b"this is not compressed"):
        path.write_bytes(data)
        with pytest.raises(tffs.IntegrityError, match="compression=None") as caught:
            client.read_text(path)
        assert caught.value.filename == str(path)


def test_an_empty_text_is_still_a_valid_archive(client, tmp_path):
    client.open(tmp_path / "a.xz", "w").close()
    assert lzma.decompress((tmp_path / "a.xz").read_bytes()) == b""
