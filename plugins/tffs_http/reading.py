"""Opens a URL as one version of a file.

Ranges from several replies are joined only if the server shows that they are of one version.
Any other file is downloaded in one reply, to a temporary file.
"""

import errno
import os
import tempfile
from collections.abc import Callable
from functools import partial
from typing import IO

from tffs.plugin import BytesFile, RandomAccessFile, Stat, changed, os_error, transient
from tffs_http.messages import Response
from tffs_http.ranges import RangeReceiver, parse_date_ns, total_size
from tffs_http.session import Resource

IN_MEMORY = 64 << 10  # of a download; this is outside the memory limit


def open_resource(resource: Resource, offset: int, size: int) -> tuple[RandomAccessFile, bytes]:
    """The file, and up to `size` bytes from `offset`."""
    ranged, download = RangeReceiver(resource.shown, offset, size), Download()

    def receive(response: Response) -> Callable[[bytes], bool] | None:
        if response.status != 206:
            return download(response)
        return ranged(response) if total_size(response) is not None else lambda _: False

    with download:
        # After a break, a head is of use as far as it got. A download must start again.
        ranged.progress(partial(resource.get, {"range": ranged.header}, receive))
        if response := ranged.response:
            head, stat = ranged.collected(), stat_of(response, total_size(response) or 0)
            if pin := _validator(response):
                return RangedFile(resource, stat, *pin), head
            if len(head) == stat.size:
                download.keep(response, head)
        if download.response is None:
            if offset and not response:  # which lies past the end
                return open_resource(resource, 0, 1)[0], b""
            resource.get({}, download)
        return download.as_file(resource), b""


def stat_resource(resource: Resource) -> Stat:
    """Asks for one byte. Many servers refuse HEAD, as does a URL that is signed for GET."""
    response = resource.get({"range": "bytes=0-0"}, lambda _: lambda chunk: len(chunk) <= 1)
    if (size := total_size(response)) is not None:
        return stat_of(response, size)
    counted = 0

    def count(chunk: bytes) -> bool:
        nonlocal counted
        counted += len(chunk)
        return True

    response = resource.get({}, lambda reply: count if reply.status == 200 else None)
    if response.status != 200:
        raise _no_bytes(resource)
    return stat_of(response, counted)


def stat_of(response: Response, size: int) -> Stat:
    modified = parse_date_ns(response.headers.get("last-modified", ""))
    return Stat(size, modified, False, _strong_etag(response))


def _strong_etag(response: Response) -> str | None:
    etag = response.headers.get("etag", "")
    return None if etag.startswith("W/") else etag.strip('"') or None


def _validator(response: Response) -> tuple[str, str] | None:
    """A header whose value changes whenever the bytes do."""
    headers = response.headers
    if _strong_etag(response):
        return "etag", headers["etag"]
    # A date counts once its second is over: until then another edit could share it.
    modified = headers.get("last-modified", "")
    if 0 < parse_date_ns(modified) < parse_date_ns(headers.get("date", "")):
        return "last-modified", modified
    return None


def _no_bytes(resource: Resource) -> OSError:
    message = "The server's reply lacked the file; try again"
    return transient(os_error(errno.EIO, resource.shown, message))


class RangedFile(RandomAccessFile):
    """Each reply must carry the validator and the size that the first one did."""

    def __init__(self, resource: Resource, stat: Stat, header: str, value: str) -> None:
        self._resource, self.stat, self._header, self._value = resource, stat, header, value

    def read(self, offset: int, buffer: memoryview) -> int:
        resource, size = self._resource, min(len(buffer), self.stat.size - offset)
        receiver = RangeReceiver(resource.shown, offset, size, buffer, self._check)
        try:
            while receiver.filled < size:
                resource.host.retry(partial(self._get_more, receiver))
        except FileNotFoundError as error:
            raise changed(resource.shown) from error
        return receiver.filled

    def _get_more(self, receiver: RangeReceiver) -> None:
        def send() -> None:
            if self._resource.get({"range": receiver.header}, receiver).status == 416:
                raise changed(self._resource.shown)

        before = receiver.filled
        receiver.progress(send)
        if receiver.filled == before:
            raise _no_bytes(self._resource)

    def _check(self, response: Response) -> None:
        same_size = total_size(response) in (None, self.stat.size)
        if response.headers.get(self._header) != self._value or not same_size:
            raise changed(self._resource.shown)


class Download(RandomAccessFile):
    """Receives a whole file, and then serves it. A `with` block frees it if it fails."""

    def __init__(self) -> None:
        self.response: Response | None = None
        self._start = bytearray()
        self._file: IO[bytes] | None = None
        self._size = 0

    def __call__(self, response: Response) -> Callable[[bytes], bool] | None:
        if response.status != 200:
            return None
        self.response = response
        return self._take

    def keep(self, response: Response, data: bytes) -> None:
        self.response = response
        self._take(data)

    def _take(self, chunk: bytes) -> bool:
        self._size += len(chunk)
        if self._size <= IN_MEMORY:
            self._start += chunk
            return True
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="tffs-")  # noqa: SIM115
            self._file.write(self._start)
        self._file.write(chunk)
        return True

    def as_file(self, resource: Resource) -> RandomAccessFile:
        if self.response is None:
            raise _no_bytes(resource)
        self.stat = stat_of(self.response, self._size)
        if self._file is None:
            return BytesFile(bytes(self._start), self.stat)
        self._file.flush()
        return self

    def read(self, offset: int, buffer: memoryview) -> int:
        assert self._file
        descriptor, filled = self._file.fileno(), 0
        while count := os.preadv(descriptor, [buffer[filled:]], offset + filled):
            filled += count
        return filled

    def cleanup(self) -> None:
        if self._file:
            self._file.close()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, *_: object) -> None:
        if kind:
            self.cleanup()
