"""What the transport is given, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol


class Body(Protocol):
    """Bytes that can be sent more than once."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[memoryview]: ...


class BytesBody:
    def __init__(self, data: bytes = b"") -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __iter__(self) -> Iterator[memoryview]:
        return iter([memoryview(self._data)])


@dataclass(repr=False, frozen=True, slots=True)
class Link:
    """How to reach a server. The proxy's URL may hold a password."""

    ca_bundle: str
    verify: bool
    proxy: str
    connect_timeout: float
    read_timeout: float


@dataclass(repr=False, slots=True)
class Signer:
    """Has libcurl sign a request with AWS Signature Version 4."""

    scope: str
    access_key: str
    secret_key: str


@dataclass(repr=False, slots=True)
class Response:
    """Header names are in lower case. `body` is empty if a receiver took it."""

    status: int
    headers: dict[str, str]
    body: bytes = b""


Receiver = Callable[[Response], Callable[[bytes], bool] | None]
"""Sees the status and headers. It may return a function that takes the body, piece by piece,
and says whether it wants more. Both run on the transport's thread, and must not block."""


@dataclass(repr=False, slots=True)
class Request:
    """No redirect is followed. Dot segments stay in the URL, unless libcurl is to sign it."""

    method: str
    url: str
    headers: dict[str, str]
    link: Link
    body: Body | None = None
    signer: Signer | None = None
    receiver: Receiver | None = None
    on_end: Callable[[bool], None] | None = None
    """Is told, on the transport's thread, whether a whole reply came, with a 2xx status."""


def proxy_for(url: str) -> str:
    """The proxy that the environment names for a URL, or an empty string."""
    from urllib.parse import urlsplit
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme, "")
    return proxy if proxy and not proxy_bypass(parts.netloc.rpartition("@")[2]) else ""
