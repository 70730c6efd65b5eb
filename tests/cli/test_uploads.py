import time

from tests.support.command import ok


def test_uploads_are_listed_and_aborted_by_place_and_age(s3, monkeypatch):
    for key in ("run/a", "run/a", "other"):
        s3.admin.create_multipart_upload(Bucket=s3.name, Key=key)
    listed = ok("uploads", "--json", s3.url).records
    assert [one["url"] for one in listed] == [f"{s3.url}/{k}" for k in ("other", "run/a", "run/a")]
    assert ok("uploads", f"{s3.url}/other").lines[0].endswith(f"  {s3.url}/other")

    assert ok("uploads", "--abort", "--older-than", "5m", s3.url).lines == []
    assert len(ok("uploads", "--abort", "--dry-run", s3.url).lines) == 3
    assert len(s3.uploads()) == 3

    later = time.time() + 600
    monkeypatch.setattr("tffs.cli.uploads.time", type("Clock", (), {"time": lambda: later}))
    ok("uploads", "--abort", "--older-than", "5m", f"{s3.url}/run/a")
    assert [one["Key"] for one in s3.uploads()] == ["other"]
