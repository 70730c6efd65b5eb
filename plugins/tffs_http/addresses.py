"""URLs as people paste them, taken apart into what is sent and what may be shown."""

import re
from base64 import b64encode
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes, urlsplit

DEFAULT_PORTS = {"http": 80, "https": 443}
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_HOST = re.compile(r"[\w.-]+|[0-9a-f:.]+", re.ASCII)


class Address(NamedTuple):
    scheme: str
    host: str
    port: int
    target: str
    authorization: str
    """From the URL's user and password, or empty."""

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == DEFAULT_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{host}{port}{self.target}"

    def trusts(self, other: "Address") -> bool:
        """Whether credentials for this address may go to the other."""
        upgraded = (self.scheme, self.port, other.scheme, other.port) == ("http", 80, "https", 443)
        return self[:3] == other[:3] or (upgraded and self.host == other.host)


def parse(url: str) -> Address:
    """Escapes what cannot be sent as it is, and keeps the escapes that are there."""
    try:
        parts = urlsplit(url.strip())
        host = (parts.hostname or "").encode("idna").decode()
        port = parts.port or DEFAULT_PORTS[parts.scheme]
    except (ValueError, KeyError):
        host = ""  # the error would quote a password that it took for a port
    if not _HOST.fullmatch(host) or parts.scheme not in DEFAULT_PORTS:
        raise ValueError(
            "The URL has no valid host and port; write it like https://host:8443/file, "
            "and percent-encode any of '/?#' in a password"
        )
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    target = quote(_LONE_PERCENT.sub("%25", target), "%/?:@!$&'()*+,;=[]", errors="surrogateescape")
    authorization = ""
    if parts.username or parts.password:
        pair = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
        authorization = f"Basic {b64encode(pair).decode()}"
    return Address(parts.scheme, host, port, target, authorization)


def without_secrets(url: str) -> str:
    """Drops the user, the password, the query and the fragment. Any of them may be a token."""
    scheme, _, rest = url.strip().partition("://")
    authority, slash, path = re.split(r"[?#]", rest, maxsplit=1)[0].partition("/")
    return f"{scheme}://{authority.rpartition('@')[2]}{slash}{path}"
