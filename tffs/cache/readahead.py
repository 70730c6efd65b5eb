"""Guesses what a reader will want next. It does no I/O.

A *run* is a series of reads that follow one another, give or take a short skip. Read-ahead is
earned within a run and lost at a jump. Runs that recur at a fixed stride, forward or backward,
are predicted as wholes.
"""

from collections import deque
from collections.abc import Iterable

KIB, MIB = 1 << 10, 1 << 20
GRAIN = 32 * KIB  # small fetches are aligned to this
GAP = 64 * KIB  # costs under 1 ms on a 90 MB/s link, so it is fetched or skipped without a thought
# How far a run must go past its first read to earn read-ahead. Headers are shorter.
EARNED_FROM_START, EARNED_AFTER_JUMP = 128 * KIB, 32 * KIB
# The window before the reader has had to wait.
WINDOW_FROM_START, WINDOW_AFTER_JUMP = 16 * MIB, 1 * MIB
MAX_WINDOW = 128 * MIB
# The window is at most this many times the run, which bounds the bytes fetched in vain.
# A reader that began at the start of the file is far likelier to go on.
GROWTH_FROM_START, GROWTH_AFTER_JUMP = 8, 2
MIN_CHUNK, MAX_CHUNK = 512 * KIB, 4 * MIB
CHUNKS_IN_WINDOW = 16  # connections enough to fill a 10 Gbit/s link
MAX_PERIOD = 16  # runs in one repeat of a strided pattern
MAX_PREDICTED = 64  # runs requested ahead

Span = tuple[int, int]


def chunk_for(span: int) -> int:
    """The size of the requests that fetch `span` bytes in parallel."""
    return min(max(1 << (span // CHUNKS_IN_WINDOW).bit_length() >> 1, MIN_CHUNK), MAX_CHUNK)


def aligned(start: int, stop: int, grain: int = GRAIN) -> Span:
    return max(start - start % grain, 0), stop + -stop % grain


def merged(spans: Iterable[Span]) -> list[Span]:
    """The spans in order, with neighbours joined and the empty ones left out."""
    joined: list[Span] = []
    for start, stop in sorted(span for span in spans if span[0] < span[1]):
        if joined and start - joined[-1][1] <= GAP:
            joined[-1] = (joined[-1][0], max(stop, joined[-1][1]))
        else:
            joined.append((start, stop))
    return joined


class ReadAhead:
    """The state of one reader."""

    def __init__(self) -> None:
        self.run_start = 0
        self._first_stop = -1
        self._window = WINDOW_FROM_START
        self._runs: deque[Span] = deque(maxlen=MAX_PERIOD + 2)
        self._streak = 0  # jumps in a row that kept to a stride
        self._predicted = 0  # runs requested and not yet reached
        self._floor = 0  # how far back a backward scan has been requested

    def continues(self, offset: int, position: int) -> bool:
        """Whether a read at `offset`, after one that ended at `position`, is in the same run."""
        skip = max(min(self._window, position - self.run_start) // 4, GAP)
        return offset >= self.run_start and -GAP <= offset - position <= skip

    def window(self, stop: int) -> int:
        """How far to fetch beyond a read of this run that ends at `stop`."""
        if self._first_stop < 0:
            self._first_stop = stop
        if stop - self._first_stop <= (EARNED_AFTER_JUMP if self.run_start else EARNED_FROM_START):
            return 0
        growth = GROWTH_AFTER_JUMP if self.run_start else GROWTH_FROM_START
        return min(self._window, (stop - self.run_start) * growth)

    def waited(self) -> None:
        """The reader was faster than the fetches."""
        self._window = min(self._window * 4, MAX_WINDOW)

    def jump(self, start: int, stop: int, position: int, room: int) -> list[Span] | None:
        """Begins a run. Returns new spans to fetch, or None if the jumps show no pattern."""
        runs = self._runs
        if runs:
            runs[-1] = (self.run_start, position)
        runs.append((start, stop))
        self.run_start, self._first_stop, self._window = start, stop, WINDOW_AFTER_JUMP
        for period in range(1, len(runs) - 1):
            stride = start - runs[-1 - period][0]
            drift = abs(stride - (runs[-2][0] - runs[-2 - period][0]))
            if drift < min(stop - start, abs(stride)) // 4:
                self._streak += 1
                if period == 1 and -(stop - start + GAP) <= stride < 0:
                    return self._backward(start, -stride, room)
                return self._strided(period, stride, drift, room)
        self._streak = self._predicted = 0
        return None

    def _backward(self, start: int, step: int, room: int) -> list[Span]:
        if self._streak == 1:
            self._floor = start
        reach = min(max(step * self._streak * GROWTH_AFTER_JUMP, MIN_CHUNK), room)
        if start - self._floor > reach // 2:
            return []
        ceiling, self._floor = min(self._floor, start), start - reach
        chunk = chunk_for(reach)
        return [aligned(top - chunk, top) for top in range(ceiling, max(self._floor, 0), -chunk)]

    def _strided(self, period: int, stride: int, drift: int, room: int) -> list[Span]:
        pattern = list(self._runs)[-period:]
        average = sum(stop - start for start, stop in pattern) // period + GRAIN
        # Random jumps fit a stride now and then by chance, and seldom twice running.
        depth = min(3 * self._streak**3, MAX_PREDICTED, room // average)
        first = max(self._predicted - 1, 0)
        self._predicted = max(depth, first)
        spans = []
        for ahead in range(first, depth):
            repeats, (start, stop) = ahead // period + 1, pattern[ahead % period]
            margin = min(drift * repeats * 2, stop - start) + (stop - start) // 32
            spans.append(
                aligned(start + stride * repeats - margin, stop + stride * repeats + margin)
            )
        return spans
