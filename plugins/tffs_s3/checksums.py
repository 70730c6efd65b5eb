"""The digests that S3 keeps, computed here."""

import base64
import binascii
import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib import import_module

from zlib_ng import zlib_ng

from tffs.plugin import Checksum, Hasher

_CRC_WIDTH = {"crc32": 4, "crc32c": 4, "crc64nvme": 8}
ALGORITHMS = (*_CRC_WIDTH, "sha256", "sha1", "sha512", "md5")
_HEADERS = {f"x-amz-checksum-{algorithm}": algorithm for algorithm in ALGORITHMS}
_ETAG = re.compile(r"([0-9a-fA-F]{32})(?:-(\d+))?")


class Crc:
    def __init__(self, algorithm: str) -> None:
        # awscrt has the rarer CRCs, but on x86 its CRC32 is ten times slower than zlib-ng's.
        library = zlib_ng if algorithm == "crc32" else import_module("awscrt.checksums")
        self._extend = getattr(library, algorithm)
        self._width, self.value = _CRC_WIDTH[algorithm], 0

    def update(self, data: bytes | memoryview, /) -> None:
        self.value = self._extend(data, self.value)

    def digest(self) -> bytes:
        return self.value.to_bytes(self._width)


def new_hasher(algorithm: str) -> Hasher:
    if algorithm in _CRC_WIDTH:
        return Crc(algorithm)
    return hashlib.new(algorithm, usedforsecurity=False)


def digest_of(algorithm: str, pieces: Iterable[bytes | memoryview]) -> bytes:
    hasher = new_hasher(algorithm)
    for piece in pieces:
        hasher.update(piece)
    return hasher.digest()


def joined_crc32(parts: Iterable[tuple[bytes, int]]) -> bytes:
    """The CRC of a whole, from the CRC and the size of each part."""
    whole = 0
    for crc, size in parts:
        whole = zlib_ng.crc32_combine(whole, int.from_bytes(crc), size)
    return whole.to_bytes(4)


class Composite:
    """The digest of the digests of equal parts."""

    def __init__(self, algorithm: str, part_size: int) -> None:
        self._algorithm, self._part_size = algorithm, part_size
        self._digests: list[bytes] = []
        self._part, self._filled = new_hasher(algorithm), 0

    def update(self, data: bytes | memoryview, /) -> None:
        rest = memoryview(data)
        while rest:
            if self._filled == self._part_size:
                self._digests.append(self._part.digest())
                self._part, self._filled = new_hasher(self._algorithm), 0
            count = min(self._part_size - self._filled, len(rest))
            self._part.update(rest[:count])
            self._filled, rest = self._filled + count, rest[count:]

    def digest(self) -> bytes:
        return digest_of(self._algorithm, [*self._digests, self._part.digest()])


def offered(headers: Mapping[str, str]) -> tuple[str, bytes, int] | None:
    """The algorithm and value in a reply, and the number of parts if it is composite."""
    for name, algorithm in _HEADERS.items():
        if text := headers.get(name):
            value, _, parts = text.partition("-")
            in_parts = etag_parts(headers.get("etag", ""))
            kind = headers.get("x-amz-checksum-type")
            if not parts and kind == "COMPOSITE":
                parts = str(in_parts)
            # Of the parts or of the whole? moto does not say, and hands it on to copies, where
            # only the algorithm that the upload declared gives it away.
            is_doubtful = not kind and (in_parts or "x-amz-checksum-algorithm" in headers)
            if is_doubtful and not parts and algorithm != "crc64nvme":
                return None
            try:
                return algorithm, base64.b64decode(value), int(parts or 0)
            except (binascii.Error, ValueError):
                return None
    return None


def etag_parts(etag: str) -> int:
    """How many parts an ETag says that its object was uploaded in, or 0."""
    match = _ETAG.search(etag)
    return int(match[2] or 0) if match else 0


def as_checksum(
    algorithm: str, value: bytes, part_size: int, is_binding: Callable[[], bool]
) -> Checksum:
    """`part_size` is 0 for a digest of the whole."""
    if part_size:
        return Checksum(
            f"{algorithm}/{part_size}", value, partial(Composite, algorithm, part_size), is_binding
        )
    return Checksum(algorithm, value, partial(new_hasher, algorithm), is_binding)


def from_etag(etag: str, size: int, part_size: int) -> Checksum | None:
    """An ETag is often an MD5, but under some encryption and in some stores it only looks so."""
    match = _ETAG.fullmatch(etag)
    if not match:
        return None
    parts = int(match[2] or 0)
    if parts and -(-size // part_size) != parts:
        part_size = -(-size // parts // (1 << 20)) << 20 or size or 1  # tools use whole MiB
    return as_checksum("md5", bytes.fromhex(match[1]), part_size if parts else 0, lambda: False)
