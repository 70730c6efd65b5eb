"""One request, as a libcurl handle."""

import errno
import re
import threading
from collections.abc import Callable
from itertools import repeat
from typing import Any

import pycurl

from tffs.plugin import os_error, transient
from tffs_http.messages import Request, Response

RECEIVE_BUFFER = 512 << 10  # shared by all transfers of a thread
SEND_BUFFER = 256 << 10
SOCKET_BUFFER = 64 << 10  # about what a new socket takes at once
MAX_KEPT_BODY = 64 << 20  # a reply that no receiver takes is XML or an error page
UNREACHABLE_ATTEMPTS = 3  # a mistyped endpoint should fail in a second, not in twenty

_UNREACHABLE = (
    pycurl.E_COULDNT_CONNECT,
    pycurl.E_COULDNT_RESOLVE_HOST,
    pycurl.E_COULDNT_RESOLVE_PROXY,
)
_UNTRUSTED = (pycurl.E_SSL_CACERT, pycurl.E_SSL_CACERT_BADFILE, pycurl.E_SSL_CERTPROBLEM)
_PASSWORD = re.compile(r"[^\s/']*@")


class Transfer:
    """The callbacks run on the thread that drives the handle."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.received = self.sent = self._flushed = 0
        self.connected = False
        self.pending = threading.Lock()
        self.pending.acquire()
        self.failure: tuple[int, str] | None = None
        self._lines: list[bytes] = []
        self._kept: list[bytes] = []
        self._response: Response | None = None
        self._take: Callable[[bytes], bool] | None = None
        self._error: Exception | None = None
        self._satisfied = False
        self._pieces = iter(request.body or ())
        self._rest = memoryview(b"")
        self.curl: Any = pycurl.Curl()
        self._set_options(self.curl.setopt)

    @property
    def activity(self) -> int:
        """Rises whenever anything moves."""
        return self.received + self._flushed + len(self._lines) + self.connected

    def finish(self, failure: tuple[int, str] | None) -> None:
        self.failure, on_end = failure, self.request.on_end
        is_fine = on_end and not failure and self.curl.getinfo(pycurl.RESPONSE_CODE) // 100 == 2
        self.curl.close()
        self._pieces, self._rest = iter(()), memoryview(b"")
        self.pending.release()
        if on_end:
            on_end(bool(is_fine))

    def outcome(self, path: str, known_to_work: bool) -> Response:
        """The response, or the failure as an `OSError`."""
        if self._error:
            raise self._error
        if self.failure and not self._satisfied:
            raise self._as_error(*self.failure, path, known_to_work)
        if not self._response and not (b"\r\n" in self._lines or b"\n" in self._lines):
            code = pycurl.E_PARTIAL_FILE
            raise self._as_error(code, "the headers were cut short", path, known_to_work)
        response = self._response or self._begin()
        response.body, self._take = b"".join(self._kept), None  # `_keep` would make a cycle
        return response

    def _set_options(self, set_option: Callable[[int, object], None]) -> None:
        request, link = self.request, self.request.link
        lines = [f"{k}: {v}" if v else f"{k};" for k, v in request.headers.items()]
        if "\n" in (text := "".join(lines)) or "\r" in text:
            raise ValueError("A header holds a line break; check the options and the credentials")
        # As replies are decoded, so that a header that is sent back keeps its bytes.
        fields = lines if text.isascii() else [line.encode("latin-1") for line in lines]
        set_option(pycurl.HTTPHEADER, [*fields, "Expect:", "Accept:"])
        # Set this way it is not signed, which would break the signature on Google's store.
        set_option(pycurl.ACCEPT_ENCODING, "identity")
        set_option(pycurl.HTTP_CONTENT_DECODING, 0)
        set_option(pycurl.URL, request.url)
        set_option(pycurl.PATH_AS_IS, request.signer is None)
        set_option(pycurl.NOSIGNAL, 1)
        # Parallel ranges need a connection each, which HTTP/2 would merge.
        set_option(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1)
        set_option(pycurl.USERAGENT, "tffs")
        set_option(pycurl.PROXY, link.proxy)
        set_option(pycurl.CONNECTTIMEOUT_MS, int(link.connect_timeout * 1000))
        set_option(pycurl.BUFFERSIZE, RECEIVE_BUFFER)
        set_option(pycurl.HEADERFUNCTION, self._lines.append)
        set_option(pycurl.WRITEFUNCTION, self._write)
        set_option(pycurl.PREREQFUNCTION, self._on_connected)
        # With no directory of certificates, libcurl parses the bundle once for all connections.
        set_option(pycurl.CAINFO, link.ca_bundle)
        set_option(pycurl.CAPATH, None)
        if link.proxy:
            set_option(pycurl.NOPROXY, "")
            set_option(pycurl.PROXY_CAINFO, link.ca_bundle)
        if not link.verify:
            set_option(pycurl.SSL_VERIFYPEER, 0)
            set_option(pycurl.SSL_VERIFYHOST, 0)
        if signer := request.signer:
            set_option(pycurl.AWS_SIGV4, signer.scope)
            set_option(pycurl.USERNAME, signer.access_key.encode())
            set_option(pycurl.PASSWORD, signer.secret_key.encode())
        if request.body is not None:
            set_option(pycurl.UPLOAD, 1)
            set_option(pycurl.INFILESIZE_LARGE, len(request.body))
            set_option(pycurl.UPLOAD_BUFFERSIZE, SEND_BUFFER)
            set_option(pycurl.READFUNCTION, self._read)
            # On a slow link one buffer can outlast the timeout, which is not a stall.
            if len(request.body) > SOCKET_BUFFER:
                set_option(pycurl.NOPROGRESS, 0)
                set_option(pycurl.XFERINFOFUNCTION, self._on_progress)
        if request.method == "HEAD":
            set_option(pycurl.NOBODY, 1)
        elif request.method != "GET":
            set_option(pycurl.CUSTOMREQUEST, request.method)

    def _on_connected(self, *_: object) -> int:
        # libcurl resends a request whose connection died. The caller must know of each attempt,
        # since the first may have taken effect.
        resending, self.connected = self.connected, True
        if resending and self.request.method not in ("GET", "HEAD"):
            return int(pycurl.PREREQFUNC_ABORT)
        return int(pycurl.PREREQFUNC_OK)

    def _on_progress(self, *counts: int) -> None:
        self._flushed = counts[-1]

    def _read(self, size: int) -> memoryview | int:
        try:
            rest = self._rest or next(filter(None, self._pieces), self._rest)
        except Exception as error:
            self._error = error
            return int(pycurl.READFUNC_ABORT)
        piece, self._rest = rest[:size], rest[size:]
        self.sent += len(piece)
        return piece

    def _write(self, chunk: bytes) -> int | None:
        self.received += len(chunk)
        try:
            if self._take is None:
                self._begin()
            if self._take and self._take(chunk):
                return None
            self._satisfied = True
        except Exception as error:
            self._error = error
        return 0

    def _begin(self) -> Response:
        # A proxy's reply, or a `100 Continue`, may come before the one that counts.
        text = b"".join(self._lines).decode("latin-1").replace("\r\n", "\n")
        blocks = [block for block in text.split("\n\n") if block.startswith("HTTP/")]
        status_line, *fields = blocks[-1].split("\n")
        pairs = map(str.partition, fields, repeat(":"))
        headers = {name.lower(): value.strip(" \t") for name, _, value in pairs}
        self._response = response = Response(int(status_line.split()[1]), headers)
        receiver = self.request.receiver
        self._take = (receiver and receiver(response)) or self._keep
        return response

    def _keep(self, chunk: bytes) -> bool:
        self._kept.append(chunk)
        return self.received < MAX_KEPT_BODY

    def _as_error(self, code: int, text: str, path: str, known_to_work: bool) -> OSError:
        text = _PASSWORD.sub("", text)
        cause = pycurl.error(code, text)
        error: OSError
        if code in _UNTRUSTED:
            message = f"TLS failed ({text}); if you trust the server, give its CA in ca_bundle"
            error = transient(ConnectionError(errno.ECONNABORTED, message, path), attempts=1)
        elif code == pycurl.E_URL_MALFORMAT:
            error = os_error(errno.EINVAL, path, f"{text}; check the URL or the endpoint")
        elif self.connected and code == pycurl.E_OPERATION_TIMEDOUT:
            message = f"The server went quiet ({text}); try again, or raise read_timeout"
            error = os_error(errno.ETIMEDOUT, path, message)
        elif self.connected:
            error = os_error(errno.ECONNRESET, path, f"The connection broke ({text}); try again")
        else:
            message = f"Cannot reach the server ({text}); check the endpoint and the network"
            error = os_error(errno.ECONNREFUSED, path, message)
            if not known_to_work:
                transient(error, UNREACHABLE_ATTEMPTS if code in _UNREACHABLE else 2)
        error.__cause__ = cause
        return error
