"""The libraries that reach storage through fsspec."""

import dask.dataframe as dd
import duckdb
import fsspec.parquet
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
import zarr
from distributed import Client, LocalCluster

from tests.support.servers import ACCESS_KEY, SECRET_KEY

FRAME = pd.DataFrame({"n": range(60), "part": [f"p{n % 3}" for n in range(60)]})


@pytest.fixture(params=["local", "memory", "minio", "as s3fs"])
def place(request, new_root, client):
    """A URL for fsspec, and the options for it."""
    if request.param == "as s3fs":
        request.getfixturevalue("installed")
        return new_root("minio"), {"client": client}
    return f"tffs://{new_root(request.param)}", {"client": client}


def rows(frame):
    return sorted(zip(frame["n"], frame["part"], strict=True))


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_pandas_csv(place, name):
    url, options = place
    FRAME.to_csv(f"{url}/new/{name}", index=False, storage_options=options)
    assert pd.read_csv(f"{url}/new/{name}", storage_options=options).equals(FRAME)


def test_pandas_publishes_no_half_of_a_csv(place):
    class Unprintable:
        def __str__(self):
            raise KeyError

    url, options = place
    with pytest.raises(KeyError):
        frame = pd.DataFrame({"a": ["fine", Unprintable()]})
        frame.to_csv(f"{url}/a.csv", chunksize=1, storage_options=options)
    fs, path = fsspec.url_to_fs(url, **options)
    assert fs.find(path) == []


@pytest.mark.parametrize("partitions", [None, ["part"]])
def test_pandas_parquet(place, partitions):
    url, options = place
    FRAME.to_parquet(f"{url}/t", partition_cols=partitions, storage_options=options)
    assert rows(pd.read_parquet(f"{url}/t", storage_options=options)) == rows(FRAME)


def test_pyarrow_datasets(place):
    fs, path = fsspec.url_to_fs(f"{place[0]}/t", **place[1])
    for frame in (FRAME, FRAME[:6]):
        ds.write_dataset(
            pa.table(frame),
            path,
            filesystem=fs,
            format="parquet",
            partitioning=["part"],
            partitioning_flavor="hive",
            existing_data_behavior="delete_matching",
        )
    dataset = ds.dataset(path, filesystem=fs, partitioning="hive")
    assert dataset.to_table(filter=ds.field("part") == "p1")["n"].to_pylist() == [1, 4]


def test_pyarrow_publishes_no_half_of_a_parquet_file(place):
    fs, path = fsspec.url_to_fs(place[0], **place[1])
    table = pa.table(FRAME)
    with pytest.raises(KeyError), pq.ParquetWriter(f"{path}/t", table.schema, fs) as writer:
        writer.write_table(table)
        raise KeyError
    assert fs.find(path) == []


def test_fsspecs_parquet_prefetch(place):
    url, options = place
    FRAME.to_parquet(f"{url}/t", storage_options=options)
    with fsspec.parquet.open_parquet_file(
        f"{url}/t", columns=["n"], engine="pyarrow", storage_options=options
    ) as file:
        assert pd.read_parquet(file, columns=["n"]).equals(FRAME[["n"]])


def test_dask(place):
    url, options = place
    frame = dd.from_pandas(FRAME, npartitions=3)
    frame.to_csv(f"{url}/csv/*.csv", index=False, storage_options=options)
    read = dd.read_csv(f"{url}/csv/*.csv", blocksize=64, storage_options=options)
    assert rows(read.compute()) == rows(FRAME)
    frame.to_parquet(f"{url}/t", storage_options=options)
    frame.repartition(npartitions=1).to_parquet(f"{url}/t", overwrite=True, storage_options=options)
    read = dd.read_parquet(f"{url}/t", storage_options=options)
    assert len(read) == len(FRAME)  # from the footers, which Dask opens with a hint of its own
    assert rows(read.compute()) == rows(FRAME)


@pytest.mark.parametrize("shards", [None, (4, 8)])
def test_zarr(place, shards):
    url, options = place
    data = np.arange(64).reshape(8, 8)
    zarr.open_group(f"{url}/z", mode="w", storage_options=options).create_group("old")
    group = zarr.open_group(f"{url}/z", mode="w", storage_options=options)
    array = group.create_array("a", shape=(16, 8), chunks=(4, 4), shards=shards, dtype="i8")
    array[:8], array[8:] = data, 0
    again = zarr.open_group(f"{url}/z", mode="r", storage_options=options)
    assert list(again) == ["a"]
    assert again["a"][6:10, 1].tolist() == [49, 57, 0, 0]


def test_duckdb(place):
    url, options = place
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as db:
        db.register_filesystem(fsspec.url_to_fs(url, **options)[0])
        db.register("frame", pa.table(FRAME))
        for _ in range(2):  # the second replaces a file
            db.sql(f"COPY frame TO '{url}/a.csv'")
        # As with s3fs, DuckDB cannot list the directory that it has just asked for.
        lenient = ", OVERWRITE_OR_IGNORE" if url.startswith("s3://") else ""
        db.sql(f"COPY frame TO '{url}/t' (FORMAT parquet, PARTITION_BY part{lenient})")
        for source in (f"read_csv('{url}/a.csv')", f"read_parquet('{url}/t/*/*.parquet')"):
            assert db.sql(f"SELECT n, part FROM {source} ORDER BY n").fetchall() == rows(FRAME)


def test_a_cluster_gets_the_options_with_its_tasks(installed, minio, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    endpoint = {"endpoint_url": minio.endpoint}
    ours = endpoint | {"access_key_id": ACCESS_KEY, "secret_access_key": SECRET_KEY}
    like_s3fs = {"key": ACCESS_KEY, "secret": SECRET_KEY, "client_kwargs": endpoint}
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
    )
    with cluster, Client(cluster) as workers:
        frame = dd.from_pandas(FRAME, npartitions=4).persist()
        frame.to_parquet(f"tffs://{minio.url}/t", partition_on="part", storage_options=ours)
        assert minio.keys() == [f"t/part=p{p}/part.{n}.parquet" for p in range(3) for n in range(4)]
        for url, options in ((f"tffs://{minio.url}/t", ours), (f"{minio.url}/t", like_s3fs)):
            assert rows(dd.read_parquet(url, storage_options=options).compute()) == rows(FRAME)
        fs = fsspec.filesystem("s3", **like_s3fs)
        assert list(workers.run(fs.isdir, f"{minio.name}/t").values()) == [True, True]
