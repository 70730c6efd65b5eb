"""Unfinished uploads on MinIO, asked of an independent client."""

import os
from contextlib import suppress
from functools import cache

from tests.support.servers import boto_client

_admin_of = cache(boto_client)


def live_uploads(url):
    """The ids of one key's uploads, on the server that `AWS_ENDPOINT_URL` names.

    If a part lands during an abort, MinIO goes on listing an upload that no other call knows.
    """
    admin, live = _admin_of(os.environ["AWS_ENDPOINT_URL"]), []
    bucket, _, key = url.removeprefix("s3://").partition("/")
    for upload in admin.list_multipart_uploads(Bucket=bucket, Prefix=key).get("Uploads", []):
        with suppress(admin.exceptions.NoSuchUpload):
            admin.list_parts(Bucket=bucket, Key=key, UploadId=upload["UploadId"])
            live.append(upload["UploadId"])
    return live
