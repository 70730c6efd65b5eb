"""One multipart upload, whose parts are sent or copied in the background."""

import errno
import time
from base64 import b64decode
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

from tffs.plugin import Spool, Stat, Task, cancel_all, changed, os_error
from tffs_http.messages import BytesBody, Response
from tffs_s3 import checksums
from tffs_s3.api import Api, Call
from tffs_s3.options import to_base64
from tffs_s3.publishing import TOKEN, Condition, checksum_headers, publish
from tffs_s3.replies import is_not_understood, refusal_of, version_of
from tffs_s3.uploads import abort_strays, abort_upload

MAX_PARTS = 10_000
PARTS_AT_ONCE = 16  # 1.4 GB/s at 90 MB/s each; more would only hold memory
_DECLARE_CRC = {"x-amz-checksum-algorithm": "CRC32", "x-amz-checksum-type": "FULL_OBJECT"}


class Part(NamedTuple):
    etag: str
    size: int = 0
    crc: str | None = None


class Multipart:
    """`with_crc` asks for a checksum of the whole, which some stores refuse with copied parts."""

    def __init__(
        self,
        api: Api,
        path: str,
        headers: dict[str, str],
        condition: Condition | None,
        with_crc: bool,
    ) -> None:
        self._api, self._path, self._condition = api, path, condition
        self._headers = (
            headers | api.options.customer_key | ({TOKEN: condition.token} if condition else {})
        )
        self._with_crc = with_crc and api.quirks(path).crc is not False
        self._strays = 0  # uploads that a lost reply may have left
        self._creating_s = 0.0
        self.parts: list[Task[Part]] = []
        self._checked = 0
        self._id = api.host.executor.submit(self._create)

    def send(self, spool: Spool) -> None:
        """Adds a part, and takes over its spool."""
        number = self._next_number()
        self.parts.append(self._api.host.send_spool(spool, partial(self._upload, number, spool)))

    def copy(self, source: str, stat: Stat, start: int, stop: int) -> None:
        """Adds a part from a range of another object."""
        job = partial(self._copy, self._next_number(), source, stat, start, stop)
        self.parts.append(self._api.host.executor.submit(job))

    def complete(self) -> str | None:
        """Publishes the object, and returns its version."""
        parts = [task.result() for task in self.parts]
        root = Element("CompleteMultipartUpload", xmlns="http://s3.amazonaws.com/doc/2006-03-01/")
        for number, part in enumerate(parts, 1):
            entry = SubElement(root, "Part")
            for tag, text in (
                ("PartNumber", str(number)),
                ("ETag", part.etag),
                ("ChecksumCRC32", part.crc),
            ):
                if text:
                    SubElement(entry, tag).text = text
        headers = {"content-type": "application/xml", **self._api.options.customer_key}
        if self._with_crc:
            whole = checksums.joined_crc32((b64decode(part.crc or ""), part.size) for part in parts)
            headers |= {
                "x-amz-checksum-crc32": to_base64(whole),
                "x-amz-checksum-type": "FULL_OBJECT",
            }
        query = {"uploadId": self._id.result()}
        call = Call("POST", self._path, query, headers, BytesBody(tostring(root)))
        call.root, call.child = "CompleteMultipartUpload", "ETag"
        self._abort_strays(query["uploadId"])
        response = publish(self._api, call, self._condition, partial(self._is_ours, parts))
        etag = call.result.findtext("ETag") if response.body else response.headers.get("etag")
        return version_of(etag)

    def abort(self) -> None:
        cancel_all([*self.parts, self._id])  # first, as a part in flight could outlive the abort
        upload_id = None if self._id.error else self._id.result()
        self._abort_strays(upload_id)
        if upload_id:
            abort_upload(self._api, self._path, upload_id)

    def _next_number(self) -> int:
        # Surfaces a failure early, and keeps a fast writer from running far ahead.
        while self._checked < len(self.parts) and (
            self.parts[self._checked].done or len(self.parts) - self._checked >= PARTS_AT_ONCE
        ):
            self.parts[self._checked].result()
            self._checked += 1
        if len(self.parts) >= MAX_PARTS:
            message = f"It needs more than {MAX_PARTS:,} parts; raise the option part_size"
            raise os_error(errno.EFBIG, self._path, message)
        return len(self.parts) + 1

    def _create(self) -> str:
        headers = self._headers | (_DECLARE_CRC if self._with_crc else {})
        call = Call("POST", self._path, {"uploads": ""}, headers, BytesBody(), interruptible=False)
        call.root, call.child = "InitiateMultipartUpload", "UploadId"
        began = time.monotonic()
        try:
            response = self._api.send(call)
        except OSError as error:
            if not (self._with_crc and is_not_understood(error)):
                raise
            self._with_crc = False
            return self._create()
        finally:
            self._strays += call.lost_replies
            self._creating_s += time.monotonic() - began
        # A store that does not echo the declaration may not check a CRC, so parts get an MD5.
        self._with_crc = (
            self._with_crc and response.headers.get("x-amz-checksum-algorithm") == "CRC32"
        )
        return call.result.findtext("UploadId") or ""

    def _part_query(self, number: int) -> dict[str, str]:
        return {"partNumber": str(number), "uploadId": self._id.result()}

    def _upload(self, number: int, spool: Spool) -> Part:
        query = self._part_query(number)
        digests = checksum_headers(spool, crc=self._with_crc, md5=not self._with_crc)
        response = self._api.send(
            Call("PUT", self._path, query, digests | self._api.options.customer_key, spool)
        )
        return Part(response.headers["etag"], len(spool), digests.get("x-amz-checksum-crc32"))

    def _copy(self, number: int, source: str, stat: Stat, start: int, stop: int) -> Part:
        headers = copy_headers(self._api, source, stat) | {
            "x-amz-copy-source-range": f"bytes={start}-{stop - 1}"
        }
        call = Call("PUT", self._path, self._part_query(number), headers, BytesBody())
        call.root, call.child = "Copy", "ETag"
        try:
            return Part(self._api.fetch_xml(call).findtext("ETag") or "")
        except OSError as error:
            if is_about_a_version(error):
                raise changed(source) from error
            raise

    def _is_ours(self, parts: list[Part], found: Response) -> bool:
        if self._condition:
            return found.headers.get(TOKEN) == self._condition.token
        with suppress(ValueError):
            digests = [bytes.fromhex(version_of(part.etag) or "") for part in parts]
            expected = f"{checksums.digest_of('md5', digests).hex()}-{len(parts)}"
            return version_of(found.headers.get("etag")) == expected
        return False

    def _abort_strays(self, own_id: str | None) -> None:
        if self._strays:
            abort_strays(self._api, self._path, own_id, self._strays, self._creating_s)
            self._strays = 0


def is_about_a_version(error: OSError) -> bool:
    """Whether a copy failed because one of its ends was not as expected."""
    unexpected = (errno.ESTALE, errno.EEXIST, errno.ENOENT)
    return error.errno in unexpected and refusal_of(error).code != "NoSuchBucket"


def copy_headers(api: Api, source: str, stat: Stat) -> dict[str, str]:
    """What a copy says of its source, with the keys for both ends."""
    keys = api.options.customer_key
    headers = {name.replace("x-amz-", "x-amz-copy-source-"): text for name, text in keys.items()}
    if stat.version:
        headers["x-amz-copy-source-if-match"] = f'"{stat.version}"'
    if owner := api.options.expected_bucket_owner:
        headers["x-amz-source-expected-bucket-owner"] = owner
    return headers | keys | {"x-amz-copy-source": quote(source)}
