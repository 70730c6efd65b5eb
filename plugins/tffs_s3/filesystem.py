"""The slots of the S3 plugin. A directory is a prefix, or a marker: a key that ends in `/`."""

import errno
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from tffs.plugin import (
    DIRECTORY,
    Abilities,
    Checksum,
    Entry,
    Filesystem,
    OnReply,
    RandomAccessFile,
    SentOpen,
    SentWrite,
    Stat,
    Upload,
    WritableFile,
    as_directory,
    os_error,
    unsupported,
)
from tffs_http.messages import BytesBody
from tffs_s3 import checksums, copying, deleting, listing, paths, reading, uploads
from tffs_s3.api import Api
from tffs_s3.listing import Listing
from tffs_s3.opening import ObjectOpening
from tffs_s3.options import S3Options
from tffs_s3.publishing import Condition, Put
from tffs_s3.replies import refusal_of
from tffs_s3.writing import DEFAULT_PART, S3Appender, S3Writer, part_size_for

MAX_PRESIGN_S = 7 * 24 * 3600


class S3Filesystem(Filesystem):
    abilities = Abilities(versions=True, literal_names=True)
    Options = S3Options
    options: S3Options

    def init(self) -> None:
        self._api = Api(self.options, self.host)

    def cleanup(self) -> None:
        self._api.transport.close()

    def flush_caches(self) -> None:
        self._api.forget_session()

    def canonical_name(self, path: str) -> str:
        return f"{self._api.session(path).endpoint or 'aws'}/{path}"

    def stat(self, path: str) -> Stat:
        if paths.names_directory(path):
            if self._has_directory(path):
                return DIRECTORY
            raise self._no_directory(path)
        try:
            return reading.stat_object(self._api, path)
        except (FileNotFoundError, PermissionError):  # without the right to list, absence is 403
            try:
                if self._has_directory(path):
                    return DIRECTORY
            except PermissionError as error:
                if refusal_of(error).code not in ("AccessDenied", ""):
                    raise  # it names a cause, such as a wrong key, which a reply to HEAD cannot
            raise

    def is_directory(self, path: str) -> bool:
        with suppress(FileNotFoundError):
            if paths.names_directory(path):
                return self._has_directory(path)
            # A policy may allow the prefix only with its slash, or no listing at all.
            with suppress(PermissionError):
                if (answer := Listing(self._api, path, True).is_directory()) is not None:
                    return answer
            return self.stat(path).is_dir
        return False

    def new_random_access_file(self, path: str) -> RandomAccessFile:
        stat = self.stat(path)
        if stat.is_dir:
            raise os_error(errno.EISDIR, path)
        return reading.S3File(self._api, path, stat)

    def open_with_head(
        self, path: str, offset: int, size: int, held: Stat | None
    ) -> tuple[RandomAccessFile, bytes]:
        if paths.names_directory(path):
            return self.new_random_access_file(path), b""
        return self._opening(path, offset, size, held).result()

    def send_open(self, path: str, offset: int, size: int, held: Stat | None) -> SentOpen | None:
        return self._opening(path, offset, size, held).send()

    def send_read(self, path: str, size: int, on_reply: OnReply) -> SentOpen | None:
        return self._opening(path, 0, size, None).send(on_reply, is_known_to_fit=True)

    def _opening(self, path: str, offset: int, size: int, held: Stat | None) -> ObjectOpening:
        return ObjectOpening(self._api, path, offset, size, held, self._refuse_directory)

    def _refuse_directory(self, path: str, missing: OSError) -> None:
        with suppress(PermissionError):
            if refusal_of(missing).code != "NoSuchBucket" and self._has_directory(path):
                raise os_error(errno.EISDIR, path) from missing

    def get_checksum(self, path: str, stat: Stat) -> Checksum | None:
        return reading.stored_checksum(self._api, path, stat)

    def guess_checksum(self, stat: Stat) -> Checksum | None:
        part_size = part_size_for(stat.size, self.options.part_size or DEFAULT_PART)
        return checksums.from_etag(stat.version or "", stat.size, part_size)

    def new_writable_file(self, path: str) -> WritableFile:
        return S3Writer(self._api, self.options, _as_file(path), None)

    def new_conditional_file(self, path: str, version: str | None) -> WritableFile:
        return S3Writer(self._api, self.options, _as_file(path), Condition.on(version))

    def send_write(
        self, path: str, data: bytes, exclusive: bool, on_reply: OnReply
    ) -> SentWrite | None:
        condition, options = Condition.on(None) if exclusive else None, self.options
        headers = options.content | options.storage
        put = Put(self._api, _as_file(path), BytesBody(data), headers, condition)
        return put if put.send(on_reply) else None

    def new_appendable_file(self, path: str) -> WritableFile:
        return S3Appender(self._api, self.options, _as_file(path))

    def copy_file(self, src: str, dst: str, source: Stat, overwrite: bool) -> None:
        copying.copy_object(self._api, self.options, src, _as_file(dst), source, overwrite)

    def get_children(self, path: str) -> Iterable[str]:
        return {entry.name for entry in self.scan_children(path, "")}

    def scan_children(self, path: str, prefix: str) -> Iterable[Entry]:
        if not path:
            return [entry for entry in listing.buckets(self._api) if entry.name.startswith(prefix)]
        paths.split(as_directory(path) + prefix)  # raises if no key can begin so
        if prefix and not prefix.strip(". "):  # MinIO takes it for a step up, and refuses it
            return (e for e in self._scan(path, "", recursive=False) if e.name.startswith(prefix))
        return self._scan(path, prefix, recursive=False)

    def scan_tree(self, path: str) -> Iterable[Entry]:
        return self._scan(_in_one_bucket(path), "", recursive=True)

    def create_dir(self, path: str) -> None:
        if self._find(path.removesuffix("/")):
            raise os_error(errno.EEXIST, path)
        parent = path.removesuffix("/").rpartition("/")[0]
        with suppress(PermissionError):
            if "/" in parent and not self._has_directory(parent + "/"):
                raise self._no_directory(parent)
        self._put_marker(path)

    def recursively_create_dir(self, path: str) -> None:
        found = self._find(path.removesuffix("/"))
        if found and not found.is_dir and not (path[-1] == "/" and self._has_directory(path)):
            raise os_error(errno.EEXIST, path)
        # Even a directory that its files imply gets a marker, so that it outlasts them.
        with suppress(*(PermissionError,) if found else ()):
            if not found or paths.split(path)[1]:
                self._put_marker(path)

    def delete_file(self, path: str) -> None:
        # S3 deletes a missing key without complaint. The right to delete needs no right to read.
        with suppress(PermissionError):
            if self.stat(path).is_dir:
                raise os_error(errno.EISDIR, path)
        deleting.delete_object(self._api, _as_file(path))

    def delete_dir(self, path: str) -> None:
        keys = Listing(self._api, path, True).first_keys(2) if path else []
        if any(keys):
            raise os_error(errno.ENOTEMPTY, path)
        if not paths.split(path)[1]:
            raise unsupported(path, "tffs never removes a bucket; use the store's own tools")
        if not keys:
            raise self._no_directory(path)
        deleting.delete_object(self._api, as_directory(path))

    def delete_files(self, files: Sequence[tuple[str, str | None]]) -> Mapping[str, OSError]:
        return deleting.delete_objects(self._api, files)

    def presign(self, path: str, method: str, expires_in: int) -> str:
        if method not in ("GET", "PUT") or not 0 < expires_in <= MAX_PRESIGN_S:
            raise ValueError(
                f"A presigned URL is for GET or PUT, and lasts 1 to {MAX_PRESIGN_S} seconds"
            )
        return self._api.presign(_as_file(path), method, expires_in)

    def list_uploads(self, path: str) -> Iterable[Upload]:
        return uploads.list_uploads(self._api, _in_one_bucket(path))

    def abort_upload(self, upload: Upload) -> None:
        uploads.abort_upload(self._api, upload.path, upload.id)

    def _scan(self, path: str, prefix: str, recursive: bool) -> Iterator[Entry]:
        found = Listing(self._api, path, recursive)
        yield from found.entries(prefix)
        if not (found.has_keys or prefix) and paths.split(path)[1]:
            raise self._no_directory(path)

    def _has_directory(self, path: str) -> bool:
        return (
            not path
            or bool(Listing(self._api, path, True).first_keys(1))
            or not paths.split(path)[1]
        )

    def _no_directory(self, path: str) -> OSError:
        with suppress(FileNotFoundError, PermissionError):
            if not paths.names_directory(file := path.removesuffix("/")):
                reading.head(self._api, file)
                return os_error(errno.ENOTDIR, path)
        return os_error(errno.ENOENT, path)

    def _find(self, path: str) -> Stat | None:
        try:
            return self.stat(path)
        except (FileNotFoundError, PermissionError) as error:
            if refusal_of(error).code == "NoSuchBucket" or not paths.split(path)[1]:
                raise
            return None

    def _put_marker(self, path: str) -> None:
        Put(self._api, as_directory(path), BytesBody(), self.options.storage, None).result()


def _in_one_bucket(path: str) -> str:
    if not path:
        raise unsupported(path, "This would span every bucket; name one")
    return path


def _as_file(path: str) -> str:
    paths.split(path)
    if paths.names_directory(path):
        raise os_error(errno.EISDIR, path)
    return path
