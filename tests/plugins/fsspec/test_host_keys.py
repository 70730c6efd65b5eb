"""The server is on loopback. The client gets an open socket, and a name that leads nowhere."""

import socket
from contextlib import closing

import paramiko
import pytest

from tests.support.file_servers import file_server
from tffs_fsspec import host_keys

HOST = "files.invalid"
OTHER_KEY = f"ecdsa-sha2-nistp256 {paramiko.ECDSAKey.generate().get_base64()}"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "f").write_text("hello")
    with file_server("sftp", folder) as url:
        port = int(url.rpartition(":")[2])
        with closing(paramiko.Transport(("127.0.0.1", port))) as transport:
            transport.start_client()
            key = transport.get_remote_server_key()
        yield url.replace("127.0.0.1", HOST), port, f"{key.get_name()} {key.get_base64()}"


@pytest.fixture
def size_with(served, client, tmp_path, monkeypatch):
    """Asks the server for a size, with these lines in known_hosts."""
    url, port, key = served
    monkeypatch.setattr(host_keys, "KNOWN_HOSTS", (str(tmp_path / "known"), str(tmp_path / "none")))

    def ask(lines, **more):
        name = f"[{HOST}]:{port}"
        hashed = paramiko.HostKeys.hash_host(name)
        text = lines.format(name=name, upper=name.upper(), hashed=hashed, key=key, other=OTHER_KEY)
        (tmp_path / "known").write_bytes(text.encode())
        with socket.create_connection(("127.0.0.1", port)) as opened:
            options = {"sock": opened, "allow_agent": False, "look_for_keys": False, **more}
            return client.stat(url + "/f", storage_options=options).size

    return ask


@pytest.mark.parametrize(
    "lines",
    [
        "{name} {key}\n",
        "{hashed} {key} a comment\n",
        "\ufeffelsewhere,{upper}\t{key}\r\n",
        "@cert-authority * {other}\nbroken line !\n{name} {other}\n  {name} {key}",
    ],
)
def test_a_known_key_is_accepted(size_with, lines):
    assert size_with(lines) == 5


@pytest.mark.parametrize(
    "lines",
    [
        "",
        "{name} {other}\n",
        "elsewhere {key}\n",
        HOST + " {key}\n",
        "#{name} {key}\n# {name} {key}\n",
        "{name} {key}\n@revoked * {key}\n",
    ],
)
def test_any_other_key_is_refused_before_the_password_is_sent(size_with, lines, monkeypatch):
    sent = []
    monkeypatch.setattr(paramiko.Transport, "auth_password", lambda *given: sent.append(given))
    with pytest.raises(PermissionError, match="log in once with ssh"):
        size_with(lines)
    assert sent == []


def test_the_users_own_policy_replaces_the_check(size_with):
    assert size_with("", host_key_policy="auto_add") == 5
