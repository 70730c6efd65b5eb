"""Works one MinIO from many threads and processes while requests go wrong, and checks every byte.

    python -m benchmarks.soak --minutes 10

It exits with 1 on a wrong byte, a failed call, a hang, a leftover upload, or growth in memory,
threads or descriptors. `minio` must be on PATH.
"""

import argparse
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.soak_work import BUCKET, HANG_S, work
from tests.support import faults, servers

SAMPLES = 30
ANY_REQUEST = [
    faults.throttle,
    faults.internal_error,
    faults.bad_gateway,
    faults.error_in_200,
    faults.empty_200,
    faults.drop_request,
    faults.drop_reply,
    faults.cut_download,
    faults.truncate_download,
]
STALLS = [faults.stall_request, faults.stall_download]
STALL_SHARE = 0.02  # of the faults; more would leave the workers idle


class Usage(NamedTuple):
    """Summed over the workers."""

    memory_mib: float
    threads: float
    descriptors: float


# Pools breathe, so a rise counts as growth only beyond a share, plus this much for each process.
SLACK_SHARE, SLACK = 0.15, Usage(24, 8, 12)


class Saboteur:
    """Applies a random fault to a share of the requests."""

    def __init__(self, share, seed):
        self._share, self._chance = share, random.Random(seed)
        self.counts = Counter()

    def __call__(self, request, forward):
        self.counts["requests"] += 1
        if self._chance.random() >= self._share:
            return forward(request)
        self.counts["faults"] += 1
        choices = list(ANY_REQUEST)
        if request.method == "PUT" and request.body:
            choices += [faults.corrupt_upload, faults.cut_upload]
        # Only a read of a whole object has a checksum to go by.
        elif request.operation == "GetObject" and not request.key.startswith("ranges/"):
            choices += [faults.corrupt_download, faults.shorten_download]
        if self._chance.random() < STALL_SHARE:
            choices = STALLS
        return self._chance.choice(choices)(request, forward)


def usage_of(processes):
    return Usage(
        sum(process.memory_info().rss for process in processes) / 2**20,
        sum(process.num_threads() for process in processes),
        sum(process.num_fds() for process in processes),
    )


def growth(samples, processes):
    """Compares the last third with the second. The first is for warming up."""
    third = len(samples) // 3
    for name, slack in SLACK._asdict().items():
        values = [getattr(sample, name) for sample in samples]
        before, after = map(statistics.median, (values[third:-third], values[-third:]))
        if after > before * (1 + SLACK_SHARE) + slack * processes:
            yield f"{name} grew from {before:.0f} to {after:.0f}"


def watch(workers, saboteur, seconds):
    """Prints the usage until the time is up, or a worker has ended."""
    processes = [psutil.Process(worker.pid) for worker in workers]
    samples, began = [], time.monotonic()
    print("seconds  requests  faults  memory MiB  threads  descriptors")
    for step in range(1, SAMPLES + 1):
        time.sleep(max(began + seconds * step / SAMPLES - time.monotonic(), 0))
        if not all(worker.is_alive() for worker in workers):
            break
        samples.append(usage_of(processes))
        row = time.monotonic() - began, *map(saboteur.counts.get, ("requests", "faults"), (0, 0))
        print("{:7.0f} {:9} {:7} {:11.0f} {:8} {:12}".format(*row, *samples[-1]), flush=True)
    return samples


def soak(arguments, endpoint):
    admin = servers.boto_client(endpoint)
    admin.create_bucket(Bucket=BUCKET)
    saboteur = Saboteur(arguments.faults, arguments.seed)
    context = multiprocessing.get_context("spawn")
    stop = context.Event()
    with faults.FaultServer(endpoint, keep_log=False) as server:
        server.always(saboteur)
        threads = max(arguments.threads // arguments.processes, 1)
        workers = [
            context.Process(
                target=work, args=(server.endpoint, f"{arguments.seed}-{n}", threads, stop)
            )
            for n in range(arguments.processes)
        ]
        try:
            for worker in workers:
                worker.start()
            samples = watch(workers, saboteur, arguments.minutes * 60)
            stop.set()
            deadline = time.monotonic() + HANG_S + 10
            for worker in workers:
                worker.join(max(deadline - time.monotonic(), 0))
            ends = [worker.exitcode for worker in workers]
        finally:
            for worker in filter(lambda worker: worker.is_alive(), workers):
                worker.kill()
    problems = [f"a worker {'hung' if end is None else 'failed'}" for end in ends if end != 0]
    return problems or list(growth(samples, arguments.processes))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--processes", type=int, default=4)
    parser.add_argument("--threads", type=int, default=32, help="in all, shared by the processes")
    parser.add_argument("--faults", type=float, default=0.05, help="the share of requests")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    servers.isolate_environment()
    with tempfile.TemporaryDirectory() as folder, servers.minio_server(Path(folder)) as endpoint:
        problems = soak(arguments, endpoint)
    print("FAILED: " + "; ".join(problems) if problems else "No wrong byte, no hang, no growth")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
