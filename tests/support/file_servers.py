"""SFTP and FTP servers for a folder. Run as a script, this is the SFTP one."""

import os
import socket
import sys
import threading
from contextlib import contextmanager
from functools import wraps

import paramiko
from paramiko import SFTP_OK, SFTPAttributes, SFTPServer

USER, PASSWORD = "tester", "dummy-p@ss"
FULL_AFTER = 100_000  # bytes, in a directory named `full`


def answering(method):
    @wraps(method)
    def answer(*arguments):
        try:
            result = method(*arguments)
        except OSError as error:
            return SFTPServer.convert_errno(error.errno)
        return SFTP_OK if result is None else result

    return answer


class Handle(paramiko.SFTPHandle):
    def stat(self):
        return SFTPAttributes.from_stat(os.fstat(self.readfile.fileno()))

    @answering
    def chattr(self, attributes):
        os.fchmod(self.readfile.fileno(), attributes.st_mode)

    def write(self, offset, data):
        if "/full/" in self.path and offset > FULL_AFTER:
            return paramiko.SFTP_FAILURE
        return super().write(offset, data)


class Files(paramiko.SFTPServerInterface):
    """Paths are relative to the working directory."""

    @answering
    def list_folder(self, path):
        return [
            SFTPAttributes.from_stat(entry.stat(follow_symlinks=False), entry.name)
            for entry in os.scandir("." + path)
        ]

    @answering
    def open(self, path, flags, attributes):
        handle = Handle(flags)
        mode = "wb" if flags & os.O_WRONLY else "r+b" if flags & os.O_RDWR else "rb"
        file = os.fdopen(os.open("." + path, flags, 0o666), mode, 0)
        handle.path, handle.readfile, handle.writefile = path, file, file
        return handle

    stat = answering(lambda self, path: SFTPAttributes.from_stat(os.stat("." + path)))
    remove = answering(lambda self, path: os.remove("." + path))
    posix_rename = answering(lambda self, old, new: os.replace("." + old, "." + new))
    mkdir = answering(lambda self, path, attributes: os.mkdir("." + path))
    rmdir = answering(lambda self, path: os.rmdir("." + path))


class Door(paramiko.ServerInterface):
    def check_auth_password(self, username, password):
        known = (username, password) == (USER, PASSWORD)
        return paramiko.AUTH_SUCCESSFUL if known else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, channel):
        return paramiko.OPEN_SUCCEEDED


def serve_sftp(folder, port):
    os.chdir(folder)
    key = paramiko.ECDSAKey.generate()
    with socket.create_server(("127.0.0.1", port)) as listener:
        while True:
            connection = listener.accept()[0]
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            transport = paramiko.Transport(connection)
            transport.add_server_key(key)
            transport.set_subsystem_handler("sftp", SFTPServer, Files)
            transport.start_server(threading.Event(), Door())


@contextmanager
def file_server(scheme, folder, port=None):
    """Gives the URL of the folder, with the password in it."""
    from tests.support.servers import free_port, serving

    port = port or free_port()
    ftp = ["-m", "pyftpdlib", "-i", "127.0.0.1", "-p", port, "-w", "-d", folder]
    arguments = [__file__, folder, port] if scheme == "sftp" else [*ftp, "-u", USER, "-P", PASSWORD]
    with serving([sys.executable, "-P", *map(str, arguments)], port):
        yield f"{scheme}://{USER}:{PASSWORD.replace('@', '%40')}@127.0.0.1:{port}"


if __name__ == "__main__":
    serve_sftp(sys.argv[1], int(sys.argv[2]))
