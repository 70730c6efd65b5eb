"""The requests that make an object visible: their conditions, checksums and lost replies."""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from tffs.plugin import OnReply, changed, os_error, unsupported
from tffs_http.messages import Body, Response
from tffs_s3.api import Api, Call
from tffs_s3.checksums import digest_of
from tffs_s3.options import to_base64
from tffs_s3.reading import head, stat_object
from tffs_s3.replies import is_not_understood, refusal_of, version_of

TOKEN = "x-amz-meta-tffs-write"
_UNSURE = "A reply was lost on the way, so the write may have taken effect"


class Condition(NamedTuple):
    """Publish only over `version`, or over nothing if that is None."""

    version: str | None
    token: str
    """Stored with the object. After a lost reply, it tells this write from a rival's."""

    @classmethod
    def on(cls, version: str | None) -> "Condition":
        if version is not None and not (version.isascii() and version.isprintable()):
            raise ValueError(f"{version!r} is not a version; take one from stat() or a file")
        return cls(version, os.urandom(12).hex())

    @property
    def header(self) -> dict[str, str]:
        return {"if-none-match": "*"} if self.version is None else {"if-match": f'"{self.version}"'}


def publish(
    api: Api, call: Call, condition: Condition | None, is_ours: Callable[[Response], bool]
) -> Response:
    """Sends a PUT, a Complete or a copy. The reply may be that of a HEAD that found it done."""
    path = call.path
    call.interruptible = False
    if condition:
        call.headers = {**call.headers, **condition.header}
    try:
        # Some stores take If-Match on a missing key, or on Complete, as met.
        if condition and condition.version and stat_object(api, path).version != condition.version:
            raise changed(path)
        return api.send(call)
    except OSError as error:
        if call.lost_replies and (found := _find_own(api, path, error, is_ours)):
            return found
        failure = _as_unmet(error, path, condition) if condition else error
        if call.lost_replies:
            failure.strerror = f"{failure.strerror}. {_UNSURE}"
        if failure is error:
            raise
        raise failure from error


def _find_own(
    api: Api, path: str, error: OSError, is_ours: Callable[[Response], bool]
) -> Response | None:
    """The object, if the error only means that an earlier attempt has made it."""
    if error.errno == errno.ESTALE or refusal_of(error).code == "NoSuchUpload":
        with suppress(OSError):
            if is_ours(found := head(api, path)):
                return found
    return None


def _as_unmet(error: OSError, path: str, condition: Condition) -> OSError:
    refusal = refusal_of(error)
    if error.errno == errno.ENOTSUP:
        return unsupported(path, "This store has no conditional writes; use mode 'w'")
    if condition.version is None:
        return os_error(errno.EEXIST, path) if error.errno == errno.ESTALE else error
    is_gone = error.errno == errno.ENOENT and refusal.code != "NoSuchBucket"
    return changed(path) if is_gone or refusal.status == 409 else error


def checksum_headers(body: Body, crc: bool, md5: bool) -> dict[str, str]:
    headers = {"content-md5": to_base64(digest_of("md5", body))} if md5 else {}
    if crc:
        headers["x-amz-sdk-checksum-algorithm"] = "CRC32"
        headers["x-amz-checksum-crc32"] = to_base64(digest_of("crc32", body))
    return headers


class Put:
    """Writes an object in one request, which `send` may begin."""

    def __init__(
        self, api: Api, path: str, body: Body, headers: dict[str, str], condition: Condition | None
    ) -> None:
        self._api, self._path, self._body, self._condition = api, path, body, condition
        self._headers = headers | api.options.customer_key
        if condition:
            self._headers |= condition.header | {TOKEN: condition.token}
        # Until the store has shown that it checks a CRC, an MD5 goes along.
        self._quirks = api.quirks(path)
        self._takes_crc = takes_crc = self._quirks.crc
        self._first = self._call(crc=takes_crc is not False, md5=not takes_crc)

    def send(self, on_reply: OnReply) -> bool:
        """Says whether the request is on its way."""
        return self._api.send_ahead(self._first, on_reply)

    def result(self) -> str | None:
        """The version that was published."""
        try:
            response = publish(self._api, self._first, self._condition, self._is_ours)
            if self._takes_crc is None and "x-amz-checksum-crc32" in response.headers:
                self._quirks.crc = True
        except OSError as error:
            if self._takes_crc is not None or not is_not_understood(error):
                raise
            plain = self._call(crc=False, md5=True)
            response = publish(self._api, plain, self._condition, self._is_ours)
            self._quirks.crc = False
        return version_of(response.headers.get("etag"))

    def cancel(self) -> None:
        self._api.recall(self._first)

    def _call(self, crc: bool, md5: bool) -> Call:
        headers = self._headers | checksum_headers(self._body, crc, md5)
        return Call("PUT", self._path, None, headers, self._body)

    def _is_ours(self, found: Response) -> bool:
        return found.headers.get(TOKEN) == self._headers.get(TOKEN, "")
