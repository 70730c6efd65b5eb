"""What a plugin must get right before it is let in."""

import dataclasses
import inspect

from tffs.plugin import API_VERSION, Filesystem

SLOTS = tuple(
    name
    for name, member in vars(Filesystem).items()
    if inspect.isfunction(member) and name[0] != "_"
)
REQUIRED = ("new_random_access_file", "stat", "get_children")
# Slots that make sense only together.
_GROUPS = (
    ("new_writable_file", "delete_file"),
    ("start_transaction", "end_transaction", "abort_transaction"),
)


def native_slots(plugin: type[Filesystem]) -> frozenset[str]:
    """The slots that the plugin fills itself."""
    return frozenset(
        name for name in SLOTS if getattr(plugin, name) is not getattr(Filesystem, name)
    )


def suggestion(name: str, known: "list[str] | tuple[str, ...]", cutoff: float = 0.6) -> str:
    """The end of a message that points to a similar name, or an empty string."""
    from difflib import get_close_matches

    close = get_close_matches(name, known, n=1, cutoff=cutoff)
    return f"; did you mean {close[0]!r}?" if close else ""


def check_plugin(plugin: object) -> type[Filesystem]:
    """Returns the plugin, or raises a `TypeError` that names it and its fault."""
    if not (isinstance(plugin, type) and issubclass(plugin, Filesystem)):
        raise TypeError(f"A plugin is a subclass of tffs.plugin.Filesystem, and {plugin!r} is not")
    if fault := _find_fault(plugin):
        raise TypeError(f"The plugin {plugin.__module__}.{plugin.__qualname__} {fault}")
    return plugin


def _find_fault(plugin: type[Filesystem]) -> str | None:
    if plugin.api_version != API_VERSION:
        return f"is written for contract {plugin.api_version}, but this tffs has {API_VERSION}"
    native = native_slots(plugin)
    for name in dir(plugin):
        is_extra = name[0] != "_" and not hasattr(Filesystem, name)
        if is_extra and (hint := suggestion(name, sorted(set(SLOTS) - native), cutoff=0.85)):
            return f"has {name!r}, which is not a slot{hint}"
    needed = [*REQUIRED, *(name for group in _GROUPS if native & set(group) for name in group)]
    if missing := [name for name in needed if name not in native]:
        return f"lacks the slot {missing[0]!r}"
    for name in sorted(native):
        code = getattr(Filesystem, name).__code__
        arguments = code.co_varnames[: code.co_argcount]
        try:
            inspect.signature(getattr(plugin, name)).bind(*arguments)
        except TypeError:
            return f"must define its slot as {name}({', '.join(arguments)})"
    if not dataclasses.is_dataclass(plugin.Options):
        return "must have a dataclass as its Options"
    return None
