"""Checks an SFTP server's key before a password or a file is sent. fsspec would accept any."""

from contextlib import suppress
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import Any

KNOWN_HOSTS = ("~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts")


def guarded(backend: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings, with the check added unless the user has chosen one."""
    is_sftp = any(kind.__module__ == "fsspec.implementations.sftp" for kind in backend.__mro__)
    host, port = str(settings.get("host")).lower(), settings.get("port") or 22
    if not is_sftp or "host_key_policy" in settings or _is_this_machine(host):
        return settings
    name = host if port == 22 else f"[{host}]:{port}"
    return {"transport_factory": partial(_transport, name)} | settings


def _is_this_machine(host: str) -> bool:
    """Nobody on a network can stand in between."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _transport(name: str, *arguments: Any, **options: Any) -> Any:
    import paramiko

    class Checked(paramiko.Transport):  # type: ignore[misc]
        def start_client(self, *arguments: Any, **options: Any) -> None:
            super().start_client(*arguments, **options)
            key = self.get_remote_server_key()
            if not _is_known(name, key):
                self.close()
                raise PermissionError(
                    f"the server's {key.get_name()} key is not in {KNOWN_HOSTS[0]} for {name}; "
                    "log in once with ssh, which adds it or says that it has changed"
                )

    return Checked(*arguments, **options)


def _is_known(name: str, key: Any) -> bool:
    import paramiko

    # Line by line, since paramiko's own loader fails on a file with markers, and ignores them.
    known, encoded = paramiko.HostKeys(), key.get_base64()
    for path in KNOWN_HOSTS:
        with suppress(FileNotFoundError):
            text = Path(path).expanduser().read_text("utf-8-sig", "replace")
            for first, *_ in (line.split() for line in text.splitlines() if encoded in line):
                if first == "@revoked":
                    return False
                for host in () if first[0] in "#@" else first.split(","):
                    known.add(host if host[:1] == "|" else host.lower(), key.get_name(), key)
    return bool(known.check(name, key))
