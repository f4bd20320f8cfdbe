import os
import subprocess
import sys

import pytest

from matgate.errors import NoVerdict, UsageError
from matgate.packages import releases
from matgate.packages.index_settings import uv_environment
from matgate.packages.messages import PackageMissing
from matgate.packages.resolve import resolve
from packages.servers import Reply


@pytest.mark.parametrize(
    ("spec", "compiler", "runtime"),
    [
        ("stable", "3.10.0", "3.10.0"),
        ("3.7.0", "3.7.0", "3.7.0"),
        ("3.7.1", "3.7.1", "3.7.0"),
        ("3.7", "3.7.1", "3.7.0"),
    ],
)
def test_a_spec_gives_a_pair(index, cache, spec, compiler, runtime):
    info = resolve(spec, cache).info
    assert (info.spec, info.compiler, info.runtime, info.development) == (spec, compiler, runtime, False)


@pytest.mark.parametrize(
    "spec",
    ["", "stabel", "2.9.0", "3", "nightly:", "nightly:20301301", "dev:", "dev:main", "dev:abc", "/no/folder"],
)
def test_a_bad_spec_is_wrong_usage(cache, spec):
    with pytest.raises(UsageError):
        resolve(spec, cache)


@pytest.mark.parametrize("spec", ["3.7.9", "3.11.0", "3.99"])
def test_no_neighbour_stands_in_for_a_missing_release(index, cache, spec):
    with pytest.raises(PackageMissing, match=spec):
        resolve(spec, cache, compiler=False)


@pytest.mark.parametrize("status", [401, 403, 500])
def test_an_index_that_refuses_is_not_a_missing_package(index, cache, monkeypatch, status):
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//me:s3cret@") + "/simple")
    index.fail("/simple", Reply(status), times=20)
    with pytest.raises(NoVerdict) as caught:
        resolve("3.10.0", cache)
    assert not isinstance(caught.value, PackageMissing)
    assert "s3cret" not in str(caught.value)


def test_only_the_part_asked_for_is_fetched_and_then_works_offline(index, cache):
    first = resolve("3.10.0", cache, compiler=False)
    assert first.compiler is None
    assert index.count("compiler") == 0
    index.stop()
    assert resolve("3.10.0", cache, compiler=False) == first


def test_a_separate_runtime_is_recorded(index, cache):
    info = resolve("3.10.0", cache, runtime_spec="3.0.0").info
    assert (info.compiler, info.runtime, info.runtime_spec) == ("3.10.0", "3.0.0", "3.0.0")
    assert index.count("runtime-3.10.0") == 0


@pytest.mark.parametrize("damage", ["tool truncated", "tool deleted", "manifest truncated", "uv's copy too"])
def test_a_damaged_entry_is_installed_again(index, cache, tmp_path, damage):
    runtime = resolve("3.10.0", cache, compiler=False).runtime
    if damage == "tool deleted":
        runtime.run_module.unlink()
    else:
        os.truncate(
            runtime.bindings / ".matgate-files.json" if "manifest" in damage else runtime.run_module, 0
        )
    if damage == "uv's copy too":
        os.truncate(next((tmp_path / "uv").rglob("iree-run-module")), 0)
        index.stop()
        with pytest.raises(NoVerdict):
            resolve("3.10.0", cache, compiler=False)
        return
    assert resolve("3.10.0", cache, compiler=False).runtime.run_module.stat().st_size == 1


def test_runs_that_start_at_once_install_once(index, cache):
    code = (
        "import sys, pathlib; from matgate.packages.resolve import resolve;"
        "runtime = resolve('3.10.0', pathlib.Path(sys.argv[1]), compiler=False).runtime;"
        "print(runtime.run_module.stat().st_size)"
    )
    command = [sys.executable, "-c", code, cache]
    runs = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(3)
    ]
    outputs = [run.communicate() for run in runs]
    assert [stdout for stdout, _ in outputs] == ["1\n"] * 3
    assert sum("installing" in stderr for _, stderr in outputs) == 1


def test_uv_works_without_a_cache_of_its_own(index, cache, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "file/uv"))
    assert resolve("3.10.0", cache, compiler=False).info.runtime == "3.10.0"


def test_releases_are_listed_in_order(index):
    assert releases.list_releases() == ["3.0.0", "3.7.0", "3.7.1", "3.10.0"]
    assert releases.list_releases("3.7.0", "3.7.1") == ["3.7.0", "3.7.1"]


def test_pips_index_counts_only_where_uv_has_none(index, tmp_path, monkeypatch):
    monkeypatch.delenv("PIP_INDEX_URL")
    (tmp_path / "pip.conf").write_text(f"[install]\nindex-url = {index.url}/of%20pip\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert uv_environment()["UV_DEFAULT_INDEX"] == f"{index.url}/of%20pip"

    monkeypatch.delenv("UV_NO_CONFIG")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyproject.toml").write_text(f'[[tool.uv.index]]\nurl = "{index.url}/of-uv"\n')
    assert "UV_DEFAULT_INDEX" not in uv_environment()
