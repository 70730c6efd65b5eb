from types import SimpleNamespace

import tffs
from tests.support.command import contents, fails, fill, ok, run
from tffs.errors import unsupported
from tffs.vtable import registry


def test_each_scheme_is_described():
    found = {record["scheme"]: record for record in ok("plugins", "--json").records}
    assert list(found) == tffs.schemes()
    s3 = found["s3"]
    assert s3["package"] == f"tffs {tffs.__version__}"
    assert s3["abilities"]["conditional_writes"]
    assert s3["options"]["anonymous"] is False
    slots = [s3["slots"][name] for name in ("stat", "rename_file", "local_path")]
    assert slots == ["native", "default", "missing"]
    assert "mem, memory, ram" in ok("plugins").lines
    assert ok("plugins", "show", "s3://").lines[0] == "s3"
    assert "nosuch" in fails("plugins", "show", "nosuch")


def test_a_broken_plugin_shows_its_error_and_breaks_nothing_else(monkeypatch):
    working = registry.plugin_for

    def plugin_for(scheme):
        if scheme == "ram":
            raise unsupported("ram://", "Exploded")
        return working(scheme)

    monkeypatch.setattr(registry, "plugin_for", plugin_for)
    lines = ok("plugins").lines
    assert lines[lines.index("ram") + 1].split() == ["error:", "ram://:", "Exploded"]
    assert "s3, s3a" in lines


def test_check_passes_and_leaves_nothing(new_root):
    root = new_root("memory")
    fill(root, {"kept": b"1"})
    passed, failed, _ = ok("plugins", "check", root).lines[-1].split(", ")
    assert (int(passed.split()[0]) > 10, failed) == (True, "0 failed")
    assert contents(root) == {"kept": b"1"}


def test_a_failed_check_fails_the_command(monkeypatch):
    results = [
        SimpleNamespace(name="fine", slots=("stat",), status="passed", message=""),
        SimpleNamespace(name="reads", slots=("read", "stat"), status="failed", message="short"),
    ]
    monkeypatch.setattr("tffs.testing.run_checks", lambda url, client: (r for r in results))
    result = run("plugins", "check", "-q", "mem://x")
    assert (result.status, result.lines) == (1, ["failed  reads", "        short"])
