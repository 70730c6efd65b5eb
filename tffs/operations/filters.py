"""Which names a `sync` takes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

Patterns = str | Iterable[str]


class Selector(NamedTuple):
    """Tests of a relative name, which ends in `/` for a directory."""

    takes: Callable[[str], bool]
    enters: Callable[[str], bool]
    """False for a directory below which nothing is taken, so that it need not be listed."""


everything = Selector(lambda _: True, lambda _: True)


def selector(include: Patterns, exclude: Patterns) -> Selector:
    """`exclude` beats `include`."""
    wanted, unwanted = (
        [lines] if isinstance(lines, str) else list(lines) for lines in (include, exclude)
    )
    if not wanted and not unwanted:
        return everything
    included, excluded = _matcher(wanted), _matcher(unwanted)
    has_exceptions = any(line.startswith("!") for line in unwanted)
    return Selector(
        takes=lambda name: (not wanted or included(name)) and not excluded(name),
        enters=lambda folder: has_exceptions or not excluded(folder),
    )


def _matcher(lines: list[str]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    if not all(isinstance(line, str) for line in lines):
        raise TypeError("include and exclude take patterns, each a str such as '*.tmp'")
    # To pathspec a newline ends a name, so it gets a stand-in.
    spec = GitIgnoreSpec.from_lines(line.rstrip("\n").replace("\n", "\0") for line in lines)
    return lambda name: spec.match_file(name.replace("\n", "\0"))
