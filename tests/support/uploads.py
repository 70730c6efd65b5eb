"""Unfinished uploads on MinIO, asked of an independent client."""

import os
from contextlib import suppress
from functools import cache

from tests.support.servers import boto_client

_admin_of = cache(boto_client)


def uploads_in(admin, bucket, prefix=""):
    """MinIO also lists uploads that no other call knows, and those of other buckets."""
    live = []
    for upload in admin.list_multipart_uploads(Bucket=bucket, Prefix=prefix).get("Uploads", []):
        with suppress(admin.exceptions.NoSuchUpload):
            admin.list_parts(Bucket=bucket, Key=upload["Key"], UploadId=upload["UploadId"])
            live.append(upload)
    return live


def live_uploads(url):
    """The ids of one key's uploads, on the server that `AWS_ENDPOINT_URL` names."""
    bucket, _, key = url.removeprefix("s3://").partition("/")
    found = uploads_in(_admin_of(os.environ["AWS_ENDPOINT_URL"]), bucket, key)
    return [upload["UploadId"] for upload in found]
