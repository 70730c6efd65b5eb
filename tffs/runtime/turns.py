"""Lets a consumer that works ahead meet its source's error only in that error's turn."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def failing_last(items: Iterable[T]) -> Iterator[Iterator[T]]:
    """Gives the items up to the first error, which is raised once the block has dealt with them."""
    failures: list[Exception] = []

    def until_failure() -> Iterator[T]:
        try:
            for item in items:  # noqa: UP028 (`yield from` would close the caller's generator)
                yield item
        except Exception as error:
            failures.append(error)

    yield until_failure()
    if failures:
        raise failures.pop()
