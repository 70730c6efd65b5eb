"""What each interface adds to the plain calls, on S3."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from benchmarks import workloads
from benchmarks.contenders import Tffs
from benchmarks.stage import URL, Stage
from benchmarks.timing import Result, measure, table
from benchmarks.workloads import KIB, MIB, digest


class ThroughPath(Tffs):
    def open(self, key: str, mode: str) -> Any:
        return (self.tffs.Path(URL) / key).open(mode)

    def read(self, key: str) -> bytes:
        return (self.tffs.Path(URL) / key).read_bytes()

    def glob(self, pattern: str) -> Iterable[str]:
        return map(str, self.tffs.Path(URL).glob(pattern))


class ThroughGfile(Tffs):
    def open(self, key: str, mode: str) -> Any:
        return self.tffs.gfile.GFile(f"{URL}/{key}", mode)

    def read(self, key: str) -> bytes:
        with self.open(key, "rb") as file:
            return file.read()

    def glob(self, pattern: str) -> Iterable[str]:
        return self.tffs.gfile.glob(f"{URL}/{pattern}")


class ThroughFsspec(Tffs):
    def __init__(self) -> None:
        import fsspec

        super().__init__()
        self.fs = fsspec.filesystem("tffs")

    def open(self, key: str, mode: str) -> Any:
        return self.fs.open(f"{URL}/{key}", mode)

    def read(self, key: str) -> bytes:
        return self.fs.cat_file(f"{URL}/{key}")

    def glob(self, pattern: str) -> Iterable[str]:
        return self.fs.glob(f"{URL}/{pattern}")


class ThroughAio(Tffs):
    """Has each job of its own, since all of it must be awaited."""

    def __init__(self) -> None:
        super().__init__()
        self.aio = self.tffs.aio

    async def stream(self, key: str, size: int) -> object:
        total = crc = 0
        async with self.aio.open(f"{URL}/{key}", "rb") as file:
            while piece := await file.read(size):
                total, crc = total + len(piece), workloads.crc32(piece, crc)
        return total, crc

    async def write(self, mebibytes: int) -> object:
        total = crc = 0
        async with self.aio.open(f"{URL}/written", "wb") as file:
            for piece in workloads.noise(mebibytes):
                await file.write(piece)
                total, crc = total + len(piece), workloads.crc32(piece, crc)
        return total, crc

    async def lines(self) -> object:
        total = 0
        async with self.aio.open(f"{URL}/rows.csv") as file:
            async for line in file:
                total += len(line)
        return total

    async def read_each(self, keys: list[str]) -> object:
        return digest([await self.aio.read_bytes(f"{URL}/{key}") for key in keys])

    def glob(self, pattern: str) -> Iterable[str]:
        return asyncio.run(self.aio.glob(f"{URL}/{pattern}"))


def _either(job: "partial[object]", contender: Tffs) -> object:
    awaited: Callable[..., Any] | None = getattr(contender, job.func.__name__, None)
    return asyncio.run(awaited(*job.args)) if awaited else job(contender)


def report(stage: Stage) -> str:
    mebibytes = stage.scaled(300)
    workloads.write_noise(stage, "large", mebibytes)
    workloads.write_tables(stage)
    small = workloads.write_files(stage, [f"small/{n % 10}/{n}" for n in range(1000)], 16 * KIB)
    jobs = {
        f"Stream {mebibytes} MiB": partial(workloads.stream, "large", MIB),
        f"Write {mebibytes} MiB": partial(workloads.write, mebibytes),
        "Lines of a CSV": partial(workloads.lines),
        "20 small files": partial(workloads.read_each, small[:20]),
        "Glob": partial(workloads.names, "glob", "small/*/*7"),
    }
    ways = {"Path": ThroughPath, "gfile": ThroughGfile, "fsspec": ThroughFsspec, "aio": ThroughAio}
    rows = []
    for title, job in jobs.items():
        # There and back, keeping the better of each, so that no way gains by going first.
        if job.func is workloads.write:  # the server takes its first gigabytes faster
            measure(Tffs, job, stage.link)
        order = [Tffs, *ways.values()]
        results = [measure(way, partial(_either, job), stage.link) for way in order + order[::-1]]
        assert all(isinstance(one, Result) and one.answer == results[0].answer for one in results)
        pairs = zip(results[: len(order)], results[::-1], strict=False)
        plain, *others = (min(pair, key=lambda one: one.seconds) for pair in pairs)
        rows.append([title, *(f"{one.seconds / plain.seconds:.2f}" for one in others)])
    return table(["Time, as a multiple of the plain call's", *ways], rows)
