"""Local files against the standard library, and memory against fsspec's."""

import glob
import os
import shutil
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import fsspec

import tffs
from benchmarks.stage import Stage
from benchmarks.timing import table

Job = Callable[[], object]


def _best(*jobs: Job) -> list[float]:
    """Seconds a call. The jobs take turns, so that a slow spell hits them alike."""
    count = max(int(0.03 / timeit.timeit(jobs[0], number=1)), 1)
    rounds = [[timeit.timeit(job, number=count) / count for job in jobs] for _ in range(9)]
    return [min(times) for times in zip(*rounds, strict=True)]


def _read(opener: Any, path: str) -> object:
    with opener(path, "rb") as file:
        return file.read()


def _lines(opener: Any, path: str) -> object:
    with opener(path) as file:
        return sum(map(len, file))


def _walk(top: str) -> list[str]:
    return [os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names]


def _copy(copy: Any, src: str, dst: str) -> None:
    copy(src, dst)
    os.unlink(dst)


def _local_jobs(top: str) -> dict[str, tuple[Job, Job]]:
    jobs: dict[str, tuple[Job, Job]] = {}
    for label, size in {"100 B": 100, "1 MiB": 1 << 20, "64 MiB": 64 << 20}.items():
        path = f"{top}/{size}"
        tffs.write_bytes(path, (b"x" * 49 + b"\n") * (size // 50))
        jobs[f"Read {label}"] = partial(_read, tffs.open, path), partial(_read, open, path)
        jobs[f"Lines of {label}"] = partial(_lines, tffs.open, path), partial(_lines, open, path)
    tree, pattern = f"{top}/tree", f"{top}/tree/**/*7.txt"
    tffs.write_many((f"{tree}/{n % 10}/{n % 100}/{n}.txt", b"") for n in range(10_000))
    standard_glob = partial(glob.glob, pattern, recursive=True, include_hidden=True)
    return jobs | {
        "`stat`": (lambda: tffs.stat(path).size, lambda: os.stat(path).st_size),
        "`find`, 10,000 files": (lambda: sorted(tffs.find(tree)), lambda: sorted(_walk(tree))),
        "`glob` of them": (partial(tffs.glob, pattern), lambda: sorted(standard_glob())),
        "Copy 64 MiB": tuple(
            partial(_copy, c, path, f"{top}/copy") for c in (tffs.copy, shutil.copyfile)
        ),
    }


def _memory_jobs() -> dict[str, tuple[Job, Job]]:
    theirs, jobs = fsspec.filesystem("memory"), {}

    def write(ours: bool, url: str, data: bytes) -> None:
        (tffs.write_bytes if ours else theirs.pipe_file)(url, data)

    for label, data in {"100 B": bytes(100), "1 MiB": bytes(1 << 20)}.items():
        url = f"memory://few/{len(data)}"
        jobs[f"Write {label}"] = partial(write, True, url, data), partial(write, False, url, data)
        jobs[f"Read {label}"] = partial(tffs.read_bytes, url), partial(theirs.cat_file, url)
        jobs[f"Open and read {label}"] = (
            partial(_read, tffs.open, url),
            partial(_read, theirs.open, url),
        )
    for n in range(20_000):
        for ours in (True, False):
            write(ours, f"memory://many/{n}", b"")
    listed = lambda: [name.rpartition("/")[2] for name in theirs.ls("few", detail=False)]  # noqa: E731
    return jobs | {
        "`stat`": (lambda: tffs.stat(url).size, lambda: theirs.info(url)["size"]),
        "List 2 files beside 20,000": (
            lambda: tffs.listdir("memory://few"),
            lambda: sorted(listed()),
        ),
    }


def report(stage: Stage) -> str:
    tables = []
    for head, jobs in {
        "Local, against the standard library": _local_jobs(str(stage.folder / "local")),
        "Memory, against fsspec": _memory_jobs(),
    }.items():
        rows = []
        for title, (ours, theirs) in jobs.items():
            assert ours() == theirs(), title
            mine, other = _best(ours, theirs)
            added = f"{(mine - other) * 1e6:+.1f}" if other < 20e-6 else ""
            rows.append(
                [
                    title,
                    f"{mine / other:.2g}" if mine < other / 10 else f"{mine / other:.2f}",
                    added,
                ]
            )
        tables.append(table([head, "Time, as a multiple", "Added µs"], rows))
    return "\n".join(tables)
