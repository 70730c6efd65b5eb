"""The command against s5cmd and rclone, as whole processes. Both must be on PATH."""

import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

from benchmarks import workloads
from benchmarks.stage import BUCKET, URL, Stage
from benchmarks.timing import table

RUNS = 3
TFFS = os.path.join(os.path.dirname(sys.executable), "tffs")
REMOTE = f":s3,provider=Minio,env_auth,no_check_bucket:{BUCKET}"
# rclone's defaults suit slow links. These are its manual's advice for fast ones.
RCLONE = "rclone --config /dev/null --transfers 128 --checkers 128"
RCLONE += " --s3-upload-concurrency 16 --s3-chunk-size 16M --multi-thread-streams 16 --fast-list"


def _seconds(command: str, stage: Stage) -> float:
    words = command.replace("tffs ", f"{TFFS} ", 1).split()
    env = os.environ | {
        "S3_ENDPOINT_URL": stage.link.endpoint,
        "RCLONE_S3_ENDPOINT": stage.link.endpoint,
    }
    start = time.perf_counter()
    done = subprocess.run(
        words, cwd=stage.folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    assert done.returncode == 0, (command, done.stderr)
    return time.perf_counter() - start


def report(stage: Stage) -> str:
    client, top, mebibytes, count = (
        stage.direct,
        stage.folder,
        stage.scaled(500),
        stage.scaled(2500),
    )
    with open(top / "large", "wb") as file:
        file.writelines(workloads.noise(mebibytes))
    source = random.Random(0)
    client.write_many(
        (top / f"tree/{n % 25}/{n}", source.randbytes(source.randrange(32_000)))
        for n in range(count)
    )

    def holds(src: object, dst: object) -> Callable[[], bool]:
        return lambda: not client.sync(src, dst, dry_run=True).copied

    def clear(url: str) -> Callable[[], object]:
        return lambda: client.exists(url) and client.rmtree(url)

    def same_large(url: object) -> Callable[[], bool]:
        return lambda: client.read_bytes(url) == (top / "large").read_bytes()

    def refill() -> None:
        client.copytree(top / "tree", f"{URL}/tree")

    down = lambda: shutil.rmtree(top / "down", ignore_errors=True)  # noqa: E731
    # What to do first; the three commands; and what must hold afterwards.
    jobs = {
        f"Upload {mebibytes} MiB": (
            clear(f"{URL}/one"),
            [
                f"tffs cp large {URL}/one/f",
                f"s5cmd cp large {URL}/one/f",
                f"{RCLONE} copyto large {REMOTE}/one/f",
            ],
            same_large(f"{URL}/one/f"),
        ),
        f"Download {mebibytes} MiB": (
            down,
            [
                f"tffs cp {URL}/one/f down/f",
                f"s5cmd cp {URL}/one/f down/f",
                f"{RCLONE} copyto {REMOTE}/one/f down/f",
            ],
            same_large(top / "down/f"),
        ),
        f"Upload {count:,} small files": (
            clear(f"{URL}/tree"),
            [
                f"tffs cp -r tree {URL}/tree",
                f"s5cmd cp tree/ {URL}/tree/",
                f"{RCLONE} copy tree {REMOTE}/tree",
            ],
            holds(top / "tree", f"{URL}/tree"),
        ),
        "Download them": (
            down,
            [
                f"tffs cp -r {URL}/tree down",
                f"s5cmd cp {URL}/tree/* down/",
                f"{RCLONE} copy {REMOTE}/tree down",
            ],
            holds(top / "tree", top / "down"),
        ),
        "`sync` with no change": (
            lambda: None,
            [
                f"tffs sync tree {URL}/tree",
                f"s5cmd sync tree/ {URL}/tree/",
                f"{RCLONE} sync --checksum tree {REMOTE}/tree",
            ],
            holds(top / "tree", f"{URL}/tree"),
        ),
        "`rm -r`": (
            refill,
            [f"tffs rm -r {URL}/tree", f"s5cmd rm {URL}/tree/*", f"{RCLONE} delete {REMOTE}/tree"],
            lambda: not client.exists(f"{URL}/tree"),
        ),
    }
    rows, ratios = [], []
    for title, (prepare, commands, check) in jobs.items():
        times: list[list[float]] = [[] for _ in commands]
        for _ in range(RUNS):
            for command, own in zip(commands, times, strict=True):
                prepare()
                own.append(_seconds(command, stage))
                assert check(), command
        ours, *others = map(statistics.median, times)
        print(title, ours, others, file=sys.stderr)
        ratios.append(min(others) / ours)
        rows.append([title, *(f"{other / ours:.2f}x" for other in others)])
    rows.append(
        ["Geometric mean, over the faster", f"**{statistics.geometric_mean(ratios):.2f}x**", ""]
    )

    def best_ms(command: str) -> float:
        return min(_seconds(command, stage) for _ in range(15)) * 1000

    bare = best_ms(f"{sys.executable} -c pass")
    starts = {
        "`import tffs`": f"{sys.executable} -c __import__('tffs')",
        "`tffs --help`": "tffs --help",
        "`tffs ls`, local": "tffs ls tree",
    }
    added = [[title, f"{best_ms(command) - bare:.0f}"] for title, command in starts.items()]
    return (
        table(["Speed-up over", "s5cmd", "rclone"], rows)
        + "\n"
        + table(["Start-up", "ms over a bare interpreter"], added)
    )
