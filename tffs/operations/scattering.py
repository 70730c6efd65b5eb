"""Copies many named files into one directory, with no check that costs a request for each."""

from collections.abc import Callable, Mapping
from itertools import islice
from os.path import commonprefix

from tffs.mounts.location import Location
from tffs.operations import files, parcels
from tffs.operations.courier import Courier, File
from tffs.plugin import OnReply, Stat

WORTH_IT = 8  # files
LISTED_FOR_A_REQUEST = 100  # entries that cost about as much as asking after one name


def copy_small_files(
    sources: Mapping[str, tuple[Location, Stat]],
    folder: Location,
    on_copied: Callable[[str, Stat], None],
) -> None:
    """Overwrites, as `copy` can. The keys are the names in `folder`.

    A file that is large, fails or needs a closer look is passed over. The caller gives it to
    `copy`, which says what is wrong with it.
    """
    courier = Courier(folder.table.host)
    # A pipe has no version, and must not be read a second time.
    wanted = [
        (name, stat)
        for name, (src, stat) in sources.items()
        if stat.version
        and not stat.is_dir
        and stat.size <= parcels.LARGEST
        and parcels.can_go(src, folder)
    ]
    if len(wanted) < WORTH_IT:
        return
    is_free = _vacancy(folder, [name for name, _ in wanted])

    def send(file: File, on_reply: OnReply) -> parcels.Parcel | None:
        name, stat = file
        src, dst = sources[name][0], folder.child(name)
        return parcels.send(src, dst, stat.size, True, on_reply) if is_free(name) else None

    def bring(file: File) -> None:
        try:
            copied = courier.finish(file[0])
        except (ConnectionError, TimeoutError):
            raise  # each of the others would wait for the same answer
        except OSError:
            return
        if copied:
            on_copied(file[0], copied)

    courier.run(wanted, send, bring, None)


def _vacancy(folder: Location, names: list[str]) -> Callable[[str], bool]:
    """Tells the names that are known to be no directory, or on a disk to be absent."""
    if not folder.table.abilities.remote:
        return lambda name: not files.stat_if_visible(folder.child(name))
    most = len(names) * LISTED_FOR_A_REQUEST
    try:
        entries = list(islice(folder.table.scan_children(folder.path, commonprefix(names)), most))
    except (FileNotFoundError, PermissionError):
        entries = []
    except OSError:
        return lambda _: False
    taken = {entry.name for entry in entries if entry.is_dir}
    return lambda name: len(entries) < most and name not in taken
