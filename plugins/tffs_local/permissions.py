"""Gives a new file the owner, mode and access list of the one that it replaces."""

import os
import sys
from contextlib import suppress
from stat import S_IMODE, S_ISGID, S_ISUID

_ACCESS_LIST = "system.posix_acl_access"


def inherit(descriptor: int, path: str, old: os.stat_result) -> None:
    """Where something cannot be kept, nobody gains a right by that."""
    mode, keeps_group = S_IMODE(old.st_mode), True
    if not _chown(descriptor, old.st_uid, old.st_gid):
        mode &= ~(S_ISUID | S_ISGID)
        keeps_group = _chown(descriptor, -1, old.st_gid)
    if not keeps_group:  # the new group gets no more than everyone has
        mode &= ~0o070 | (mode & 0o007) << 3
    if sys.platform == "linux":
        with suppress(OSError):  # the directory may have handed down a list that the file lacked
            os.removexattr(descriptor, _ACCESS_LIST)
        with suppress(OSError):
            for name in sorted(os.listxattr(path)):
                if name.startswith("user.") or (name == _ACCESS_LIST and keeps_group):
                    os.setxattr(descriptor, name, os.getxattr(path, name))
    with suppress(PermissionError):  # some mounts have no modes
        os.fchmod(descriptor, mode)


def _chown(descriptor: int, user: int, group: int) -> bool:
    with suppress(OSError):
        os.fchown(descriptor, user, group)
        return True
    return False
