"""Copies that stay on the server."""

from contextlib import suppress

from tffs.plugin import Stat, UnsupportedError, changed, clean_up
from tffs_http.messages import BytesBody, Response
from tffs_http.ranges import total_size
from tffs_s3.api import Api, Call
from tffs_s3.describing import described_by, tags_of
from tffs_s3.multipart import Multipart, copy_headers, is_about_a_version
from tffs_s3.options import MAX_PART, S3Options
from tffs_s3.publishing import Condition, publish
from tffs_s3.reading import head, pinned, stat_object
from tffs_s3.replies import version_of
from tffs_s3.writing import part_size_for

# S3 allows 5 GB in one request, but copies it serially, and some stores are silent meanwhile.
ONE_REQUEST_UP_TO = 256 << 20
COPY_PART = 64 << 20


def copy_object(
    api: Api, options: S3Options, src: str, dst: str, source: Stat, overwrite: bool
) -> None:
    copy = _copy_whole if source.size <= ONE_REQUEST_UP_TO else _copy_in_parts
    try:
        if not overwrite:
            with suppress(UnsupportedError):  # the core has looked, and that will have to do
                return copy(api, options, src, dst, source, Condition.on(None))
        return copy(api, options, src, dst, source, None)
    except OSError as error:
        # One reply serves for both ends, so ask which of them it was about.
        if is_about_a_version(error) and not _is_current(api, src, source):
            raise changed(src) from error
        raise


def _is_current(api: Api, path: str, stat: Stat) -> bool:
    try:
        return stat_object(api, path).version == stat.version
    except FileNotFoundError:
        return False


def _copy_whole(
    api: Api, options: S3Options, src: str, dst: str, source: Stat, condition: Condition | None
) -> None:
    headers = copy_headers(api, src, source) | options.storage
    if options.content:
        headers |= described_by(head(api, src, pinned(source))) | options.content
        headers["x-amz-metadata-directive"] = "REPLACE"

    def is_ours(found: Response) -> bool:
        return (
            version_of(found.headers.get("etag")) == source.version
            and total_size(found) == source.size
        )

    call = Call("PUT", dst, None, headers, BytesBody(), root="CopyObject", child="ETag")
    publish(api, call, condition, is_ours)


def _copy_in_parts(
    api: Api, options: S3Options, src: str, dst: str, source: Stat, condition: Condition | None
) -> None:
    found = head(api, src, pinned(source))
    headers = described_by(found) | tags_of(api, src, found) | options.content | options.storage
    part_size = part_size_for(source.size, options.part_size or COPY_PART)
    upload = Multipart(api, dst, headers, condition, with_crc=False)
    try:
        for start in range(0, source.size, part_size):
            upload.copy(src, source, start, min(start + part_size, source.size))
        upload.complete()
    except BaseException as error:
        clean_up(upload.abort)
        if not isinstance(error, UnsupportedError) or source.size > MAX_PART:
            raise
        _copy_whole(api, options, src, dst, source, condition)  # not every store copies parts
