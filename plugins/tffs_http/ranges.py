"""Ranged GETs that resume where they broke off, and that notice an ignored `Range`."""

import errno
import io
import re
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from functools import lru_cache

from tffs.plugin import os_error, transient
from tffs_http.messages import Response

_CONTENT_RANGE = re.compile(r"bytes (\d+)--?\d+/(\d+)")


class RangeReceiver:
    """Collects `size` bytes from `offset`, over as many replies as it takes.

    They go into `buffer`, or without one to `collected`. `check` sees each successful reply
    before its body, and raises if it is of another version.
    """

    def __init__(
        self,
        path: str,
        offset: int,
        size: int,
        buffer: memoryview | None = None,
        check: Callable[[Response], None] = lambda _: None,
    ) -> None:
        self._path, self._offset, self.size = path, offset, size
        self._buffer, self._check = buffer, check
        self._own = io.BytesIO()
        self.filled = self._skip = 0
        self.response: Response | None = None

    @property
    def header(self) -> str:
        """The `Range` of what is still missing."""
        return f"bytes={self._offset + self.filled}-{self._offset + self.size - 1}"

    def __call__(self, response: Response) -> Callable[[bytes], bool] | None:
        if response.status not in (200, 206):
            return None
        self._check(response)
        match = _CONTENT_RANGE.fullmatch(response.headers.get("content-range", ""))
        self._skip = self._offset + self.filled - (int(match[1]) if match else 0)
        if self._skip < 0 or (response.status == 206 and not match):
            raise transient(
                os_error(errno.EIO, self._path, "The server sent the wrong range; try again")
            )
        if self._buffer is None and not self.filled:
            # Sized at once, so that the bytes are neither moved as it grows nor copied out.
            expected = min(self.size, (total_size(response) or 0) - self._offset)
            self._own = io.BytesIO(bytes(max(expected, 0)))
        self.response = response
        return self._take

    def collected(self) -> bytes:
        self._own.truncate()
        return self._own.getvalue()

    def _take(self, chunk: bytes) -> bool:
        start = self.filled
        if self._skip:
            chunk, self._skip = chunk[self._skip :], max(self._skip - len(chunk), 0)
        stop = start + len(chunk)
        if too_much := stop > self.size:
            chunk, stop = chunk[: self.size - start], self.size
        if self._buffer is None:
            self._own.write(chunk)
        else:
            self._buffer[start:stop] = chunk
        self.filled = stop
        return not too_much

    def progress(self, send: Callable[[], object]) -> None:
        """Sends one request. One that breaks after bringing bytes is not a failure."""
        before = self.filled
        try:
            send()
        except (ConnectionError, TimeoutError):
            if self.filled == before:
                raise


def total_size(response: Response) -> int | None:
    """The size of the whole file, if the reply tells it."""
    if match := _CONTENT_RANGE.fullmatch(response.headers.get("content-range", "")):
        return int(match[2])
    length = response.headers.get("content-length", "")
    return int(length) if response.status == 200 and length.isdecimal() else None


@lru_cache(maxsize=1024)
def parse_date_ns(text: str) -> int:
    """An HTTP date, or 0 if it is none."""
    try:
        return int(parsedate_to_datetime(text).timestamp()) * 10**9
    except ValueError:
        return 0
