"""S3 and the stores that speak its protocol: boto3 for configuration, libcurl for requests."""

from tffs_s3.filesystem import S3Filesystem

__all__ = ["S3Filesystem"]
