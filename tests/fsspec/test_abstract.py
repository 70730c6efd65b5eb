"""fsspec's own suite for filesystems, on each backend and in s3fs's place."""

import pytest
from fsspec.tests import abstract

from tffs.fsspec import TffsFileSystem, TffsS3FileSystem


@pytest.fixture(params=["local", "memory", "minio", "as s3fs"])
def backend(request):
    return request.param


class Fixtures(abstract.AbstractFixtures):
    @pytest.fixture
    def fs_path(self, backend, new_root):
        if backend == "as s3fs":
            return new_root("minio").removeprefix("s3://")
        return new_root(backend)

    @pytest.fixture
    def fs(self, backend, fs_path, client):
        return (TffsS3FileSystem if backend == "as s3fs" else TffsFileSystem)(client)

    @pytest.fixture
    def supports_empty_directories(self, backend):
        return backend != "as s3fs"


class TestCopy(abstract.AbstractCopyTests, Fixtures):
    pass


class TestGet(abstract.AbstractGetTests, Fixtures):
    pass


class TestPut(abstract.AbstractPutTests, Fixtures):
    pass


class TestOpen(abstract.AbstractOpenTests, Fixtures):
    pass


class TestPipe(abstract.AbstractPipeTests, Fixtures):
    pass
