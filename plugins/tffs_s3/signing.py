"""botocore's signers, for what libcurl does not sign."""

import io
import re
import threading
from functools import cache
from typing import Any

from tffs_http.messages import Request

# libcurl either removes these from a path, or refuses to sign it.
has_dot_segment = re.compile(r"(^|/)\.\.?(/|$)").search
_signing = threading.local()


def as_botocore_request(request: Request, url: str, with_body: bool) -> Any:
    """The request as botocore would send it to `url`, signed unless it is anonymous."""
    from botocore.auth import S3SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    body = io.BytesIO(b"".join(request.body)) if request.body and with_body else None
    theirs = AWSRequest(request.method, url, request.headers, body)
    if signer := request.signer:
        keys = Credentials(signer.access_key, signer.secret_key)
        auth = S3SigV4Auth(keys, "s3", signer.scope.split(":")[2])
        auth.payload = lambda _: "UNSIGNED-PAYLOAD"
        _sign(auth, theirs)
    return theirs


def sign_now(request: Request) -> None:
    request.headers = dict(as_botocore_request(request, request.url, False).headers.items())
    request.signer = None


def presigned(method: str, url: str, keys: Any, region: str, expires_in: int) -> str:
    from botocore.auth import S3SigV4QueryAuth
    from botocore.awsrequest import AWSRequest

    theirs = AWSRequest(method, url)
    _sign(S3SigV4QueryAuth(keys, "s3", region, expires_in), theirs)
    return str(theirs.url)


def _sign(auth: Any, request: Any) -> None:
    _keep_out_of_logs()
    _signing.now = True
    try:
        auth.add_auth(request)
    finally:
        _signing.now = False


@cache
def _keep_out_of_logs() -> None:
    """botocore logs the token and the signature. What it signs for others is still logged."""
    import logging

    logging.getLogger("botocore.auth").addFilter(lambda _: not getattr(_signing, "now", False))
