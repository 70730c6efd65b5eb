"""Finds and aborts unfinished multipart uploads."""

import errno
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from tffs.plugin import Upload, os_error
from tffs_s3 import paths
from tffs_s3.api import Api, Call
from tffs_s3.replies import key_decoder, refusal_of


def abort_upload(api: Api, path: str, upload_id: str) -> None:
    api.send(Call("DELETE", path, {"uploadId": upload_id}, also_fine=(404,), interruptible=False))


def list_uploads(api: Api, path: str) -> Iterator[Upload]:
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
        found = [one for one in list_uploads(api, path) if one.path == path]
        for own in [one for one in found if one.id == own_id]:
            earliest = own.started_ns - (within_s + 1) * 10**9  # the times are whole seconds
            found = [one for one in found if earliest <= one.started_ns <= own.started_ns]
        strays = [one for one in found if one.id != own_id and _is_empty(api, one)]
        for stray in strays if len(strays) <= count else ():
            abort_upload(api, path, stray.id)


def _is_empty(api: Api, upload: Upload) -> bool:
    query = {"uploadId": upload.id, "max-parts": "1"}
    call = Call("GET", upload.path, query, api.options.customer_key, root="ListParts")
    try:
        return api.fetch_xml(call).find("Part") is None
    except OSError as error:
        if refusal_of(error).code != "NoSuchUpload":
            raise
        return False  # it has ended since it was listed
