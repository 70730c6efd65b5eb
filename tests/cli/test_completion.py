import subprocess

import pytest

from tests.support.command import COMMAND, fill, ok


def complete(monkeypatch, shell, words):
    with monkeypatch.context() as patch:
        patch.setenv("_TFFS_COMPLETE", f"{shell}_complete")
        patch.setenv("COMP_WORDS", words)
        patch.setenv("COMP_CWORD", str(len(words.split()) - 1))
        return subprocess.check_output(COMMAND, text=True).splitlines()


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_scripts(shell):
    assert f"_TFFS_COMPLETE={shell}_complete" in ok("completion", shell).raw.decode()


def test_commands_and_local_files(monkeypatch):
    assert complete(monkeypatch, "bash", "tffs sy") == ["plain,sync"]
    assert complete(monkeypatch, "bash", "tffs cp fi") == ["file,fi"]


def test_remote_names(s3, monkeypatch):
    fill(s3.url, {"data/a $(b)": b"", "data/bell\a": b"", "other": b""})
    # Bash hands over a URL in three words, and inserts what it gets without quoting.
    assert complete(monkeypatch, "bash", f"tffs cp s3 : //{s3.name}/d") == [
        f"plain,//{s3.name}/data/",
        rf"plain,//{s3.name}/data/a\ \$\(b\)",
    ]
    assert f"{s3.url}/other" in complete(monkeypatch, "zsh", f"tffs ls {s3.url}/o")


def test_a_server_that_is_down_completes_to_nothing(monkeypatch):
    assert not any(complete(monkeypatch, "zsh", "tffs ls s3://bucket/a"))
