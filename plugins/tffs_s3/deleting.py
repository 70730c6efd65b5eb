"""Deletes objects, singly and in batches."""

import errno
import re
from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from tffs.plugin import os_error, transient
from tffs_http.messages import BytesBody
from tffs_s3 import paths
from tffs_s3.api import Api, Call
from tffs_s3.publishing import checksum_headers
from tffs_s3.replies import is_not_understood, refusal_of

Doomed = tuple[str, str | None]
# XML cannot carry control characters, and some parsers trim the space around a key.
_NOT_FOR_XML = re.compile(r"[\x00-\x1f\x85\u2028\ufffe\uffff]|^\s|\s$")


def delete_object(api: Api, path: str, version: str | None = None) -> None:
    quirks = api.quirks(path)
    headers = {"if-match": f'"{version}"'} if version and quirks.conditional_delete else {}

    def attempt() -> None:
        reply = api.attempt(
            Call("DELETE", path, None, headers, also_fine=(200,), interruptible=False)
        )
        # S3 says 204. Some stores say 200, and so does a proxy that has done nothing.
        if reply.status == 200:
            api.send(Call("HEAD", path, None, api.options.customer_key))
            message = "The delete was answered with 200, but the object is still there; try again"
            raise transient(os_error(errno.EIO, path, message))

    try:
        api.host.retry(attempt)
    except OSError as error:
        if headers and is_not_understood(error):
            delete_object(api, path)
            quirks.conditional_delete = False
        elif error.errno != errno.ENOENT or refusal_of(error).code == "NoSuchBucket":
            raise


def delete_objects(api: Api, files: Sequence[Doomed]) -> dict[str, OSError]:
    """Whatever a batch cannot take, or fails on, goes singly, with retries and a full error."""
    singles: list[Doomed] = []
    batches: defaultdict[str, dict[str, Doomed]] = defaultdict(dict)
    for file in files:
        bucket, key = paths.split(file[0])
        if _NOT_FOR_XML.search(key):
            singles.append(file)
        elif key:  # a bucket has no marker, and is never deleted
            batches[bucket][key] = file
    for bucket, batch in batches.items():
        singles += _delete_batch(api, bucket, batch)

    def delete(file: Doomed) -> tuple[str, OSError | None]:
        try:
            delete_object(api, *file)
        except OSError as error:
            return file[0], error
        return file[0], None

    return {path: error for path, error in api.host.executor.map(delete, singles) if error}


def _delete_batch(api: Api, bucket: str, batch: dict[str, Doomed]) -> list[Doomed]:
    """Returns what is left to do."""
    quirks = api.quirks(bucket)
    if len(batch) == 1 or not quirks.batch_delete:
        return list(batch.values())
    root = Element("Delete", xmlns="http://s3.amazonaws.com/doc/2006-03-01/")
    SubElement(root, "Quiet").text = "true"
    for key, (_, version) in batch.items():
        entry = SubElement(root, "Object")
        SubElement(entry, "Key").text = key
        if version and quirks.conditional_delete:
            SubElement(entry, "ETag").text = f'"{version}"'
    body = BytesBody(tostring(root, encoding="utf-8"))
    headers = {"content-type": "application/xml"} | checksum_headers(body, crc=False, md5=True)
    call = Call(
        "POST",
        bucket,
        {"delete": ""},
        headers,
        body,
        on_bucket=True,
        root="DeleteResult",
        interruptible=False,
    )
    try:
        failed = {entry.findtext("Key") for entry in api.fetch_xml(call).iterfind("Error")}
    except OSError as error:
        if not is_not_understood(error):
            raise
        quirks.batch_delete = error.errno != errno.ENOTSUP
        return list(batch.values())
    return [file for key, file in batch.items() if key in failed or not failed <= batch.keys()]
