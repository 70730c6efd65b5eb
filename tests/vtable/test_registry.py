"""The checks at the registry's door, and plugins that arrive by entry point."""

import os

import pytest

import tffs
from tests.support.processes import run_script
from tests.support.small_plugins import Bare, ReadOnly, serve, with_files
from tffs.plugin import Filesystem

PLUGIN = """
from tffs_memory import MemoryFilesystem

class Good(MemoryFilesystem):
    pass

class Misspelt(MemoryFilesystem):
    def flush_cache(self):
        pass
"""
ASK = """
try:
    print(tffs.exists(url))
except tffs.UnsupportedError as error:
    print(error)
print(tffs.exists("mem://"), tffs.exists("."))
"""


@pytest.mark.parametrize(
    ("base", "members", "words"),
    [
        (Filesystem, {}, "lacks the slot 'new_random_access_file'"),
        (ReadOnly, {"new_writable_file": Bare.new_writable_file}, "lacks the slot 'delete_file'"),
        (Bare, {"start_transaction": lambda self: 1}, "lacks the slot 'end_transaction'"),
        (Bare, {"rename_files": lambda self: 1}, "'rename_files'.*did you mean 'rename_file'"),
        (Bare, {"copy_file": lambda self, src, dst: 1}, r"copy_file\(self, src, dst, source, over"),
        (Bare, {"stat": lambda self, path, more: 1}, r"stat\(self, path\)"),
        (Bare, {"stat": None}, r"stat\(self, path\)"),
        (Bare, {"api_version": 99}, "contract 99"),
        (Bare, {"Options": dict}, "dataclass"),
    ],
)
def test_a_faulty_plugin_is_refused_by_name_and_leaves_no_trace(base, members, words):
    before = tffs.schemes()
    with pytest.raises(TypeError, match=f"Faulty.*{words}"):
        serve(type("Faulty", (base,), members))
    assert tffs.schemes() == before


@pytest.mark.parametrize("plugin", [object, None, Bare(None, None), "module:Class"])
def test_only_a_filesystem_class_is_a_plugin(plugin):
    with pytest.raises(TypeError, match=r"subclass of tffs\.plugin\.Filesystem"):
        serve(plugin)


def test_helpers_and_other_argument_names_are_welcome():
    class Plugin(with_files(Bare)):
        def connection(self):
            pass

        def path_exists(self, name, extra=None):
            return name == "magic"

    assert tffs.exists(serve(Plugin) + "magic")


@pytest.mark.parametrize("scheme", ["", "my://", "a b", "1x", "*"])
def test_a_scheme_is_a_bare_name(scheme):
    with pytest.raises(ValueError, match="not a scheme"):
        tffs.register(scheme, Bare)


def test_a_scheme_is_claimed_once():
    first = with_files(Bare, {"f": b"first"})
    scheme = serve(first).removesuffix("://")
    tffs.register(scheme, first)
    for taken in (scheme, scheme.upper(), "s3"):
        with pytest.raises(ValueError, match="already has a plugin"):
            tffs.register(taken, with_files(Bare))
    assert tffs.read_bytes(f"{scheme.upper()}://f") == b"first"


def test_an_unknown_scheme_lists_the_known_ones():
    with pytest.raises(tffs.UnsupportedError, match=r"known: .*s3.*did you mean 'memory'"):
        tffs.exists("memoryy://x")


def test_init_runs_at_first_use_and_once_for_each_client():
    calls = []

    class Plugin(with_files(Bare)):
        def init(self):
            calls.append("init")

        def cleanup(self):
            calls.append("cleanup")

    url = serve(Plugin)
    for _ in range(2):
        with tffs.Client() as client:
            calls.append("made")
            client.write_text(url + "f", "")
            client.read_text(url + "f", cache=False)
    assert calls == ["made", "init", "cleanup"] * 2


@pytest.fixture
def install(tmp_path):
    """Lays out distributions as pip would, and gives a function that runs code beside them."""

    def lay_out(**distributions):
        for name, (points, source) in distributions.items():
            (tmp_path / f"{name}.py").write_text(source)
            (info := tmp_path / f"{name}-1.0.dist-info").mkdir()
            (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
            (info / "entry_points.txt").write_text(f"[tffs.filesystems]\n{points}\n")
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return lambda code, url: run_script(code, url, env=environment).stdout.splitlines()

    return lay_out


def test_an_installed_plugin_is_imported_at_first_use(install):
    code = """
    def loaded():
        print([name for name in ("one", "tffs_s3", "tffs_http", "fsspec") if name in sys.modules])

    print("myfs" in tffs.schemes(), tffs.exists("."), tffs.exists("mem://"))
    loaded()
    tffs.write_text(url, "text")
    loaded()
    """
    run = install(one=("MyFs = one:Good", PLUGIN))
    assert run(code, "myfs://f") == ["True True True", "[]", "['one']"]


@pytest.mark.parametrize(
    ("point", "source", "words"),
    [
        ("one:Good", "raise RuntimeError('no licence')", "no licence"),
        ("one:Good", "import absent_dependency", "absent_dependency"),
        ("one:Absent", PLUGIN, "Absent"),
        ("one:Misspelt", PLUGIN, "did you mean 'flush_caches'"),
    ],
    ids=["raises", "dependency", "class", "slot"],
)
def test_a_broken_plugin_breaks_only_its_own_scheme(install, point, source, words):
    run = install(one=(f"myfs = {point}", source))
    error, others = run("tffs.configure(region='eu-west-1')\n" + ASK, "myfs://f")
    assert point in error
    assert words in error
    assert others == "True True"


def test_two_packages_with_one_scheme_are_both_named(install):
    run = install(one=("myfs = one:Good", PLUGIN), two=("myfs = two:Good", PLUGIN))
    error, others = run(ASK, "myfs://f")
    assert "one:Good and two:Good both claim" in error
    assert others == "True True"
