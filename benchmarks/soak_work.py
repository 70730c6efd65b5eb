"""What one process of the soak does."""

import faulthandler
import os
import random
import threading
import time
import traceback
from collections import Counter
from contextlib import suppress

import tffs

BUCKET = "soak"
HANG_S = 120
KIB, MIB = 1 << 10, 1 << 20
PART = 5 * MIB
SHARED_KEYS = 4
NOISE = random.Random(0).randbytes(12 * MIB)


def content(start, size):
    """Bytes that name themselves, so that any reader can check any version."""
    return start.to_bytes(4) + size.to_bytes(4) + NOISE[start : start + size]


def check(is_right, what):
    if not is_right:
        raise AssertionError(f"wrong result: {what}")


class Worker:
    """One thread's calls. Each step checks its own result."""

    def __init__(self, client, name):
        self.client, self.chance, self.name = client, random.Random(name), name
        self.counts = Counter()
        self.step_began = time.monotonic()

    def run(self, stop):
        weights = {
            self.small_file: 30,
            self.shared_file: 15,
            self.versions: 8,
            self.tree: 5,
            self.ranges: 3,
            self.stream: 2,
            self.abandoned_write: 1,
        }
        try:
            while not stop.is_set():
                [step] = self.chance.choices(list(weights), list(weights.values()))
                self.step_began = time.monotonic()
                try:
                    step()
                    self.counts["steps"] += 1
                except tffs.IntegrityError:  # the right answer to a stream that was damaged
                    self.counts["damage reported"] += 1
        except BaseException:
            traceback.print_exc()
            self.counts["failures"] += 1

    def url(self, key, area="own"):
        return f"s3://{BUCKET}/{area}/{self.name}/{key}"

    def data(self, least, most):
        return content(self.chance.randrange(MIB), self.chance.randint(least, most))

    def small_file(self):
        url, data = self.url(self.chance.randrange(8)), self.data(0, 64 * KIB)
        version = self.client.write_bytes(url, data)
        check(self.client.read_bytes(url) == data, url)
        stat = self.client.stat(url)
        check((stat.size, stat.version) == (len(data), version), f"stat of {url}")

    def shared_file(self):
        """Every process writes these, and a read must give one whole version."""
        url = f"s3://{BUCKET}/shared/{self.chance.randrange(SHARED_KEYS)}"
        if self.chance.random() < 0.3:
            self.client.write_bytes(url, self.data(0, 2 * MIB))
        with suppress(FileNotFoundError, tffs.FileChangedError):
            data = self.client.read_bytes(url)
            check(data == content(int.from_bytes(data[:4]), int.from_bytes(data[4:8])), url)

    def versions(self):
        client, url = self.client, self.url("versions")
        with suppress(FileNotFoundError):
            client.remove(url)
        first, second, tail = (self.data(1, KIB) for _ in range(3))
        version = client.write_bytes(url, first, mode="x")
        client.write_bytes(url, second, if_version=version)
        client.write_bytes(url, tail, mode="a")
        with suppress(tffs.FileChangedError):
            client.write_bytes(url, first, if_version=version)
        check(client.read_bytes(url) == second + tail, url)

    def tree(self):
        client, root = self.client, self.url("tree")
        files = {f"{root}/{n % 3}/{n}": self.data(0, KIB) for n in range(8)}
        client.write_many(files)
        client.rename(f"{root}/0/0", f"{root}/moved", overwrite=True)
        files[f"{root}/moved"] = files.pop(f"{root}/0/0")
        check(sorted(client.find(root)) == sorted(files), f"listing of {root}")
        check(list(client.read_many(files)) == list(files.values()), root)
        client.rmtree(root)
        check(not client.exists(root), f"removal of {root}")

    def ranges(self):
        url, data = self.url("a", "ranges"), self.data(MIB, 4 * MIB)
        self.client.write_bytes(url, data)
        with self.client.open(url, "rb") as file:
            for _ in range(6):
                start, size = self.chance.randrange(len(data)), self.chance.randrange(256 * KIB)
                file.seek(start)
                check(file.read(size) == data[start : start + size], url)

    def stream(self):
        url, data = self.url("stream"), self.data(PART, 11 * MIB)
        with self.client.open(url, "wb") as file:
            file.writelines(data[at : at + MIB] for at in range(0, len(data), MIB))
        with self.client.open(url, "rb") as file:
            matches = [
                file.read(MIB) == data[at : at + MIB] for at in range(0, len(data) + MIB, MIB)
            ]
        check(all(matches), url)
        check(not self.client.list_uploads(url), f"uploads left at {url}")

    def abandoned_write(self):
        url = self.url("abandoned")
        with suppress(KeyError), self.client.open(url, "wb") as file:
            file.write(self.data(PART, 6 * MIB))
            raise KeyError
        check(not self.client.exists(url), f"{url} was published")
        check(not self.client.list_uploads(url), f"uploads left at {url}")


def work(endpoint, name, thread_count, stop):
    # A small memory limit is reached early, so that growth stands out.
    options = {"memory_limit": 64 * MIB, "part_size": PART, "read_timeout": 3}
    with tffs.Client(endpoint_url=endpoint, **options) as client:
        workers = [Worker(client, f"{name}-{number}") for number in range(thread_count)]
        threads = {threading.Thread(target=one.run, args=(stop,)): one for one in workers}
        for thread in threads:
            thread.start()
        while busy := [one for thread, one in threads.items() if thread.is_alive()]:
            if any(one.counts["failures"] for one in workers):
                stop.set()
            if time.monotonic() - min(one.step_began for one in busy) > HANG_S:
                faulthandler.dump_traceback()
                os._exit(2)
            time.sleep(0.2)
        counts = sum((one.counts for one in workers), Counter(retries=client.metrics().retries))
    print(f"process {name}: " + ", ".join(f"{count} {what}" for what, count in counts.items()))
    raise SystemExit(bool(counts["failures"] or not counts["steps"]))
