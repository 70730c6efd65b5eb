import pytest

import tffs


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """Every test runs in an empty directory of its own."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=["local", "memory", "minio"])
def root(request, new_root):
    """An empty directory on each kind of backend."""
    url = new_root(request.param)
    tffs.flush_caches()
    return url


@pytest.fixture
def s3(minio):
    tffs.flush_caches()
    return minio
