"""Tells a URL from a local path, and both from a URL that was mangled."""

import os
import re

from tffs.vtable import registry

_MANGLED = re.compile(r"""[\s\ufeff"']*([A-Za-z][A-Za-z0-9+.-]+)(?::[/\\]|//)""")
# Schemes that are commonly served through fsspec, and so are not in the registry.
_COMMON = frozenset({"abfs", "abfss", "az", "ftp", "gcs", "gs", "hdfs", "hf", "sftp", "tffs"})


Url = str | os.PathLike[str]


def split(url: str) -> tuple[str, str]:
    """The scheme, in lower case, and the rest. A bare path has the scheme `file`."""
    scheme, separator, rest = url.partition("://")
    if separator and registry.SCHEME.fullmatch(scheme):
        return scheme.lower(), rest
    if not url:
        raise ValueError("The URL is empty; write '.' for the working directory")
    if separator and "/" not in scheme:
        raise ValueError(f"{scheme + separator!r} is not a scheme; remove any spaces or quotes")
    match = _MANGLED.match(url)
    if match and (scheme := match[1].lower()) in {*registry.schemes(), *_COMMON}:
        raise ValueError(
            f"{url!r} looks like a URL that lost part of its '{scheme}://', as happens in "
            "pathlib.Path; pass a str or a tffs.Path, or begin a local path with './'"
        )
    return "file", url
