"""Reads S3's replies: their XML, and what their errors mean."""

import errno
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import unquote_plus
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tffs.plugin import Stat, os_error, transient
from tffs_http.messages import Response
from tffs_http.ranges import parse_date_ns

_NAMESPACE = re.compile(rb""" xmlns=["'][^"']*["']""")
EXPIRED = ("ExpiredToken", "TokenRefreshRequired")
_KEYS = "check the access key and the secret"
# The errno and the next step, by error code, and failing that by status.
_MEANING: dict[str | int, tuple[int, str]] = {
    "NoSuchBucket": (
        errno.ENOENT,
        "check the bucket's name and the endpoint; tffs makes no buckets",
    ),
    "NoSuchUpload": (errno.EIO, "the upload was aborted or has expired, so write the file again"),
    "InvalidObjectState": (errno.EACCES, "the object is archived, so restore it first"),
    **dict.fromkeys((*EXPIRED, "InvalidToken"), (errno.EACCES, "renew the credentials")),
    "InvalidAccessKeyId": (errno.EACCES, _KEYS),
    "SignatureDoesNotMatch": (errno.EACCES, _KEYS),
    "RequestTimeTooSkewed": (errno.EACCES, "set this machine's clock"),
    "InvalidPart": (
        errno.EINVAL,
        "if the store needs parts of one size, set part_size to 1/10,000 of the file or more",
    ),
    "EntityTooLarge": (errno.EFBIG, "lower part_size, or split the file"),
    "EntityTooSmall": (errno.EINVAL, "raise part_size"),
    "QuotaExceeded": (errno.EDQUOT, "free some space in the store"),
    "XMinioStorageFull": (errno.ENOSPC, "free some space in the store"),
    **dict.fromkeys(
        ("BadDigest", "XAmzContentChecksumMismatch", "XAmzContentSHA256Mismatch"),
        (errno.EBADMSG, "the bytes were damaged on the way and not stored, so try again"),
    ),
    400: (errno.EINVAL, "check the name, the options and the credentials"),
    401: (errno.EACCES, _KEYS),
    403: (errno.EACCES, "check the credentials and the bucket's policy"),
    404: (errno.ENOENT, "check the name, or list its parent"),
    405: (errno.ENOTSUP, "this store cannot do that"),
    412: (errno.ESTALE, "the file was changed meanwhile, so read it again"),
    501: (errno.ENOTSUP, "this store cannot do that"),
}
# These may come inside a 200, or under another status.
_USUAL_STATUS = {
    "AccessDenied": 403,
    "NoSuchKey": 404,
    "PreconditionFailed": 412,
    "NotImplemented": 501,
}
_PASSING_STATUS = (200, 408, 429, 499, 500, 502, 503, 504)
_PASSING_CODES = (
    "SlowDown",
    "Throttling",
    "ThrottlingException",
    "KMS.ThrottlingException",
    "RequestLimitExceeded",
    "RequestTimeout",
    "InternalError",
    "IncompleteBody",
    "OperationAborted",
    "ConditionalRequestConflict",
)


class Refusal(NamedTuple):
    """What the server said against a request."""

    status: int
    code: str
    message: str
    region: str | None


class S3Error(Exception):
    """The cause of an `OSError` that stands for a reply."""

    def __init__(self, refusal: Refusal, request_id: str) -> None:
        super().__init__(refusal, request_id)
        self.refusal = refusal


def parse_xml(body: bytes) -> Element | None:
    try:
        # Stores differ on the namespace, and plain tags are found much faster.
        return ElementTree.fromstring(_NAMESPACE.sub(b"", body.lstrip(), count=1))
    except ElementTree.ParseError:
        return None


def read_refusal(response: Response, secrets: list[str | None]) -> Refusal:
    root = parse_xml(response.body)
    root = root if root is not None and root.tag == "Error" else Element("Error")
    message = root.findtext("Message") or ""
    for secret in filter(None, secrets):
        message = message.replace(secret, "***")
    message = re.sub(r"(Signature|Credential)=\S+", r"\1=***", " ".join(message.split()))
    region = response.headers.get("x-amz-bucket-region") or root.findtext("Region")
    return Refusal(response.status, root.findtext("Code") or "", message[:300].rstrip("."), region)


def as_error(refusal: Refusal, response: Response, path: str) -> OSError:
    status, code, message, _ = refusal
    other = "check the region and the endpoint" if 300 <= status < 400 else "try again later"
    usual = None if code in _PASSING_CODES else _MEANING.get(_USUAL_STATUS.get(code, status))
    number, next_step = _MEANING.get(code) or usual or (errno.EIO, other)
    said = " ".join(filter(None, (str(status), code, message and f"({message})")))
    said = "200 with no result" if said == "200" else said
    error = os_error(number, path, f"S3 answered {said}; {next_step}")
    error.__cause__ = S3Error(refusal, response.headers.get("x-amz-request-id", ""))
    if code in EXPIRED:
        return transient(error, attempts=2)
    passing = code in _PASSING_CODES or (status in _PASSING_STATUS and next_step == other)
    return transient(error) if passing or number == errno.EBADMSG else error


def refusal_of(error: OSError) -> Refusal:
    cause = error.__cause__
    return cause.refusal if isinstance(cause, S3Error) else Refusal(0, "", "", None)


def is_not_understood(error: OSError) -> bool:
    """Whether a request may have failed only because the store lacks one of its features."""
    refusal = refusal_of(error)
    return refusal.code == "XAmzContentSHA256Mismatch" or (
        refusal.status > 0 and error.errno in (errno.EINVAL, errno.ENOTSUP)
    )


def version_of(etag: str | None) -> str | None:
    return etag.removeprefix("W/").strip('"') if etag else None


def stat_of(response: Response, size: int) -> Stat:
    modified = parse_date_ns(response.headers.get("last-modified", ""))
    return Stat(size, modified, False, version_of(response.headers.get("etag")))


def key_decoder(page: Element) -> Callable[[str], str]:
    """Keys in a listing are encoded only if the page says so."""
    if page.findtext("EncodingType") != "url":
        return str
    return lambda key: unquote_plus(key) if "%" in key or "+" in key else key
