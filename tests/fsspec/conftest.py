import sys

import pytest

from tests.support.faults import FaultServer
from tffs.fsspec import TffsFileSystem, install


@pytest.fixture(params=["local", "memory", "minio"])
def root(request, new_root):
    return new_root(request.param)


@pytest.fixture
def fs(client):
    return TffsFileSystem(client)


@pytest.fixture
def server(minio, monkeypatch):
    """A proxy that logs the requests for `minio`."""
    with FaultServer(minio.endpoint) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        yield proxy


@pytest.fixture
def installed():
    """`install("s3")`, undone afterwards."""
    registry = sys.modules["fsspec.registry"]._registry
    before = dict(registry)
    install("s3")
    yield
    registry.clear()
    registry.update(before)
