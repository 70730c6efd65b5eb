import fsspec
import pandas as pd
import pytest
import s3fs
from botocore import UNSIGNED

from tests.support.faults import deny
from tests.support.servers import ACCESS_KEY, SECRET_KEY
from tffs.fsspec import TffsS3FileSystem, install
from tffs.fsspec.s3_options import from_s3fs


def test_install_serves_s3_urls_with_s3fs_options(installed, minio, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    options = {
        "key": ACCESS_KEY,
        "secret": SECRET_KEY,
        "token": None,
        "anon": False,
        "default_block_size": 1 << 20,
        "use_listings_cache": True,
        "client_kwargs": {"endpoint_url": minio.endpoint, "region_name": "us-east-1"},
        "config_kwargs": {"retries": {"max_attempts": 2}, "s3": {"addressing_style": "path"}},
        "s3_additional_kwargs": {"Metadata": {"by": "test"}},
    }
    with fsspec.open(f"s3a://{minio.name}/d/a", "wb", **options) as file:
        file.write(b"1")
    fs, path = fsspec.url_to_fs(f"{minio.url}/d/a", **options)
    fs.pipe(f"{minio.name}/b", b"2", ContentType="text/csv")
    assert (type(fs), path) == (TffsS3FileSystem, f"{minio.name}/d/a")
    assert minio.keys() == ["b", "d/a"]
    assert minio.head("d/a")["Metadata"] == {"by": "test"}
    assert minio.head("b")["ContentType"] == "text/csv"
    assert minio.name in fs.ls("")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"username": "k", "password": "s"}, {"access_key_id": "k", "secret_access_key": "s"}),
        ({"client_kwargs": {"aws_session_token": "t"}}, {"session_token": "t"}),
        ({"client_kwargs": {"verify": "/ca.pem"}}, {"ca_bundle": "/ca.pem"}),
        ({"client_kwargs": {"verify": False}, "config_kwargs": None}, {"verify": False}),
        ({"config_kwargs": {"signature_version": UNSIGNED}}, {"anonymous": True}),
        ({"config_kwargs": {"retries": {"max_attempts": 0}}}, {"max_attempts": 1}),
        ({"config_kwargs": {"proxies": {"https": "http://p"}}}, {"proxy": "http://p"}),
        ({"s3_additional_kwargs": {"ServerSideEncryption": "AES256"}}, {"sse": "AES256"}),
        ({"s3_additional_kwargs": {"RequestPayer": "requester"}}, {"requester_pays": True}),
        ({"profile": "p", "version_aware": False, "acl": False}, {"profile": "p"}),
    ],
)
def test_options_are_translated(given, expected):
    assert from_s3fs(given) == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"secrt": "x"}, "'secret'"),
        ({"s3_additional_kwargs": {"Tagging": "a=b"}}, "Tagging"),
        ({"version_aware": True}, "current version"),
        ({"config_kwargs": {"signature_version": "s3"}}, "s3v4"),
        ({"key": "a", "client_kwargs": {"aws_access_key_id": "b"}}, "twice"),
    ],
)
def test_what_cannot_be_honoured_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        TffsS3FileSystem(**given)


def test_only_s3_can_be_installed():
    with pytest.raises(ValueError, match="tffs://gs://"):
        install("gs")


def test_no_bucket_is_made(client, minio):
    fs = TffsS3FileSystem(client)
    with pytest.raises(FileNotFoundError):
        fs.mkdir(f"{minio.name}-not")
    with pytest.raises(FileExistsError):
        fs.mkdir(minio.name)


@pytest.mark.parametrize("prefix", ["", "tffs://"])
def test_a_denial_survives_the_anonymous_retry_of_pandas(installed, minio, server, prefix):
    server.always(deny)
    with pytest.raises(PermissionError):
        pd.read_csv(f"{prefix}{minio.url}/a.csv", storage_options={"endpoint_url": server.endpoint})
    assert "authorization" not in server.log[-1].headers


NAMES = [f"d/{folder}/{n}.txt" for folder in "ab" for n in range(5)]
CHANGES = ("pipe", "get", "put", "copy", "rm")  # judged by their effects alone
# Each takes a filesystem, a bucket and a local folder.
CALLS = {
    "ls": lambda fs, b, _: fs.ls(f"s3://{b}/d/"),
    "find": lambda fs, b, _: fs.find(f"{b}/d", withdirs=True),
    "glob": lambda fs, b, _: fs.glob(f"{b}/d/a/[12]*"),
    "deep glob": lambda fs, b, _: fs.glob(f"{b}/d/**/1.txt"),
    "du": lambda fs, b, _: fs.du(f"{b}/d"),
    "info": lambda fs, b, _: [fs.info(f"{b}/d/a/1.txt")[key] for key in ("ETag", "LastModified")],
    "cat list": lambda fs, b, _: fs.cat([f"{b}/{name}" for name in NAMES]),
    "cat pattern": lambda fs, b, _: fs.cat(f"{b}/d/a/*"),
    "cat range": lambda fs, b, _: fs.cat_file(f"{b}/d/a/1.txt", start=2, end=5),
    "cat ranges": lambda fs, b, _: fs.cat_ranges([f"{b}/d/a/1.txt"] * 3, [0, 2, 4], [1, 3, 5]),
    "pipe": lambda fs, b, _: fs.pipe({f"{b}/{name}": b"new" for name in NAMES}),
    "get list": lambda fs, b, to: fs.get([f"{b}/{name}" for name in NAMES[:5]], to),
    "get tree": lambda fs, b, to: fs.get(f"{b}/d", to, recursive=True),
    "put tree": lambda fs, b, up: fs.put(up, f"{b}/e", recursive=True),
    "copy tree": lambda fs, b, _: fs.copy(f"{b}/d", f"{b}/e", recursive=True),
    "rm list": lambda fs, b, _: fs.rm([f"{b}/{name}" for name in NAMES[:5]]),
    "rm tree": lambda fs, b, _: fs.rm(f"{b}/d", recursive=True),
}


@pytest.mark.parametrize("call", CALLS)
def test_the_results_of_s3fs_in_no_more_requests(call, client, minio, server, tmp_path):
    local, outcomes = fsspec.filesystem("file", auto_mkdir=True), []
    for fs in (s3fs.S3FileSystem(endpoint_url=server.endpoint), TffsS3FileSystem(client)):
        folder = str(tmp_path / str(len(outcomes)) / "local")
        local.pipe({f"{folder}/{name}": b"local" for name in NAMES})
        for key in set(minio.keys()) - set(NAMES):
            minio.admin.delete_object(Bucket=minio.name, Key=key)
        for name in set(NAMES) - set(minio.keys()):
            minio.put(name, name.encode())
        server.clear()
        result = CALLS[call](fs, minio.name, folder)
        result = None if call.split()[0] in CHANGES else result
        on_disk = {n.removeprefix(folder): d for n, d in local.cat(f"{folder}/**/*.txt").items()}
        outcomes.append(((result, minio.keys(), on_disk), server.operations()))
    (expected, theirs), (found, ours) = outcomes
    assert found == expected
    assert len(ours) <= len(theirs), (ours, theirs)
