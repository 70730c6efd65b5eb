"""A remote-like backend in this process, which records every read and can hold or spoil one."""

import errno
import hashlib
import random
import threading

import tffs
from tffs.plugin import (
    Abilities,
    Checksum,
    Filesystem,
    RandomAccessFile,
    Stat,
    WritableFile,
    changed,
    os_error,
)

KIB, MIB = 1 << 10, 1 << 20


class Server:
    def __init__(self):
        self.reset()

    def reset(self):
        self.files, self.reads, self.opens, self.flushes = {}, [], 0, 0
        self.before_read = lambda offset: None
        self.flip_at = None
        self.lock = threading.Lock()

    def put(self, name, size, seed=0):
        """Stores seeded noise, and returns it."""
        self.files[name] = data = random.Random(seed).randbytes(size)
        return data

    def stat(self, name):
        if name not in self.files:
            raise os_error(errno.ENOENT, name)
        data = self.files[name]
        return Stat(len(data), 0, False, hashlib.md5(data[:64] + data[-64:]).hexdigest())

    @property
    def bytes_read(self):
        return sum(size for _, size in self.reads)


SERVER = Server()


class _Reader(RandomAccessFile):
    def __init__(self, name):
        self.name, self.stat = name, SERVER.stat(name)

    def read(self, offset, buffer):
        SERVER.before_read(offset)
        if SERVER.stat(self.name) != self.stat:
            raise changed(self.name)
        piece = memoryview(SERVER.files[self.name])[offset : offset + len(buffer)]
        buffer[: len(piece)] = piece
        if SERVER.flip_at is not None and 0 <= SERVER.flip_at - offset < len(piece):
            buffer[SERVER.flip_at - offset] ^= 1
        SERVER.reads.append((offset, len(piece)))
        return len(piece)


class _Writer(WritableFile):
    def __init__(self, name):
        self.name, self.data = name, bytearray()

    def append(self, data):
        self.data += data

    def close(self):
        SERVER.files[self.name] = bytes(self.data)
        return SERVER.stat(self.name).version


class Counting(Filesystem):
    abilities = Abilities(versions=True)

    def new_random_access_file(self, path):
        with SERVER.lock:
            SERVER.opens += 1
        return _Reader(path)

    def new_writable_file(self, path):
        return _Writer(path)

    def stat(self, path):
        return SERVER.stat(path)

    def get_children(self, path):
        return list(SERVER.files)

    def delete_file(self, path):
        del SERVER.files[path]

    def get_checksum(self, path, stat):
        return Checksum("md5", hashlib.md5(SERVER.files[path]).digest(), hashlib.md5)

    def flush_caches(self):
        SERVER.flushes += 1


class Versionless(Counting):
    abilities = Abilities()


tffs.register("counted", Counting)
tffs.register("versionless", Versionless)
