"""Tells when a disk is too slow for one thread to serve many files."""

import time

CREDIT_S = 0.2  # forgives a hiccup


class Pace:
    """Surrounds the disk's work on each file, which may take `allowed_s` on average."""

    def __init__(self, allowed_s: float) -> None:
        self._allowed_s, self._credit_s, self._began = allowed_s, CREDIT_S, 0.0

    @property
    def is_kept(self) -> bool:
        return self._credit_s > 0

    def __enter__(self) -> None:
        self._began = time.monotonic()

    def __exit__(self, *_: object) -> None:
        spent = time.monotonic() - self._began
        self._credit_s = min(self._credit_s + self._allowed_s - spent, CREDIT_S)
