"""Opens an object with one GET, which brings its size, its version and its first bytes."""

from collections.abc import Callable
from contextlib import suppress
from typing import Self

from tffs.plugin import OnReply, Stat
from tffs_http.messages import Response
from tffs_http.ranges import RangeReceiver, total_size
from tffs_s3 import reading
from tffs_s3.api import Api, Call
from tffs_s3.paths import names_directory
from tffs_s3.reading import S3File
from tffs_s3.replies import is_not_understood, stat_of

SLOW_TO_HASH = 256 << 10


class ObjectOpening:
    """`explain` is given a `FileNotFoundError`, and may raise a better one."""

    def __init__(
        self,
        api: Api,
        path: str,
        offset: int,
        size: int,
        held: Stat | None,
        explain: Callable[[str, OSError], None],
    ) -> None:
        self._api, self._path, self._explain = api, path, explain
        self._offset, self._size, self._held = offset, size, held
        self._sent: list[tuple[Call, RangeReceiver]] = []

    def send(self, on_reply: OnReply | None = None, is_known_to_fit: bool = False) -> Self | None:
        """None unless the request is on its way."""
        with suppress(OSError):  # the usual opening meets it again, in its turn
            # A head this small wastes little if it is cut off.
            is_small = self._size <= 2 * SLOW_TO_HASH and self._last_fitted(0)
            call, receiver = self._prepare(whole=is_known_to_fit or is_small)
            if not names_directory(self._path) and self._api.send_ahead(call, on_reply):
                self._sent.append((call, receiver))
                return self
        return None

    def result(self) -> tuple[S3File, bytes]:
        api, path = self._api, self._path
        try:
            stat, data = api.host.retry(self._attempt)
        except FileNotFoundError as error:
            self._explain(path, error)
            raise
        api.last_opened_size = stat.size
        return S3File(api, path, stat), data

    def cancel(self) -> None:
        for call, _ in self._sent:
            self._api.recall(call)

    def _last_fitted(self, larger_than: int) -> bool:
        return larger_than < self._api.last_opened_size <= self._size

    def _prepare(self, whole: bool, plain: bool = False) -> tuple[Call, RangeReceiver]:
        api, held = self._api, self._held
        receiver = RangeReceiver(self._path, self._offset, self._size)
        asks = not plain and api.quirks(self._path).checksum_mode
        headers = api.options.customer_key | (reading.WITH_CHECKSUM if asks else {})
        if held and held.version:
            headers["if-none-match"] = f'"{held.version}"'
        # Some stores give no checksum with a range, and the ETag's MD5 is slow to check. So where
        # that matters and the last object fitted, the next is asked for whole, and cut off if
        # it turns out larger.
        if self._offset or not whole:
            headers["range"] = receiver.header
        call = Call("GET", self._path, None, headers, receiver=receiver, also_fine=(304, 416))
        return call, receiver

    def _attempt(self) -> tuple[Stat, bytes]:
        """Asks for a checksum too, unless the store refuses that."""
        whole = self._last_fitted(SLOW_TO_HASH)
        call, receiver = self._sent.pop() if self._sent else self._prepare(whole)
        try:
            return self._get(call, receiver)
        except OSError as error:
            has_asked = reading.WITH_CHECKSUM.keys() <= call.headers.keys()
            if not (has_asked and is_not_understood(error)):
                raise
        answer = self._get(*self._prepare(whole, plain=True))
        self._api.quirks(self._path).checksum_mode = False
        return answer

    def _get(self, call: Call, receiver: RangeReceiver) -> tuple[Stat, bytes]:
        api, path, held = self._api, self._path, self._held
        replies: list[Response] = []
        receiver.progress(lambda: replies.append(api.attempt(call)))
        response = receiver.response or replies[0]
        if held and response.status == 304:
            return held._replace(mtime_ns=stat_of(response, 0).mtime_ns or held.mtime_ns), b""
        total = total_size(response)
        if total is None:  # an empty object has no first byte
            return reading.stat_object(api, path), b""
        if "etag" not in response.headers:
            raise reading.no_bytes(path)
        stat, data = stat_of(response, total), receiver.collected()
        if data and len(data) == total:
            reading.verify(api, path, stat, response, data)
        return stat, data
