"""One S3 call: routed, signed, retried, and turned into a reply or an `OSError`."""

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode
from xml.etree.ElementTree import Element

from tffs.plugin import Host, watch_forks
from tffs_http.messages import Body, Receiver, Request, Response, Signer
from tffs_http.transport import Transport
from tffs_s3 import mocks, paths, signing
from tffs_s3.options import S3Options
from tffs_s3.replies import as_error, parse_xml, read_refusal, refusal_of
from tffs_s3.session import Route, Session, environment

_REGION = re.compile(r"[a-z0-9][a-z0-9-]{0,62}")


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
    receiver: Receiver | None = None
    also_fine: tuple[int, ...] = ()
    interruptible: bool = True
    lost_replies: int = 0
    """Attempts that failed, and may have taken effect all the same."""
    result: Element = field(init=False)


class Api:
    """What all the tables of one store share."""

    def __init__(self, options: S3Options, host: Host) -> None:
        self.options, self.host = options, host
        self.transport = Transport(host)
        # What the store has turned out to be like.
        self.takes_crc: bool | None = None
        self.takes_batch_delete = self.takes_conditional_delete = True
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

    def send(self, call: Call) -> Response:
        """Makes the call, with retries."""
        return self.host.retry(lambda: self.attempt(call))

    def fetch_xml(self, call: Call) -> Element:
        self.send(call)
        return call.result

    def attempt(self, call: Call, may_redirect: bool = True) -> Response:
        """Makes the call once, and once more if the bucket is in another region."""
        bucket, key = paths.split(call.path)
        session = self.session(call.path)
        route, keys = session.route(bucket), session.credentials(call.path)
        target = "" if call.on_bucket else "/" + quote(key)
        if call.query:
            target += "?" + urlencode(sorted(call.query.items()), quote_via=quote)
        request = self._request(call, route, target, keys)
        try:
            response = mocks.intercept(request, bucket, target)
            if response is None:
                if "." in key and keys and signing.has_dot_segment(key):
                    signing.sign_now(request)
                response = self.transport.send(request, call.path, call.interruptible)
            else:
                self.host.requests += 1
        except OSError:
            call.lost_replies += 1
            raise
        if response.status in call.also_fine or (
            200 <= response.status < 300 and _is_proven(call, response)
        ):
            return response
        secrets = [*(keys[:3] if keys else ()), *self.options.customer_key.values()]
        refusal = read_refusal(response, secrets)
        call.lost_replies += response.status >= 500 or response.status == 200
        # `Location` is never followed: the signature and the token must not reach another host.
        region = refusal.region if may_redirect and refusal.status in (301, 302, 307, 400) else None
        if (
            may_redirect
            and not region
            and key
            and (refusal.status == 301 or (refusal.status, call.method) == (400, "HEAD"))
        ):
            region = self._ask_region(call.path)
        if region and region != route.region and _REGION.fullmatch(region):
            session.route(bucket, region)
            return self.attempt(call, may_redirect=False)
        if refusal.code in ("ExpiredToken", "TokenRefreshRequired"):
            self.forget_session()  # a credentials file may have been renewed
        raise as_error(refusal, response, call.path)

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

    def _ask_region(self, path: str) -> str | None:
        try:
            response = self.attempt(Call("HEAD", path, on_bucket=True), may_redirect=False)
        except OSError as error:
            return refusal_of(error).region
        return response.headers.get("x-amz-bucket-region")


def _is_proven(call: Call, response: Response) -> bool:
    if call.root is None:
        # A proxy's empty 200 has no ETag, and an error may come inside a 200.
        is_write = call.method == "PUT"
        return not is_write or ("etag" in response.headers and b"<Error>" not in response.body)
    root = parse_xml(response.body)
    if root is None or not root.tag.startswith(call.root):
        return False
    call.result = root
    return not call.root.startswith(("Copy", "Complete")) or bool(root.findtext("ETag"))
