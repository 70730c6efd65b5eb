"""Every call that changes anything, and what must hold however it is cut short.

A case works on two directories: `a`, which holds `SOURCE`, and `b`, which holds `TARGET`.
"""

from collections.abc import Callable
from typing import NamedTuple

from tests.support.trees import build, files_of, snapshot

SOURCE = {"f": b"new", "tree/one": b"1", "tree/d/two": b"2", "tree/empty/": None}
TARGET = {"f": b"old", "tree/one": b"0", "tree/extra": b"x"}
BEFORE = {f"a/{name}": data for name, data in SOURCE.items()}
BEFORE |= {f"b/{name}": data for name, data in TARGET.items()}


class Case(NamedTuple):
    call: Callable
    changes: dict
    """The new bytes of each file that it touches, with None for one that goes."""
    repeats: bool = True
    """After a failure, making the same call again finishes the job."""


def _tree_at(folder):
    return {f"{folder}/one": b"1", f"{folder}/d/two": b"2"}


def _stream(client, a, b):
    with client.open(f"{b}/f", "w") as file:
        file.write("ne")
        file.flush()
        file.write("w")


def _replace_version(client, a, b):
    client.write_bytes(f"{b}/f", b"new", if_version=client.stat(f"{b}/f").version)


def _transaction(client, a, b):
    with client.transaction() as tx:
        tx.remove(f"{b}/tree/extra")
        tx.rename(f"{b}/f", f"{b}/previous")
        tx.rename(f"{a}/f", f"{b}/f")
        tx.write_bytes(f"{b}/done", b"!", "x")


_TREE_GONE = dict.fromkeys(_tree_at("a/tree"))
WITHIN = {
    "write": Case(lambda c, a, b: c.write_bytes(f"{b}/f", b"new"), {"b/f": b"new"}),
    "stream": Case(_stream, {"b/f": b"new"}),
    "create": Case(lambda c, a, b: c.write_bytes(f"{b}/p/q", b"n", mode="x"), {"b/p/q": b"n"}),
    "if_version": Case(_replace_version, {"b/f": b"new"}),
    "append": Case(lambda c, a, b: c.write_bytes(f"{b}/f", b"+", mode="a"), {"b/f": b"old+"}),
    "write_many": Case(
        lambda c, a, b: c.write_many({f"{b}/f": b"1", f"{b}/g": b"2"}), {"b/f": b"1", "b/g": b"2"}
    ),
    "remove": Case(lambda c, a, b: c.remove(f"{b}/f"), {"b/f": None}),
    "mkdir": Case(lambda c, a, b: c.mkdir(f"{b}/p"), {}),
    "makedirs": Case(lambda c, a, b: c.makedirs(f"{b}/p/q", exist_ok=True), {}),
    "rmdir": Case(lambda c, a, b: c.rmdir(f"{a}/tree/empty"), {}),
    "rmtree": Case(lambda c, a, b: c.rmtree(f"{a}/tree"), _TREE_GONE),
}
BETWEEN = {
    "copy": Case(lambda c, a, b: c.copy(f"{a}/f", f"{b}/p/g"), {"b/p/g": b"new"}),
    "copy over": Case(lambda c, a, b: c.copy(f"{a}/f", f"{b}/f", True), {"b/f": b"new"}),
    "move": Case(lambda c, a, b: c.rename(f"{a}/f", f"{b}/g"), {"a/f": None, "b/g": b"new"}, False),
    "move over": Case(
        lambda c, a, b: c.rename(f"{a}/f", f"{b}/f", True), {"a/f": None, "b/f": b"new"}
    ),
    "copytree": Case(lambda c, a, b: c.copytree(f"{a}/tree", f"{b}/p"), _tree_at("b/p")),
    "sync": Case(
        lambda c, a, b: c.sync(f"{a}/tree", f"{b}/tree", delete=True),
        _tree_at("b/tree") | {"b/tree/extra": None},
    ),
    "move tree": Case(
        lambda c, a, b: c.rename(f"{a}/tree", f"{b}/p"), _tree_at("b/p") | _TREE_GONE
    ),
    "merge": Case(
        lambda c, a, b: c.rename(f"{a}/tree", f"{b}/tree", True), _tree_at("b/tree") | _TREE_GONE
    ),
    "transaction": Case(
        _transaction,
        {"b/tree/extra": None, "a/f": None, "b/previous": b"old", "b/f": b"new", "b/done": b"!"},
        False,
    ),
}
CASES = WITHIN | BETWEEN


class Scene:
    """The two directories, as a client that meets no faults sees them."""

    def __init__(self, client, a, b):
        self.client, self.a, self.b = client, build(client, a, SOURCE), build(client, b, TARGET)

    def state(self):
        sides = {"a": snapshot(self.client, self.a), "b": snapshot(self.client, self.b)}
        return {f"{side}/{name}": data for side in sides for name, data in sides[side].items()}

    def run(self, case, client):
        """Makes the call, and returns its error if it raises one."""
        try:
            case.call(client, self.a, self.b)
        except (OSError, KeyboardInterrupt) as error:
            return error
        return None

    def judge(self, case, error, finished):
        """`finished` is the state after a run that met no fault."""
        state = self.state()
        now, before, after = files_of(state), files_of(BEFORE), files_of(BEFORE | case.changes)
        assert files_of(finished) == after
        if error is None:
            assert state == finished
            return
        assert isinstance(error, KeyboardInterrupt) or error.filename.startswith((self.a, self.b))
        for name in {*now, *before, *after}:
            assert now.get(name) in (before.get(name), after.get(name)), f"{name} is damaged"
        if before.keys() - now.keys():
            assert after.items() <= now.items(), "something was deleted before all was written"
        assert {*before.values()} & {*after.values()} <= {*now.values()}, "bytes were lost"
        if case.repeats and now != after:
            case.call(self.client, self.a, self.b)
            assert self.state() == finished
