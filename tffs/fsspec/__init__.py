"""tffs as an fsspec filesystem, for pandas, pyarrow, Dask, Zarr, DuckDB and the like."""

from tffs.fsspec.filesystem import TffsFileSystem
from tffs.fsspec.s3 import TffsS3FileSystem, install

__all__ = ["TffsFileSystem", "TffsS3FileSystem", "install"]
