"""Whether two files hold the same bytes. Dates are never trusted."""

from collections.abc import Iterator
from contextlib import closing

from tffs.mounts.location import Location
from tffs.operations.copying import read_through
from tffs.plugin import Checksum, Stat

# Up to this size, hashing for a guess is quicker than a round trip for the real checksum.
GUESS_FIRST_UP_TO = 16 << 20
QUICK_UP_TO = 128 << 10  # hashed sooner than it is handed to a thread


def same_content(one: Location, one_stat: Stat, other: Location, other_stat: Stat) -> bool:
    """Uses the cheapest evidence that settles it: sizes, checksums, then the bytes."""
    if one_stat.size != other_stat.size or not one_stat.size:
        return one_stat.size == other_stat.size
    if not other.table.abilities.remote:  # so that `one` is the cheaper to read
        one, one_stat, other, other_stat = other, other_stat, one, one_stat
    if one.table.abilities.remote:
        verdict = _by_two_checksums(one, one_stat, other, other_stat)
        if verdict is not None:
            return verdict
    for checksum, is_guess in _checksums(other, other_stat):
        if _digest(one, checksum) == checksum.value:
            return True
        with other:
            if not is_guess and checksum.is_binding():
                return False
    return _same_bytes(one, other)


def is_plainly_same(one: Location, one_stat: Stat, other: Location, other_stat: Stat) -> bool:
    """Whether a small local file matches what a remote listing suggests. It makes no request."""
    if one.table.abilities.remote:
        one, one_stat, other, other_stat = other, other_stat, one, one_stat
    if one.table.abilities.remote or not one_stat.size == other_stat.size <= QUICK_UP_TO:
        return False
    guess = other.table.guess_checksum(other_stat)
    return guess is not None and _digest(one, guess) == guess.value


def _checksums(at: Location, stat: Stat) -> Iterator[tuple[Checksum, bool]]:
    guess = at.table.guess_checksum(stat)
    if guess and stat.size <= GUESS_FIRST_UP_TO:
        yield guess, True
    with at:
        stored = at.table.get_checksum(at.path, stat)
    if stored:
        yield stored, False
    if guess and stat.size > GUESS_FIRST_UP_TO:
        yield guess, True


def _by_two_checksums(
    one: Location, one_stat: Stat, other: Location, other_stat: Stat
) -> bool | None:
    guesses = one.table.guess_checksum(one_stat), other.table.guess_checksum(other_stat)
    if guesses[0] and guesses[1] and guesses[0][:2] == guesses[1][:2]:
        return True
    with one:
        first = one.table.get_checksum(one.path, one_stat)
    with other:
        second = first and other.table.get_checksum(other.path, other_stat)
    if first and second and first.algorithm == second.algorithm:
        return first.value == second.value
    return None


def _digest(at: Location, checksum: Checksum) -> bytes:
    hasher = checksum.new_hasher()
    with closing(read_through(at)) as pieces:
        for piece in pieces:
            hasher.update(piece)
    return hasher.digest()


def _same_bytes(one: Location, other: Location) -> bool:
    with closing(read_through(one)) as ours, closing(read_through(other)) as theirs:
        rest = memoryview(b"")
        for piece in ours:
            while piece:
                rest = rest or next(theirs, rest)
                count = min(len(piece), len(rest))
                # Views compare item by item, and `bytes` with one `memcmp`.
                if not count or bytes(piece[:count]) != bytes(rest[:count]):
                    return False
                piece, rest = piece[count:], rest[count:]
        return not rest and next(theirs, None) is None
