"""Read-only `http` and `https`, and the transport that the S3 plugin shares."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tffs_http.filesystem import HttpFilesystem, HttpsFilesystem

__all__ = ["HttpFilesystem", "HttpsFilesystem"]


def __getattr__(name: str) -> object:
    # The S3 plugin imports this package, and should not pay for the filesystems.
    if name not in __all__:
        raise AttributeError(f"module 'tffs_http' has no attribute {name!r}")
    from tffs_http import filesystem

    return getattr(filesystem, name)
