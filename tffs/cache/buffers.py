"""Memory for blocks. Faulting in fresh pages costs more than receiving the bytes that fill them."""

import mmap
import sys
from collections import deque
from contextlib import suppress

MAPPED_FROM = 256 << 10  # large buffers bypass malloc, whose arenas would keep them when freed
SPARES = 2  # in a steady stream, each block that is dropped becomes the next one fetched


class Buffers:
    def __init__(self) -> None:
        self._spare: deque[mmap.mmap] = deque(maxlen=SPARES)

    def new(self, size: int) -> memoryview:
        """A buffer whose contents are undefined."""
        if size < MAPPED_FROM:
            return memoryview(bytearray(size))
        with suppress(IndexError):
            while True:
                pages = self._spare.popleft()
                with suppress(BufferError):
                    pages.resize(size)  # refuses while anyone still has a view of the old bytes
                    return memoryview(pages)
        pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        if sys.platform == "linux":
            with suppress(OSError):
                pages.madvise(mmap.MADV_HUGEPAGE)
        return memoryview(pages)

    def recycle(self, data: bytes | memoryview | None) -> None:
        can_resize = sys.platform == "linux"
        if can_resize and isinstance(data, memoryview) and isinstance(data.obj, mmap.mmap):
            self._spare.append(data.obj)

    def release(self) -> None:
        self._spare.clear()
