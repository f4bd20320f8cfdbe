import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from matgate.caches import folder as caches
from matgate.caches import store
from matgate.cli.commands.cache import command
from matgate.errors import NoVerdict, UsageError

FILL = """
import os, pathlib, sys
from matgate.caches import store
def fill(draft):
    (draft / "file").write_bytes(bytes(1000))
    if sys.argv[2] == "killed":
        os._exit(1)
store.obtain(pathlib.Path(sys.argv[1]), fill)
"""


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def left_by_another_run(folder, how="finished"):
    subprocess.run([sys.executable, "-c", FILL, folder, how], check=how == "finished")
    return folder


def compiled(cache, digit, last_used):
    path = cache / "compiled" / f"{digit * 32}.matgate.vmfb"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bytes(1000))
    os.utime(path, (last_used, last_used))
    return path


def test_the_option_goes_before_the_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("MATGATE_CACHE", str(tmp_path / "variable"))
    assert caches.cache_folder(tmp_path / "option") == tmp_path / "option"
    assert caches.cache_folder(None) == tmp_path / "variable"


def test_an_unwritable_folder(tmp_path, monkeypatch, capsys):
    (blocked := tmp_path / "file").touch()  # Permissions would not stop root.
    with pytest.raises(NoVerdict, match="cannot write"):
        caches.cache_folder(blocked / "cache")
    monkeypatch.delenv("MATGATE_CACHE", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(blocked))
    folder = caches.cache_folder(None)
    assert folder.stat().st_mode & 0o777 == 0o700
    assert caches.cache_folder(None) == folder
    assert capsys.readouterr().err.count("temporary cache") == 1


def test_sizes(cache, monkeypatch):
    assert [caches.parse_size(text, "") for text in ("7", "1.5kB", "2 MiB", "10G")] == [
        7,
        1500,
        2 << 20,
        10**10,
    ]
    monkeypatch.setenv("MATGATE_CACHE_LIMIT", "plenty")
    with pytest.raises(UsageError, match="MATGATE_CACHE_LIMIT"):
        caches.cache_folder(cache)


def test_the_least_recently_used_goes_first(cache, monkeypatch):
    oldest, newest = compiled(cache, "a", 1), compiled(cache, "b", 2**32)
    package = left_by_another_run(cache / "packages/one")
    for limit, expected in (("3kB", [1, 1, 1]), ("2kB", [0, 1, 1]), ("1kB", [0, 0, 1])):
        monkeypatch.setenv("MATGATE_CACHE_LIMIT", limit)
        caches.enforce_limit(cache)
        assert [path.exists() for path in (oldest, package, newest)] == expected


def test_pruning_spares_what_is_in_use_and_what_is_not_ours(cache):
    in_use = left_by_another_run(cache / "packages/in-use")
    assert store.is_ready(in_use)
    unused = left_by_another_run(cache / "checkouts/unused")
    foreign = [cache / "packages/mine/file", cache / "compiled/notes.txt", cache / ("c" * 64)]
    foreign += [cache / "compiled" / f"{'d' * 32}{suffix}" for suffix in ("", ".json", ".vmfb")]
    for path in foreign:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    result = CliRunner().invoke(command, ["prune", "--all", "--cache", str(cache)])
    assert result.output == "removed 1.0 kB; 1.0 kB left, in use\n"
    assert not unused.exists()
    assert all(path.exists() for path in [in_use / "file", *foreign])


def test_a_killed_install_is_never_used_and_is_cleared_away(cache):
    redone, abandoned = (left_by_another_run(cache / "packages" / name, "killed") for name in ("a", "b"))
    assert not store.is_ready(redone)
    store.obtain(redone, lambda draft: (draft / "other").touch())
    assert not (redone / "file").exists()
    assert [entry.path for entry in caches.prune(cache, 0)] == [abandoned]
    assert list(cache.glob("packages/*/")) == [redone]


def test_list(cache):
    left_by_another_run(cache / "packages/3.10.0+runtime")
    compiled(cache, "a", 1)
    compiled(cache, "b", 2)
    package, code, total = CliRunner().invoke(command, ["list", "--cache", str(cache)]).output.splitlines()
    assert "1.0 kB" in package and package.endswith("packages/3.10.0+runtime")
    assert "2.0 kB" in code and "files: 2" in code
    assert total.startswith("3.0 kB of ")


def test_a_folder_that_is_not_ours_is_not_taken_for_a_damaged_one(cache, write):
    mine = write("cache/packages/name/file", "mine")
    with pytest.raises(UsageError, match="in the way"):
        store.obtain(mine.parent, lambda draft: None)
    assert (caches.prune(cache, 0), mine.read_text()) == ([], "mine")
