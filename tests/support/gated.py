"""A remote-like backend whose slots stop at a gate, to place a cancellation exactly."""

import asyncio
import threading

from tests.support.small_plugins import Bare, Writer, serve, with_files
from tffs.plugin import Abilities, check_cancelled


class Gate:
    """`url` is the backend's root. The step named by `stop_at` waits until `opened` is set."""

    def __init__(self, files=()):
        self.stop_at, self.interruptible = None, True
        self.steps, self.threads = [], set()
        self.reached, self.opened, self.aborted = (threading.Event() for _ in range(3))
        self.plugin = with_files(_gated(self), files)
        self.url = serve(self.plugin)

    def step(self, name):
        self.steps.append(name)
        self.threads.add(threading.current_thread())
        if name == self.stop_at:
            self.reached.set()
            while not self.opened.wait(0.005):
                if self.interruptible:
                    check_cancelled()

    async def cancel_there(self, coroutine):
        """Runs a coroutine up to the gate, and cancels it."""
        task = asyncio.ensure_future(coroutine)
        assert await asyncio.to_thread(self.reached.wait, 60)
        task.cancel()
        if not self.interruptible:
            asyncio.get_running_loop().call_soon(self.opened.set)
        await asyncio.wait([task])
        assert task.cancelled()


def _gated(gate):
    class GatedWriter(Writer):
        def append(self, data):
            gate.step("append")
            super().append(data)

        def sync(self):
            gate.step("sync")

        def abort(self):
            gate.aborted.set()

    class Gated(Bare):
        abilities = Abilities(remote=True)

        def stat(self, path):
            gate.step("stat")
            return super().stat(path)

        def new_writable_file(self, path):
            gate.step("open")
            return GatedWriter(self.files, path)

    return Gated
