"""One opening of one file: what the cache already holds, what to ask, and where the answer goes."""

from collections.abc import Hashable

from tffs.cache.blocks import BlockCache
from tffs.cache.reader import BlockReader
from tffs.cache.source import Source
from tffs.plugin import SentOpen

SMALL_HEAD = 64 << 10  # when memory is short


class Opening:
    """Ends in `finish`, `cancel`, or both in that order. `checked` dates the answer."""

    def __init__(
        self,
        cache: BlockCache,
        source: Source,
        key: Hashable,
        offset: int,
        size: int,
        checked: tuple[float, int],
    ) -> None:
        self._cache, self._source, self._key, self._checked = cache, source, key, checked
        budget = cache.host.budget
        self._known = known = cache.lookup(key)
        size = max(min(size, budget.limit // 8), 1)
        if not budget.try_take(size, urgent=False):
            budget.take(size := min(size, SMALL_HEAD))
        self._reserved = [size]
        held = known.stat if known and cache.find(known, offset) else None
        self._question = source.question(offset, size, held)
        self._sent: SentOpen | None = None
        self._reader: BlockReader | None = None

    def send(self) -> None:
        """Puts the request on its way, with no thread to wait for it."""
        self._sent = self._source.table.send_open(self._source.path, *self._question)

    def finish(self) -> BlockReader:
        cache, source, (offset, size, held) = self._cache, self._source, self._question
        sent, self._sent = self._sent, None
        try:
            if sent:
                handle, head = sent.result()
            else:
                handle, head = source.table.open_with_head(source.path, offset, size, held)
        except FileNotFoundError:
            if self._known:
                cache.drop_file(self._known)
            raise
        finally:
            self._release()
        head = source.accept(handle, offset, head, held)
        self._reader = reader = BlockReader(cache, source, self._key)
        reader.file.checked = self._checked
        if head:
            cache.put(reader.file, offset, head)
        return reader

    def cancel(self) -> None:
        self._release()
        if sent := self._sent:
            sent.cancel()
        if reader := self._reader:
            reader.close()

    def _release(self) -> None:
        while self._reserved:
            self._cache.host.budget.give_back(self._reserved.pop())
