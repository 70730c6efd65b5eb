"""Copies and moves, which must never lose a byte."""

from contextlib import suppress

from tffs.plugin import FileChangedError
from tffs.testing.catalog import check, raises, same
from tffs.testing.subject import Subject, noise

DATA = noise(200_000)


def _call(fs: Subject, slot: str, src: str, dst: str, overwrite: bool) -> None:
    getattr(fs.table, slot)(fs.path(src), fs.path(dst), fs.table.stat(fs.path(src)), overwrite)


@check("copy_file")
def a_copy_is_whole_and_independent(fs: Subject) -> None:
    fs.fill({"a[1]": DATA, "a1": b"", "old": DATA + b"longer"})
    _call(fs, "copy_file", "a[1]", "new/parent/b", False)
    _call(fs, "copy_file", "a[1]", "old", True)
    _call(fs, "copy_file", "a1", "empty", False)
    same(fs.read("a[1]"), DATA, "the source after a copy")
    fs.finish(fs.table.new_appendable_file(fs.path("a[1]")), b"!")
    for name, data in {"new/parent/b": DATA, "old": DATA, "empty": b""}.items():
        same(fs.read(name), data, f"the copy {name!r}")


@check("rename_file")
def a_move_keeps_every_byte(fs: Subject) -> None:
    fs.fill({"a[1]": DATA, "a1": b"bystander", "old": DATA + b"longer"})
    _call(fs, "rename_file", "a[1]", "new/parent/b", False)
    same(fs.read("new/parent/b"), DATA, "the destination of a move")
    same(fs.read("a[1]"), None, "the source after a move")
    _call(fs, "rename_file", "new/parent/b", "old", True)
    same(fs.tree(), {"a1": b"bystander", "old": DATA}, "the tree after a move onto a file")


@check("copy_file", "rename_file")
def a_vanished_source_spares_the_destination(fs: Subject) -> None:
    fs.fill({"src": b"gone", "dst": b"kept"})
    source = fs.table.stat(fs.path("src"))
    fs.table.delete_file(fs.path("src"))
    for slot in ("copy_file", "rename_file"):
        with raises(f"{slot} of a deleted file", FileNotFoundError, FileChangedError):
            getattr(fs.table, slot)(fs.path("src"), fs.path("dst"), source, True)
        same(fs.tree(), {"dst": b"kept"}, f"the tree after a failed {slot}")


@check("copy_file", "rename_file", needs="writes versions")
def a_changed_source_is_not_lost(fs: Subject) -> None:
    fs.write("src", b"old")
    source = fs.table.stat(fs.path("src"))
    fs.write("src", b"newer")
    with suppress(FileChangedError):
        fs.table.copy_file(fs.path("src"), fs.path("copy"), source, True)
        same(fs.read("copy"), b"old", "copy_file's copy of the old version")
    try:
        fs.table.rename_file(fs.path("src"), fs.path("dst"), source, True)
    except FileChangedError:
        same(fs.read("src"), b"newer", "the source after rename_file failed")
    else:  # a rename in one step takes whatever is there
        same(fs.read("dst"), b"newer", "the destination of rename_file")


@check("copy_file", "rename_file", needs="writes conditional_writes")
def a_refused_move_changes_nothing(fs: Subject) -> None:
    for slot in ("copy_file", "rename_file"):
        files = {"src": b"source", "dst": b"appeared"}
        fs.fill(files)
        try:
            _call(fs, slot, "src", "dst", False)
        except FileExistsError:
            same(fs.tree(), files, f"the tree after a refused {slot}")
        else:  # not every store can make a copy conditional
            same(fs.read("dst"), b"source", f"the destination of {slot}")


@check("rename_dir")
def a_directory_moves_with_all_below_it(fs: Subject) -> None:
    fs.fill({"d/a": b"a", "d/sub/b": b"b", "d.txt": b"1", "dx/c": b"2"})
    fs.table.rename_dir(fs.path("d"), fs.path("new/e"))
    wanted = {"new/e/a": b"a", "new/e/sub/b": b"b", "d.txt": b"1", "dx/c": b"2"}
    same(fs.tree(), wanted, "the tree")
    same(fs.table.stat_or_none(fs.path("d")), None, "the old directory")
