"""One S3 call: routed, signed, retried, and turned into a reply or an `OSError`."""

import errno
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode
from xml.etree.ElementTree import Element

from tffs.plugin import Host, OnReply, watch_forks
from tffs_http.messages import Body, Receiver, Request, Response, Signer
from tffs_http.transport import Flight, Transport
from tffs_s3 import mocks, paths, signing
from tffs_s3.options import CUSTOMER_KEY, S3Options
from tffs_s3.replies import EXPIRED, Refusal, as_error, parse_xml, read_refusal, refusal_of
from tffs_s3.session import Quirks, Route, Session, environment, is_region

_REDIRECTS = (301, 302, 307)


@dataclass(repr=False, slots=True)
class Call:
    method: str
    path: str
    """The object. With `on_bucket`, only the bucket is used, and the rest is for errors."""
    query: Mapping[str, str] | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Body | None = None
    on_bucket: bool = False
    root: str | None = None
    """The XML element that proves success. A 200 alone does not."""
    child: str | None = None
    """An element of the root that must not be empty."""
    receiver: Receiver | None = None
    also_fine: tuple[int, ...] = ()
    interruptible: bool = True
    lost_replies: int = 0
    """Attempts that failed, and may have taken effect all the same."""
    result: Element = field(init=False)
    ahead: "tuple[_Attempt, Flight] | None" = None
    """A first attempt that is already on its way."""


class _Attempt(NamedTuple):
    session: Session
    route: Route
    keys: Any
    request: Request
    target: str


class Api:
    """What all the tables of one store share."""

    def __init__(self, options: S3Options, host: Host) -> None:
        self.options, self.host = options, host
        self.transport = Transport(host)
        self.last_opened_size = 0
        self.after_fork()
        watch_forks(self)

    def after_fork(self) -> None:
        self._lock = threading.RLock()
        self._session: Session | None = None

    def forget_session(self) -> None:
        self._session = None

    def session(self, path: str) -> Session:
        session = self._session
        if session is None or session.environment != environment():
            with self._lock:
                if self._session is session or self._session is None:
                    self._session = Session(self.options, path)
                session = self._session
        return session

    def quirks(self, path: str) -> Quirks:
        return (self._session or self.session(path)).quirks

    def send(self, call: Call) -> Response:
        """Makes the call, with retries."""
        return self.host.retry(lambda: self.attempt(call))

    def fetch_xml(self, call: Call) -> Element:
        self.send(call)
        return call.result

    def attempt(self, call: Call, may_redirect: bool = True) -> Response:
        """Makes the call once, and once more if the bucket is in another region."""
        (attempt, flight), call.ahead = call.ahead or (self._prepare(call), None), None
        session, route, keys, request, target = attempt
        bucket = call.path.partition("/")[0]
        try:
            if flight is None and (mocked := mocks.intercept(request, bucket, target)):
                self.host.count_request()
                response = mocked
            else:
                flight = flight or self._start(call, attempt)
                response = self.transport.finish(flight, call.path, call.interruptible)
        except OSError as error:
            call.lost_replies += error.errno in (errno.ECONNRESET, errno.ETIMEDOUT)
            raise
        status = response.status
        if status in call.also_fine or (200 <= status < 300 and _is_proven(call, response)):
            return response
        secrets = [*(keys[:3] if keys else ()), self.options.customer_key.get(CUSTOMER_KEY)]
        refusal = read_refusal(response, secrets)
        call.lost_replies += status < 300 or (status >= 500 and refusal.code != "SlowDown")
        # `Location` is never followed: the signature and the token must not reach another host.
        region = self._region_in(refusal, call) if may_redirect and bucket else None
        if region and region != route.region and is_region(region):
            session.route(bucket, region)
            return self.attempt(call, may_redirect=False)
        if refusal.code in EXPIRED:
            self.forget_session()  # a credentials file may have been renewed
        raise as_error(refusal, response, call.path)

    def presign(self, path: str, method: str, expires_in: int) -> str:
        bucket, key = paths.split(path)
        session = self.session(path)
        keys = session.credentials(path)
        with suppress(FileNotFoundError, PermissionError):  # only to learn the bucket's region
            self.send(Call("HEAD", path, on_bucket=True))
        route = session.route(bucket)
        url = f"{route.url}/{quote(key)}"
        if self.options.requester_pays:  # in the query, since a browser sends no such header
            url += "?x-amz-request-payer=requester"
        return signing.presigned(method, url, keys, route.region, expires_in) if keys else url

    def send_ahead(self, call: Call, on_reply: OnReply | None) -> bool:
        """Begins the first attempt, which `attempt` or `recall` must end. A mock forbids that."""
        attempt = self._prepare(call)
        if not mocks.active():
            attempt.request.on_end = on_reply
            call.ahead = attempt, self._start(call, attempt)
        return call.ahead is not None

    def recall(self, call: Call) -> None:
        if call.ahead:
            self.transport.abandon(call.ahead[1])

    def _prepare(self, call: Call) -> _Attempt:
        bucket, key = paths.split(call.path)
        session = self.session(call.path)
        route, keys = session.route(bucket), session.credentials(call.path)
        target = "" if call.on_bucket else "/" + quote(key)
        if call.query:
            target += "?" + urlencode(sorted(call.query.items()), quote_via=quote)
        return _Attempt(session, route, keys, self._request(call, route, target, keys), target)

    def _start(self, call: Call, attempt: _Attempt) -> Flight:
        if attempt.keys and "/." in attempt.target and signing.has_dot_segment(call.path):
            signing.sign_now(attempt.request)
        return self.transport.start(attempt.request)

    def _request(self, call: Call, route: Route, target: str, keys: Any) -> Request:
        # A bucket that is named in the host has the path `/`.
        url = route.url + "/" * (call.on_bucket and route.url.count("/") == 2) + target
        headers = {**self.options.always, **call.headers}
        request = Request(call.method, url, headers, route.link, call.body, None, call.receiver)
        if keys:
            # Each body carries a checksum of its own, in a signed header.
            headers["x-amz-content-sha256"] = "UNSIGNED-PAYLOAD"
            if keys.token:
                headers["x-amz-security-token"] = keys.token.strip()
            scope = f"aws:amz:{route.region}:s3"
            request.signer = Signer(scope, keys.access_key.strip(), keys.secret_key.strip())
        return request

    def _region_in(self, refusal: Refusal, call: Call) -> str | None:
        """The bucket's region, if the refusal may be about that."""
        if refusal.region and refusal.status in (*_REDIRECTS, 400):
            return refusal.region
        if not (
            refusal.status in _REDIRECTS
            or refusal.code == "IllegalLocationConstraintException"
            or (refusal.status, call.method) == (400, "HEAD")
        ):
            return None
        try:
            response = self.attempt(Call("HEAD", call.path, on_bucket=True), may_redirect=False)
        except OSError as error:
            return refusal_of(error).region
        return response.headers.get("x-amz-bucket-region")


def _is_proven(call: Call, response: Response) -> bool:
    """A proxy may answer 200 with nothing, and S3 may answer 200 with an error."""
    if call.root:
        root = parse_xml(response.body)
        if root is None or not root.tag.startswith(call.root):
            return False
        call.result = root
        return not call.child or bool(root.findtext(call.child))
    if b"<Error>" in response.body:
        return False
    if call.method == "DELETE":
        return response.status == 204
    return call.on_bucket or "etag" in response.headers
