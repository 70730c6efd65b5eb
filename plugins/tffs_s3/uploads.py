"""Finds and aborts unfinished multipart uploads."""

import errno
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import compress

from tffs.plugin import Upload, os_error, transient
from tffs_s3 import paths
from tffs_s3.api import Api, Call
from tffs_s3.replies import key_decoder, refusal_of


def abort_upload(api: Api, path: str, upload_id: str) -> None:
    """A part that lands during an abort can keep the upload alive, so the result is checked."""

    def attempt() -> None:
        query = {"uploadId": upload_id}
        reply = api.attempt(Call("DELETE", path, query, also_fine=(200, 404), interruptible=False))
        with suppress(PermissionError):  # listing parts is a right of its own
            if reply.status != 404 and _count_parts(api, path, upload_id) is not None:
                raise transient(
                    os_error(errno.EIO, path, "The upload outlived its abort; try again")
                )

    api.host.retry(attempt)


def list_uploads(api: Api, path: str) -> list[Upload]:
    """MinIO also lists uploads that have ended, and those of other buckets, so each is checked."""

    def is_live(upload: Upload) -> bool:
        with suppress(PermissionError):
            return _count_parts(api, upload.path, upload.id) is not None
        return True

    listed = list(_listed(api, path))
    return list(compress(listed, api.host.executor.map(is_live, listed, ordered=True)))


def _listed(api: Api, path: str) -> Iterator[Upload]:
    bucket, key = paths.split(path)
    query = {"uploads": "", "encoding-type": "url", "prefix": key}
    while True:
        page = api.fetch_xml(Call("GET", path, query, on_bucket=True, root="ListMultipartUploads"))
        decode = key_decoder(page)
        for entry in page.iterfind("Upload"):
            found = decode(entry.findtext("Key", ""))
            if found == key or found.startswith(paths.prefix_of(path)):
                started = datetime.fromisoformat(entry.findtext("Initiated") or "1970-01-01T00:00Z")
                started_ns = int(started.timestamp()) * 10**9
                yield Upload(f"{bucket}/{found}", entry.findtext("UploadId", ""), started_ns)
        if page.findtext("IsTruncated") != "true":
            return
        markers = {
            "key-marker": decode(page.findtext("NextKeyMarker", "")),
            "upload-id-marker": page.findtext("NextUploadIdMarker", ""),
        }
        if markers.items() <= query.items():
            raise os_error(errno.EIO, path, "The store cut the list short; name a longer prefix")
        query |= markers


def abort_strays(api: Api, path: str, own_id: str | None, count: int, within_s: float) -> None:
    """Aborts what `count` lost replies to Create may have left, just before `own_id` was begun.

    A stray cannot be told from another writer's upload for certain. So it must have no parts,
    and if there are more such uploads than lost replies, all stay.
    """
    with suppress(OSError):  # listing them is a right of its own
        found = [one for one in _listed(api, path) if one.path == path]
        for own in [one for one in found if one.id == own_id]:
            earliest = own.started_ns - (within_s + 1) * 10**9  # the times are whole seconds
            found = [one for one in found if earliest <= one.started_ns <= own.started_ns]
        strays = [one for one in found if one.id != own_id and _count_parts(api, path, one.id) == 0]
        for stray in strays if len(strays) <= count else ():
            abort_upload(api, path, stray.id)


def _count_parts(api: Api, path: str, upload_id: str) -> int | None:
    """0, 1 for one or more, or None for an upload that has ended."""
    query = {"uploadId": upload_id, "max-parts": "1"}
    try:
        page = api.fetch_xml(Call("GET", path, query, api.options.customer_key, root="ListParts"))
    except OSError as error:
        if refusal_of(error).status != 404:
            raise
        return None
    return len(page.findall("Part"))
