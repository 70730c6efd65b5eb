"""Predicts a Parquet reader from the file's own footer.

pyarrow asks for column chunks from several threads, in no fixed order, and real chunks vary in
size, so no stride fits them. The footer says exactly where the same columns are in the other
row groups. It is parsed only if the program has loaded `pyarrow.parquet` itself.
"""

import sys
from bisect import bisect_right
from collections.abc import Callable
from typing import Any

from tffs.cache.readahead import GAP, Span

MAX_CHUNKS = 20_000  # mapping more would take longer than the round trips that it saves
SHUFFLE = 8  # row groups by which a reader's threads may run out of order
GROWTH = 4  # row groups fetched ahead for each one read

Peek = Callable[[int, int], bytes | None]


class ColumnMap:
    """Where each column of each row group lies, and which of them the reader has wanted."""

    def __init__(self, groups: list[list[Span]]) -> None:
        self._groups = groups
        self._chunks = sorted(
            (*span, group, column)
            for group, spans in enumerate(groups)
            for column, span in enumerate(spans)
        )
        self._starts = [chunk[0] for chunk in self._chunks]
        self._columns: set[int] = set()
        self._groups_read: set[int] = set()
        self._known: set[Span] = set()  # read or predicted
        self._waiting: dict[Span, int] = {}  # predicted and not yet read, with its row group

    @classmethod
    def find(cls, size: int, peek: Peek) -> "ColumnMap | None":
        """The map of a file whose footer is in the cache, if it is a Parquet file."""
        parquet = sys.modules.get("pyarrow.parquet")
        tail = peek(size - 8, size) if parquet and size > 12 else None
        if not (parquet and tail and tail.endswith(b"PAR1")):
            return None
        footer = peek(size - 8 - int.from_bytes(tail[:4], "little"), size)
        if footer is None:
            return None
        try:
            meta = parquet.read_metadata(sys.modules["pyarrow"].BufferReader(b"PAR1" + footer))
            if not 1 < meta.num_row_groups <= MAX_CHUNKS // meta.num_columns:
                return cls([])
            groups = map(meta.row_group, range(meta.num_row_groups))
            return cls([[_span(g.column(c)) for c in range(g.num_columns)] for g in groups])
        except Exception:  # the reader will meet the same fault, and report it better
            return cls([])

    def predict(self, start: int, stop: int, room: int) -> list[Span] | None:
        """Notes a read. Returns new spans to fetch, or None if it begins at no chunk."""
        index = bisect_right(self._starts, start) - 1
        if index < 0 or self._starts[index] != start:
            return None
        # A buffered reader asks for the ragged end of a read separately.
        while index < len(self._chunks) and (chunk := self._chunks[index])[0] < stop:
            if chunk[0] == start or chunk[1] <= stop + GAP // 2:
                self._known.add(chunk[:2])
                self._waiting.pop(chunk[:2], None)
                self._groups_read.add(chunk[2])
                self._columns.add(chunk[3])
                current = chunk[2]
            index += 1
        if len(self._groups_read) < 2:  # a task that takes one row group wants no other
            return []
        # What the reader has left far behind, it has skipped.
        reach = GROWTH * len(self._groups_read)
        self._waiting = {span: g for span, g in self._waiting.items() if g >= current - SHUFFLE}
        room -= sum(stop - start for start, stop in self._waiting)
        first = max(min(self._groups_read), current - SHUFFLE)
        found: list[Span] = []
        for group in range(first, min(current + reach + 1, len(self._groups))):
            for span in (self._groups[group][column] for column in self._columns):
                if span not in self._known:
                    room -= span[1] - span[0]
                    if room < 0:
                        return found
                    self._known.add(span)
                    self._waiting[span] = group
                    found.append((span[0], span[1] + GAP // 4))
        return found


def _span(chunk: Any) -> Span:
    start = min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)), default=0)
    return start, start + chunk.total_compressed_size
