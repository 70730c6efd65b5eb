"""Lists keys. A listing longer than a page is split into prefixes, which are listed at once.

Pages can only be fetched one after another, so the first is used to guess how the rest divide:
by a digit of the name, or by folder. Every split covers all the keys, whatever they are; a bad
guess only costs requests that come back empty.
"""

import errno
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from os.path import commonprefix
from typing import NamedTuple

from tffs.plugin import DIRECTORY, Entry, Stat, os_error
from tffs_s3 import paths
from tffs_s3.api import Api, Call
from tffs_s3.replies import key_decoder, version_of

MAX_FOLDERS_IN_PAGE = 40  # with more, a request for each would bring too few keys
MIN_KEYS_TO_SPLIT = 100  # fewer say too little about the rest
NEIGHBOURS = 16  # keys that are listed to tell what one name is
_COUNTERS = ("0123456789", "abcdef")  # neighbours in byte order, with no key between them
_LAST = "\U0010ffff"


class ObjectEntry(Entry):
    """Parses its time only when someone wants it."""

    __slots__ = ("_fields",)

    def __init__(self, name: str, fields: tuple[str | None, str | None, str | None]) -> None:
        self.name, self.is_dir, self._fields = name, False, fields

    def stat(self) -> Stat:
        size, modified, etag = self._fields
        # Whole seconds, which is all that a HEAD of the same object gives.
        seconds = int(datetime.fromisoformat(modified).timestamp()) if modified else 0
        return Stat(int(size or 0), seconds * 10**9, False, version_of(etag))


class Query(NamedTuple):
    """The keys with a prefix that sort after `after`."""

    prefix: str
    delimited: bool
    after: str = ""
    token: str | None = None
    done: str | None = None
    """A prefix that another query covers. No `after` can sort behind all of its keys."""


class Page(NamedTuple):
    entries: list[Entry]
    more: list[Query]
    has_keys: bool


class Listing:
    """The keys below a directory, or with `recursive` off its children."""

    def __init__(self, api: Api, path: str, recursive: bool) -> None:
        self._api, self._path, self._recursive = api, path, recursive
        self._base = paths.prefix_of(path)
        self.has_keys = False
        """Afterwards, whether anything was found, if only the directory's own marker."""

    def entries(self, prefix: str = "") -> Iterator[Entry]:
        waiting = deque([Query(self._base + prefix, not self._recursive)])

        def take() -> Iterator[Query]:
            while waiting:
                yield waiting.popleft()

        while waiting:
            alone = len(waiting) == 1
            for page in (
                [self._page(waiting.pop())]
                if alone
                else self._api.host.executor.map(self._page, take())
            ):
                self.has_keys |= page.has_keys
                waiting.extend(page.more)
                yield from page.entries

    def first_keys(self, count: int) -> list[str]:
        """Up to `count` keys. A page can be empty and still not be the last."""
        keys: list[str] = []
        query = Query(self._base, False)
        while True:
            files, _, token = self._fetch(query, count)
            keys += [key[len(self._base) :] for key, _ in files]
            if len(keys) >= count or not token:
                return keys
            query = query._replace(token=token)

    def is_directory(self) -> bool | None:
        """Whether the path has keys below it, and is no key itself. None if one page cannot tell.

        Its own key sorts first, then neighbours such as `key.txt`, and then those below it.
        """
        key = self._base[:-1]
        files, _, token = self._fetch(Query(key, False), NEIGHBOURS)
        keys = [found for found, _ in files]
        if token and not (keys and keys == sorted(keys) and keys[-1] >= self._base):
            return False if key in keys else None
        return key not in keys and any(found.startswith(self._base) for found in keys)

    def _fetch(
        self, query: Query, limit: int = 0
    ) -> tuple[list[tuple[str, tuple[str | None, str | None, str | None]]], list[str], str | None]:
        optional = {
            "delimiter": "/" * query.delimited,
            "start-after": "" if query.token else query.after,
            "continuation-token": query.token,
            "max-keys": str(limit or ""),
        }
        parameters = {"list-type": "2", "encoding-type": "url", "prefix": query.prefix}
        parameters |= {name: value for name, value in optional.items() if value}
        page = self._api.fetch_xml(
            Call("GET", self._path, parameters, on_bucket=True, root="ListBucketResult")
        )
        decode = key_decoder(page)
        files = [
            (
                decode(e.findtext("Key", "")),
                (e.findtext("Size"), e.findtext("LastModified"), e.findtext("ETag")),
            )
            for e in page.findall("Contents")
        ]
        folders = [decode(e.findtext("Prefix", "")) for e in page.findall("CommonPrefixes")]
        token = page.findtext("NextContinuationToken")
        if page.findtext("IsTruncated") != "true":
            token = None
        elif not token or token == query.token:
            raise os_error(
                errno.EIO,
                self._path,
                "The store cut a listing short; it must support ListObjectsV2",
            )
        return files, folders, token

    def _page(self, query: Query) -> Page:
        files, folders, token = self._fetch(query)
        has_keys, after, done = bool(files or folders), query.after, query.done or ()
        files = [file for file in files if file[0] > after and not file[0].startswith(done)]
        folders = [name for name in folders if name > after and not name.startswith(done)]
        cut = len(self._base)
        entries = [
            Entry(key[cut:-1], DIRECTORY) if key[-1] == "/" else ObjectEntry(key[cut:], fields)
            for key, fields in files
            if len(key) > cut
        ]
        more = [Query(folder, False) for folder in folders] if self._recursive else []
        if not self._recursive:
            entries += [Entry(folder[cut:-1], DIRECTORY) for folder in folders]
        if token:
            keys = [key for key, _ in files]
            # Only a store that lists in order can be asked to start after a key.
            can_split = keys == sorted(keys) and len(keys) + len(folders) >= MIN_KEYS_TO_SPLIT
            parts = _split(query, sorted(keys + folders)) if can_split else []
            more += parts or [query._replace(token=token)]
        return Page(entries, more, has_keys)


def _split(query: Query, keys: list[str]) -> list[Query]:
    """Queries that between them cover all that follows a full page, or none."""
    prefix, last = query.prefix, keys[-1]
    varies_at = len(commonprefix([keys[0], last]))
    slash = last.find("/", len(prefix))
    # A page holds the keys of one step of the counter that stands before the first difference.
    for at in (varies_at - 1, varies_at) if slash < 0 or varies_at < slash else ():
        for counter in _COUNTERS if len(prefix) <= at < len(last) else ():
            if last[at] in counter and (
                counter.isdigit() or varies_at == at or _is_hex(last[at : at + 6])
            ):
                stem, later = last[:at], counter.partition(last[at])[2]
                return [
                    Query(stem + last[at], query.delimited, last),
                    *(Query(stem + step, query.delimited) for step in later),
                    Query(
                        prefix,
                        query.delimited,
                        stem + counter[-1] + _LAST,
                        None,
                        stem + counter[-1],
                    ),
                ]
    folders = {key[: key.find("/", len(prefix)) + 1] for key in keys}
    if not query.delimited and slash >= 0 and len(folders) <= MAX_FOLDERS_IN_PAGE:
        return [Query(last[: slash + 1], False, last), Query(prefix, True, last)]
    return []


def _is_hex(text: str) -> bool:
    return all(letter in "0123456789abcdef" for letter in text) and not text[1:].isdigit()


def buckets(api: Api) -> list[Entry]:
    found = api.fetch_xml(Call("GET", "", root="ListAllMyBuckets"))
    return [Entry(bucket.findtext("Name", ""), DIRECTORY) for bucket in found.iter("Bucket")]
