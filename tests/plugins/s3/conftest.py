from contextlib import ExitStack

import pytest

import tffs
from tests.support.faults import FaultServer


class Rig:
    """A bucket, the fault server in front of it, and a client that goes through that."""

    def __init__(self, bucket, stack):
        self.bucket, self._stack = bucket, stack
        self.server = stack.enter_context(FaultServer(bucket.endpoint))
        self.client = self.new_client()

    def new_client(self, **options):
        defaults = {"endpoint_url": self.server.endpoint, "retry_delay": 0}
        return self._stack.enter_context(tffs.Client(**defaults | options))

    def url(self, key):
        return f"{self.bucket.url}/{key}"


@pytest.fixture
def new_rig(new_bucket):
    with ExitStack() as stack:
        yield lambda server: Rig(new_bucket(server), stack)


@pytest.fixture
def rig(new_rig):
    """On MinIO, which checks signatures and checksums."""
    return new_rig("minio")


@pytest.fixture
def lax_rig(new_rig):
    """On moto, which takes any key, and requests that a fault has changed."""
    return new_rig("moto")


@pytest.fixture(params=["moto", "minio"])
def any_rig(request, new_rig):
    return new_rig(request.param)
