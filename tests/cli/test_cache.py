from tests.support.command import fails, ok


def test_a_cache_that_is_off_says_how_to_turn_it_on():
    assert "TFFS_CACHE_DIR" in ok("cache").lines[0]
    assert "TFFS_CACHE_DIR" in fails("cache", "clear")


def test_show_prune_and_clear(s3, here, monkeypatch):
    def held():
        return ok("cache", "--json").records[0]["size"]

    monkeypatch.setenv("TFFS_CACHE_DIR", str(here / "cache"))
    for name in "abc":
        s3.put(name, bytes(100_000))
    ok("cat", f"{s3.url}/*")
    full = held()
    assert full >= 300_000
    assert ok("cache", "clear", "--dry-run", "--json").records[0]["freed"] == full == held()
    ok("cache", "prune", "-o", "cache_dir_limit=250000")
    assert held() <= 250_000
    ok("cat", f"{s3.url}/*")
    assert "freed" in ok("cache", "clear").lines[0]
    assert "0 entries, 0 B of " in ok("cache").lines[0]
