"""Reads objects pinned to their ETag, and finds their checksums."""

import errno
from contextlib import suppress
from functools import partial

from tffs.plugin import Checksum, RandomAccessFile, Stat, changed, damaged, os_error, transient
from tffs_http.messages import Response
from tffs_http.ranges import RangeReceiver, total_size
from tffs_s3 import checksums
from tffs_s3.api import Api, Call
from tffs_s3.replies import refusal_of, stat_of, version_of

WITH_CHECKSUM = {"x-amz-checksum-mode": "ENABLED"}


def head(api: Api, path: str, headers: dict[str, str] | None = None, part: int = 0) -> Response:
    query = {"partNumber": str(part)} if part else None
    call = Call("HEAD", path, query, api.options.customer_key | (headers or {}))
    try:
        return api.send(call)
    except OSError as error:
        if refusal_of(error).status != 400 or part:
            raise
    # The reply to HEAD has no body to name the cause, such as an expired token. A GET's has.
    receiver = RangeReceiver(path, 0, 1)
    ranged = {**call.headers, "range": receiver.header}
    api.send(Call("GET", path, None, ranged, receiver=receiver, also_fine=(416,)))
    return api.send(call)


def stat_object(api: Api, path: str) -> Stat:
    response = head(api, path)
    return stat_of(response, total_size(response) or 0)


def pinned(stat: Stat) -> dict[str, str]:
    return {"if-match": f'"{stat.version}"'} if stat.version else {}


class S3File(RandomAccessFile):
    def __init__(self, api: Api, path: str, stat: Stat) -> None:
        self._api, self._path, self.stat = api, path, stat

    def read(self, offset: int, buffer: memoryview) -> int:
        size = min(len(buffer), self.stat.size - offset)
        receiver = RangeReceiver(self._path, offset, size, buffer, self._check)
        try:
            while receiver.filled < size:
                self._api.host.retry(partial(self._get_more, receiver))
        except FileNotFoundError as error:
            raise changed(self._path) from error
        return receiver.filled

    def read_tail(self, offset: int) -> memoryview:
        """The bytes from `offset` on. No checksum covers a range, so two reads must agree."""
        previous = None
        for _ in range(4):
            tail = bytearray(self.stat.size - offset)
            self.read(offset, memoryview(tail))
            if tail == previous or (not offset and _matches_etag(self.stat, tail)):
                return memoryview(tail)
            previous = tail
        raise damaged(self._path)

    def _get_more(self, receiver: RangeReceiver) -> None:
        before = receiver.filled
        headers = {**self._api.options.customer_key, **pinned(self.stat), "range": receiver.header}
        call = Call("GET", self._path, None, headers, receiver=receiver)
        receiver.progress(partial(self._api.attempt, call))
        if receiver.filled == before:
            raise no_bytes(self._path)

    def _check(self, response: Response) -> None:
        version = version_of(response.headers.get("etag"))
        if not version:
            raise no_bytes(self._path)
        if version != self.stat.version:  # not every store heeds If-Match
            raise changed(self._path)


def no_bytes(path: str) -> OSError:
    return transient(os_error(errno.EIO, path, "The server's reply lacked the object; try again"))


def verify(api: Api, path: str, stat: Stat, response: Response, data: bytes) -> None:
    """Checks a whole small object, with no further request unless there is doubt."""
    is_offered = checksums.offered(response.headers) is not None
    if not is_offered and _matches_etag(stat, data):
        return
    try:
        if is_offered:
            checksum = _from_reply(api, path, stat, response)
        else:
            checksum = stored_checksum(api, path, stat)
        if checksum:
            is_whole = _matches(checksum, data) or not checksum.is_binding()
        elif _is_encrypted(response) or not _etag_guess(stat) or _matches_etag(stat, data):
            is_whole = True
        else:
            # Either the bytes are wrong or the ETag is no MD5, which equal bytes would show.
            again = bytearray(stat.size)
            S3File(api, path, stat).read(0, memoryview(again))
            is_whole = again == data
    except OSError as error:
        if error.errno == errno.ESTALE:  # nothing has been handed out, so open the new version
            transient(error)
        raise
    if not is_whole:
        raise transient(damaged(path))


def _etag_guess(stat: Stat) -> Checksum | None:
    return checksums.from_etag(stat.version or "", stat.size, stat.size or 1)


def _matches_etag(stat: Stat, data: bytes | bytearray) -> bool:
    guess = _etag_guess(stat)
    return guess is not None and _matches(guess, data)


def _is_encrypted(response: Response) -> bool:
    kind = response.headers.get("x-amz-server-side-encryption", "")
    return "kms" in kind or "x-amz-server-side-encryption-customer-algorithm" in response.headers


def _matches(checksum: Checksum, data: bytes | bytearray) -> bool:
    hasher = checksum.new_hasher()
    hasher.update(memoryview(data))
    return hasher.digest() == checksum.value


def stored_checksum(api: Api, path: str, stat: Stat) -> Checksum | None:
    if not api.quirks(path).checksum_mode:
        return None
    try:
        response = head(api, path, pinned(stat) | WITH_CHECKSUM)
    except FileNotFoundError as error:
        raise changed(path) from error
    except OSError as error:
        if refusal_of(error).status in (400, 403, 501):  # the store, or its key, gives none
            return None
        raise
    if version_of(response.headers.get("etag")) != stat.version:
        raise changed(path)
    return _from_reply(api, path, stat, response)


def _from_reply(api: Api, path: str, stat: Stat, response: Response) -> Checksum | None:
    offer = checksums.offered(response.headers)
    if offer is None:
        return None
    algorithm, value, parts = offer
    if parts <= 1:
        return checksums.as_checksum(algorithm, value, stat.size * parts, lambda: True)

    def size_of(part: int) -> int:
        return int(head(api, path, pinned(stat), part).headers.get("content-length", 0))

    def parts_are_equal() -> bool:
        return all(size == part_size for size in api.host.executor.map(size_of, range(2, parts)))

    with suppress(OSError):  # not every store describes parts
        part_size = size_of(1)
        if part_size and -(-stat.size // part_size) == parts:
            return checksums.as_checksum(algorithm, value, part_size, parts_are_equal)
    return None
