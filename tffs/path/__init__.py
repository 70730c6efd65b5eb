"""`pathlib`'s interface on any backend."""

from tffs.path.concrete import Path

__all__ = ["Path"]
