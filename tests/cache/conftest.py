import pytest

from tests.support.counting import SERVER


@pytest.fixture
def server():
    SERVER.reset()
    yield SERVER
    SERVER.reset()


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()
