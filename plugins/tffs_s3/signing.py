"""botocore's signer, for the requests that libcurl does not sign."""

import io
import re
from typing import Any

from tffs_http.messages import Request

# libcurl either removes these from a path, or refuses to sign it.
has_dot_segment = re.compile(r"(^|/)\.\.?(/|$)").search


def as_botocore_request(request: Request, url: str, with_body: bool) -> Any:
    """The request as botocore would send it to `url`, signed unless it is anonymous."""
    from botocore.auth import S3SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    class UnsignedPayloadAuth(S3SigV4Auth):  # type: ignore[misc]
        def payload(self, _: object) -> str:
            return "UNSIGNED-PAYLOAD"

    body = io.BytesIO(b"".join(request.body)) if request.body and with_body else None
    theirs = AWSRequest(request.method, url, request.headers, body)
    if signer := request.signer:
        keys = Credentials(signer.access_key, signer.secret_key)
        UnsignedPayloadAuth(keys, "s3", signer.scope.split(":")[2]).add_auth(theirs)
    return theirs


def sign_now(request: Request) -> None:
    request.headers = dict(as_botocore_request(request, request.url, False).headers.items())
    request.signer = None
