"""Which names a `sync` takes."""

from collections.abc import Callable, Iterable

Patterns = str | Iterable[str]
Selector = Callable[[str], bool]


def everything(_name: str) -> bool:
    return True


def selector(include: Patterns, exclude: Patterns) -> Selector:
    """Tests a relative name, which ends in `/` for a directory. `exclude` beats `include`."""
    wanted, unwanted = (
        [lines] if isinstance(lines, str) else list(lines) for lines in (include, exclude)
    )
    if not wanted and not unwanted:
        return everything
    from pathspec import GitIgnoreSpec

    included, excluded = (
        GitIgnoreSpec.from_lines(lines).match_file for lines in (wanted, unwanted)
    )
    return lambda name: (not wanted or included(name)) and not excluded(name)
