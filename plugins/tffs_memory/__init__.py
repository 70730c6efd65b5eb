"""Files in memory: one store for the whole process."""

from tffs_memory.filesystem import MemoryFilesystem

__all__ = ["MemoryFilesystem"]
