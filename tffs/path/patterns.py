"""Patterns as `pathlib` reads them: against one path, and against a directory's contents."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from tffs.mounts.location import Location
from tffs.path.shape import Shape


def ends_with(path: Shape, pattern: Shape, any_case: bool) -> bool:
    if not (pattern.anchor or pattern.names):
        raise ValueError("empty pattern")
    spare = len(path.names) - len(pattern.names)
    if spare < 0 or (pattern.anchor and (spare or pattern.anchor != path.anchor)):
        return False
    pairs = zip(path.names[spare:], pattern.names, strict=True)
    return all(_fits(name, step, any_case) for name, step in pairs)


def spans(path: Shape, pattern: Shape, any_case: bool) -> bool:
    open_ended = not pattern.anchor and pattern.names[:1] == ("**",)
    anchored = open_ended or pattern.anchor == path.anchor
    return anchored and _all_fit(path.names, pattern.names, any_case)


def _fits(name: str, step: str, any_case: bool) -> bool:
    return fnmatchcase(name.lower(), step.lower()) if any_case else fnmatchcase(name, step)


def _all_fit(names: Sequence[str], steps: Sequence[str], any_case: bool) -> bool:
    reached = {0}  # the numbers of names that the steps so far can account for
    for index, step in enumerate(steps, 1):
        if step != "**":
            reached = {n + 1 for n in reached if n < len(names) and _fits(names[n], step, any_case)}
        elif reached:  # `a/**` is what lies below `a`
            least = min(reached)
            reached = set(range(least + (least > 0 and index == len(steps)), len(names) + 1))
    return len(names) in reached


def search(base: Shape, at: Location, pattern: str, any_case: bool, links: bool) -> list[Shape]:
    """What fits a pattern below a directory, whose own name is never read as a pattern."""
    wanted = base.holding(()).joined(pattern)
    if pattern[:1] == "/" or wanted.anchor != base.anchor or pattern.startswith(base.anchor or "/"):
        raise NotImplementedError("Non-relative patterns are unsupported")
    if not wanted.names:
        raise ValueError(f"Unacceptable pattern: {pattern!r}")
    exact = [*wanted.names, *[""] * (pattern[-1] == "/")]
    steps = [s if s in ("", "..", "**") else "*" for s in exact] if any_case else exact
    may_have_links = "local_path" in at.table.native
    with at:
        if may_have_links and not links:
            found = set(_around_links(at, steps))
        else:
            found = set(at.table.get_matching_paths(at.path, "/".join(steps)))
    shapes = []
    for text in found:
        names = text.split("/")
        if any_case and not _all_fit(names, exact, True):
            continue
        # Only these patterns mark a directory with a slash. Otherwise it precedes an empty name.
        slash = steps[-1] in ("", "**") and not names[-1]
        shapes.append(base.below(names[:-1] if slash else names, slash))
    return sorted(shapes)


def _around_links(at: Location, steps: list[str], top: str = "") -> Iterator[str]:
    """The table's matches, but `**` enters no link: its target may be anywhere on the disk."""

    def matches(pattern: str) -> list[str]:
        return [top + name for name in at.table.get_matching_paths(at.child(top).path, pattern)]

    if "**" not in steps:
        yield from matches("/".join(steps))
        return
    cut = steps.index("**")
    rest = steps[cut + 1 :]
    for folder in matches("/".join([*steps[:cut], ""])):
        tree = list(at.table.scan_tree(at.child(folder).path))
        if not rest:
            yield from (folder, *(folder + entry.name for entry in tree))
            continue
        for below in ("", *(e.name + "/" for e in tree if e.is_dir and not e.is_link)):
            yield from _around_links(at, rest, folder + below)
