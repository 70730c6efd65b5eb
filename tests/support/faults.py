"""A proxy on loopback, in front of moto or MinIO, that goes wrong on request.

    with FaultServer(bucket.endpoint) as server, tffs.Client(
        endpoint_url=server.endpoint, retry_delay=0
    ) as client:
        server.inject(error(503, "SlowDown"), "PutObject", times=4)  # the first four PUTs
        rule = server.inject(drop_reply, nth=3)                      # the third request of any kind
        server.always(deny, lambda request: request.key == "secret")
        ...
        assert rule.hits == 1
        assert server.operations() == ["PutObject", ...]             # `server.log` has the requests

        hold = server.hold("UploadPart", nth=2)  # `after=True` lets the store do the work first
        ...                                      # begin the call on another thread or process
        hold.wait()
        hold.release()

`when` is the name of an S3 operation, an HTTP method, a tuple of those, or a predicate on the
`Request`. `nth` counts the matches since the rule was made. `server.clear()` drops rules and log.

A fault is a function of the request and of `forward`, which asks the store. It returns a `Reply`.
Where several rules claim a request, the earliest is the outermost. `error`, `after`, `in_region`,
`empty_pages` and `short_pages` make faults; the other functions here are faults.
"""

import re
from contextlib import suppress
from dataclasses import replace
from xml.sax.saxutils import escape

from tests.support.fault_server import FaultServer, Reply, Request

__all__ = ["FaultServer", "Reply", "Request"]


def error(status, code="", message="Injected", headers=None, **fields):
    """Answers with an S3 error, or with no `code` an empty body. The store sees nothing."""
    parts = {"Code": code, "Message": message, **fields}
    inner = "".join(f"<{tag}>{escape(text)}</{tag}>" for tag, text in parts.items())
    body = f'<?xml version="1.0" encoding="UTF-8"?>\n<Error>{inner}</Error>' if code else ""
    return lambda request, forward: Reply(status, dict(headers or {}), body.encode())


def after(fault):
    """Lets the store do the work, then answers as `fault` does."""

    def apply(request, forward):
        reply = forward(request)
        return fault(request, lambda _: reply)

    return apply


throttle = error(503, "SlowDown", "Please reduce your request rate.")
internal_error = error(500, "InternalError")
conflict = error(409, "ConditionalRequestConflict")
deny = error(403, "AccessDenied", "Access Denied")
expire_token = error(400, "ExpiredToken", "The provided token has expired.")
not_implemented = error(501, "NotImplemented")
error_in_200 = error(200, "InternalError")
empty_200 = error(200)


def bad_gateway(request, forward):
    return Reply(502, {"content-type": "text/html"}, b"<html><h1>Bad Gateway<br></html>")


# The connection


def drop_request(request, forward):
    """Resets the connection. The store sees nothing."""
    return Reply(0, stop_at=-1, then="reset")


def stall_request(request, forward):
    """Says nothing until the client hangs up. The store sees nothing."""
    return Reply(0, stop_at=-1, then="stall")


drop_reply = after(drop_request)
stall_reply = after(stall_request)


# Bodies


def _halved(reply, then):
    return replace(reply, stop_at=len(reply.body) // 2 if reply.body else -1, then=then)


def _flipped(data):
    middle = len(data) // 2
    return data and data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def cut_download(request, forward):
    """Half of the reply's body, then a reset."""
    return _halved(forward(request), "reset")


def truncate_download(request, forward):
    """Half of the reply's body, then an orderly close."""
    return _halved(forward(request), "close")


def stall_download(request, forward):
    return _halved(forward(request), "stall")


def shorten_download(request, forward):
    """Half of the reply's body, under a `Content-Length` that agrees with it."""
    reply = forward(request)
    return replace(reply, body=reply.body[: len(reply.body) // 2])


def corrupt_download(request, forward):
    reply = forward(request)
    return replace(reply, body=_flipped(reply.body))


def corrupt_upload(request, forward):
    """Only MinIO notices: moto checks no checksum."""
    return forward(replace(request, body=_flipped(request.body)))


def truncate_upload(request, forward):
    """The store gets half of the request's body, then the end of the connection."""
    return forward(replace(request, body=request.body[: len(request.body) // 2]))


def cut_upload(request, forward):
    """The store gets half of the request's body, and the client a reset."""
    with suppress(ConnectionError):
        truncate_upload(request, forward)
    return drop_request(request, forward)


def ignore_range(request, forward):
    """Answers 200 with the whole object. It needs moto, as MinIO checks the signed headers."""
    return forward(_without(request, "range"))


def ignore_conditions(request, forward):
    """It needs moto, as `ignore_range` does."""
    return forward(_without(request, "if-match", "if-none-match"))


def _without(request, *names):
    headers = {name: value for name, value in request.headers.items() if name not in names}
    return replace(request, headers=headers)


# Regions and rights


def signed_region(request):
    match = re.search(r"/\d{8}/([^/]+)/s3/", request.headers.get("authorization", ""))
    return match and match[1]


def in_region(region, status=301, code="PermanentRedirect", headers=None):
    """Turns away what is signed for another region. `headers` replaces the one that names it."""
    headers = {"x-amz-bucket-region": region} if headers is None else headers
    refuse = error(status, code, headers=headers, Region=region)
    return lambda request, forward: (
        forward(request) if signed_region(request) == region else refuse(request, forward)
    )


def deny_listing(request, forward):
    """Without the right to list, S3 also answers 403 for a missing key."""
    if request.operation.startswith("List") or request.operation == "HeadBucket":
        return deny(request, forward)
    reply = forward(request)
    is_missing = reply.status == 404 and request.operation in ("GetObject", "HeadObject")
    return deny(request, forward) if is_missing else reply


def deny_reading(request, forward):
    is_read = request.operation in ("GetObject", "HeadObject", "CopyObject", "UploadPartCopy")
    return deny(request, forward) if is_read else forward(request)


# Listings. They change the query, so they need moto.


def empty_pages(count):
    """Begins each listing with `count` pages that are empty but not the last."""

    def apply(request, forward):
        token = request.query.get("continuation-token", "empty0")
        if request.operation != "ListObjectsV2" or not token.startswith("empty"):
            return forward(request)
        if (given := int(token.removeprefix("empty"))) == count:
            target = re.sub(r"continuation-token=empty\d+&?", "", request.target)
            return forward(replace(request, target=target))
        page = (
            "<ListBucketResult><IsTruncated>true</IsTruncated><KeyCount>0</KeyCount>"
            f"<NextContinuationToken>empty{given + 1}</NextContinuationToken></ListBucketResult>"
        )
        return Reply(200, {}, page.encode())

    return apply


def short_pages(size):
    def apply(request, forward):
        if request.operation == "ListObjectsV2" and "max-keys" not in request.query:
            request = replace(request, target=f"{request.target}&max-keys={size}")
        return forward(request)

    return apply


# Other stores


class EqualParts:
    """R2's rule: all parts but the last have one size, and the last is no larger."""

    def __init__(self):
        self._sizes = {}

    def __call__(self, request, forward):
        sizes = self._sizes.setdefault(request.query.get("uploadId"), {})
        if request.operation == "UploadPart":
            sizes[int(request.query["partNumber"])] = len(request.body)
        elif request.operation == "UploadPartCopy":
            first, last = re.findall(r"\d+", request.headers["x-amz-copy-source-range"])
            sizes[int(request.query["partNumber"])] = int(last) - int(first) + 1
        elif request.operation == "CompleteMultipartUpload":
            *whole, last = (size for _, size in sorted(sizes.items()))
            if whole and (len(set(whole)) > 1 or last > whole[0]):
                message = "All non-trailing parts must have the same length."
                return error(400, "InvalidPart", message)(request, forward)
        return forward(request)


def old_store(request, forward):
    """Knows no checksum but `Content-MD5`, which it demands of a batch delete."""
    is_chunked = "aws-chunked" in request.headers.get("content-encoding", "")
    newer = ("x-amz-checksum-", "x-amz-sdk-checksum-", "x-amz-trailer")
    if is_chunked or any(name.startswith(newer) for name in request.headers):
        return error(400, "InvalidArgument", "Unsupported header")(request, forward)
    if request.operation == "DeleteObjects" and "content-md5" not in request.headers:
        return error(400, "MissingContentMD5")(request, forward)
    return forward(request)
