"""fsspec's `cat` and `cat_ranges`, as tffs's parallel reads."""

from collections import defaultdict
from collections.abc import Sequence

from tffs.fsspec.names import Space

Range = tuple[int | None, int | None]


def read_files(
    space: Space, names: list[str], span: Range, on_error: str
) -> dict[str, bytes | OSError]:
    _check(on_error, "raise", "return", "omit")
    if on_error == "raise" and span == (None, None):
        urls = (space.prefix + name for name in names)
        return dict(zip(names, space.client.read_many(urls, **space.options), strict=True))
    results = read_ranges(space, names, [span] * len(names), on_error.replace("omit", "return"))
    found = zip(names, results, strict=True)
    return {name: got for name, got in found if on_error != "omit" or isinstance(got, bytes)}


def read_slices(space: Space, name: str, ranges: Sequence[Range]) -> list[bytes]:
    """As in a slice of bytes, a range that ends before it starts is empty."""
    url = space.prefix + name
    if all(not start and end is None for start, end in ranges):
        return [space.client.read_bytes(url, **space.options)] * len(ranges)
    ordered = [
        (end, end) if start is not None and end is not None and 0 <= end < start else (start, end)
        for start, end in ranges
    ]
    return list(space.client.read_ranges(url, ordered, **space.options))


def read_ranges(
    space: Space, names: list[str], ranges: list[Range], on_error: str
) -> list[bytes | OSError]:
    """Files are read in parallel, and the ranges of each come from one version of it."""
    _check(on_error, "raise", "return")
    wanted: defaultdict[str, list[Range]] = defaultdict(list)
    for name, span in zip(names, ranges, strict=True):
        wanted[name].append(span)

    def read(name: str) -> Sequence[bytes | OSError]:
        try:
            return read_slices(space, name, wanted[name])
        except OSError as error:
            if on_error == "raise":
                raise
            return [error] * len(wanted[name])

    results = space.each(read, list(wanted))
    pieces = dict(zip(wanted, map(iter, results), strict=True))
    return [next(pieces[name]) for name in names]


def _check(on_error: str, *choices: str) -> None:
    if on_error not in choices:
        raise ValueError(f"on_error must be one of {choices}, not {on_error!r}")
