"""Bytes for the S3 tests."""

import random
from functools import cache

MIB = 1 << 20
PART = 5 * MIB  # the least that S3 takes


@cache
def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def same(got, wanted):
    """Keeps pytest from comparing megabytes for its report."""
    return got == wanted
