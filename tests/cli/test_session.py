import pytest

from tests.support.command import contents, fill, ok
from tffs.cli.session import Session

FILES = {f"in/{number:02}.txt": b"x" * number for number in range(30)}


@pytest.fixture
def requests(monkeypatch):
    """How many requests each command made."""
    counts, close = [], Session.close

    def count_then_close(session):
        counts.append(session.client.metrics().requests)
        close(session)

    monkeypatch.setattr(Session, "close", count_then_close)
    return counts


@pytest.mark.parametrize("command", [("ls", "-l"), ("du",), ("find",), ("rm",)])
def test_matches_cost_no_request_each(s3, requests, command):
    fill(s3.url, FILES | {"in/kept": b""})
    assert len(ok(*command, f"{s3.url}/in/*.txt").lines) == len(FILES)
    assert requests[0] < 8
    assert len(s3.keys()) == (1 if command == ("rm",) else len(FILES) + 1)


def test_matches_keep_their_own_sizes_and_kinds(s3):
    fill(s3.url, FILES | {"in/dir.txt/inner": b"1"})
    found = ok("ls", "--json", f"{s3.url}/in/*.txt").records
    assert [(one["type"], one["size"]) for one in found] == [
        *(("file", size) for size in range(30)),
        ("directory", 0),
    ]
    ok("cp", "-r", f"{s3.url}/in/*.txt", "in/")
    assert contents(".") == FILES | {"in/dir.txt/inner": b"1"}


def test_everyday_commands_make_few_requests(s3, requests):
    fill(".", {"f": b"1"})
    ok("cp", "f", f"{s3.url}/f")
    ok("cp", f"{s3.url}/f", ".")
    ok("cat", f"{s3.url}/f")
    ok("ls", "-l", s3.url)
    assert all(made <= most for made, most in zip(requests, [3, 2, 1, 1], strict=True)), requests
