"""Writers: one PUT for a small object, and parts in the background for a large one."""

from tffs.plugin import WritableFile, changed, clean_up
from tffs_http.ranges import total_size
from tffs_s3 import multipart
from tffs_s3.api import Api
from tffs_s3.describing import described_by, tags_of
from tffs_s3.multipart import Multipart
from tffs_s3.options import MAX_PART, S3Options
from tffs_s3.publishing import Condition, Put
from tffs_s3.reading import S3File, head
from tffs_s3.replies import stat_of

DEFAULT_PART = 8 << 20
_ENCRYPTION = (
    "x-amz-server-side-encryption",
    "x-amz-server-side-encryption-aws-kms-key-id",
    "x-amz-server-side-encryption-bucket-key-enabled",
)


def part_size_for(size: int, least: int) -> int:
    """Equal parts for a known size, using at most half of the part numbers."""
    return min(max(least, -(-size // (multipart.MAX_PARTS // 2))), MAX_PART)


class S3Writer(WritableFile):
    def __init__(
        self, api: Api, options: S3Options, path: str, condition: Condition | None
    ) -> None:
        self._api, self._path, self._condition = api, path, condition
        self._headers = options.content | options.storage
        self._part_size = options.part_size or DEFAULT_PART
        self._may_grow = options.part_size is None
        self._spool = api.host.new_spool()
        self._upload: Multipart | None = None
        self._size = 0

    def expect(self, size: int) -> None:
        if self._upload is None:
            self._part_size = part_size_for(size, self._part_size)

    def append(self, data: memoryview) -> None:
        self._size += len(data)
        while data:
            if len(self._spool) == self._part_size:
                self._send_part()
            count = self._part_size - len(self._spool)
            self._spool.append(data[:count])
            data = data[count:]

    def tell(self) -> int:
        return self._size

    def close(self) -> str | None:
        if self._upload is None:
            return Put(self._api, self._path, self._spool, self._headers, self._condition).result()
        if self._spool:
            self._send_part()
        return self._upload.complete()

    def abort(self) -> None:
        self._spool.close()
        if self._upload:
            self._upload.abort()

    def cleanup(self) -> None:
        self._spool.close()

    def _begin(self, with_crc: bool) -> Multipart:
        self._upload = Multipart(self._api, self._path, self._headers, self._condition, with_crc)
        return self._upload

    def _send_part(self) -> None:
        upload = self._upload or self._begin(with_crc=True)
        upload.send(self._spool)
        self._spool = self._api.host.new_spool()
        # Parts stay equal, as some stores demand, through half of the numbers (39 GiB). Then
        # they double ten times, which reaches 6 TiB.
        beyond = len(upload.parts) - multipart.MAX_PARTS // 2
        step = max(multipart.MAX_PARTS // 20, 1)
        if self._may_grow and beyond > 0 and (beyond - 1) % step == 0:
            self._part_size = min(self._part_size * 2, MAX_PART)


class S3Appender(S3Writer):
    """Rewrites the object if it is unchanged. Its whole parts are copied on the server."""

    def __init__(self, api: Api, options: S3Options, path: str) -> None:
        super().__init__(api, options, path, Condition.on(None))
        try:
            found = head(api, path)
        except FileNotFoundError:
            return
        old = stat_of(found, total_size(found) or 0)
        self._condition = Condition.on(old.version)
        keeps_encryption = self._headers.keys().isdisjoint(_ENCRYPTION)
        names = ("x-amz-storage-class", *(_ENCRYPTION if keeps_encryption else ()))
        kept = {name: found.headers[name] for name in names if name in found.headers}
        self._headers = described_by(found) | tags_of(api, path, found) | kept | self._headers
        self.expect(old.size)
        self._size = copied = old.size - old.size % self._part_size
        try:
            for start in range(0, copied, self._part_size):
                upload = self._upload or self._begin(with_crc=False)
                upload.copy(path, old, start, start + self._part_size)
            self.append(S3File(api, path, old).read_tail(copied))
        except BaseException:
            clean_up(self.abort)
            raise

    def close(self) -> str | None:
        try:
            return super().close()
        except FileExistsError as error:
            raise changed(self._path) from error
