"""Opens an object with one GET, which brings its size, its version and its first bytes."""

from collections.abc import Callable
from contextlib import suppress

from tffs.plugin import Stat
from tffs_http.messages import Response
from tffs_http.ranges import RangeReceiver, total_size
from tffs_s3 import reading
from tffs_s3.api import Api, Call
from tffs_s3.reading import S3File
from tffs_s3.replies import stat_of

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

    def send(self) -> None:
        with suppress(OSError):  # `result` meets it again, in its turn
            extra = reading.WITH_CHECKSUM if self._api.quirks(self._path).checksum_mode else {}
            # The core asks for so small a head once it has seen that the files are small.
            is_small = self._size <= 2 * SLOW_TO_HASH
            self._sent.append(self._prepare(extra, 0 if is_small else self._size))
            self._api.send_ahead(self._sent[0][0])

    def result(self) -> tuple[S3File, bytes]:
        api, path = self._api, self._path
        try:
            stat, data = api.host.retry(
                lambda: reading.asking_for_checksum(api, path, self._attempt)
            )
        except FileNotFoundError as error:
            self._explain(path, error)
            raise
        api.last_opened_size = stat.size
        return S3File(api, path, stat), data

    def cancel(self) -> None:
        for call, _ in self._sent:
            self._api.recall(call)

    def _prepare(self, extra: dict[str, str], whole_after: int) -> tuple[Call, RangeReceiver]:
        api, held = self._api, self._held
        receiver = RangeReceiver(self._path, self._offset, self._size)
        headers = api.options.customer_key | extra
        if held and held.version:
            headers["if-none-match"] = f'"{held.version}"'
        # Some stores give no checksum with a range, and the ETag's MD5 is slow to check. So where
        # that matters and the last object fitted, the next is asked for whole, and cut off if
        # it turns out larger.
        if self._offset or not whole_after < api.last_opened_size <= self._size:
            headers["range"] = receiver.header
        call = Call("GET", self._path, None, headers, receiver=receiver, also_fine=(304, 416))
        return call, receiver

    def _attempt(self, extra: dict[str, str]) -> tuple[Stat, bytes]:
        api, path, held = self._api, self._path, self._held
        call, receiver = self._sent.pop() if self._sent else self._prepare(extra, SLOW_TO_HASH)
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
