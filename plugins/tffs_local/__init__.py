"""Local files, which stay ordinary files."""

from tffs_local.filesystem import LocalFilesystem

__all__ = ["LocalFilesystem"]
