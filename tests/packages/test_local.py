"""The installed IREE, build folders, folders of wheels, and the runtime for a bundle built from each."""

import io
import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version

import pytest
from msgspec.structs import replace

from matgate.errors import NoVerdict, UsageError
from matgate.packages.resolve import resolve, resolve_bundle_runtime
from packages import samples


@pytest.fixture
def shadow(monkeypatch):
    """Puts a folder first on the import path, as PYTHONPATH does."""

    def prepend(folder):
        monkeypatch.delitem(sys.modules, "iree", raising=False)
        monkeypatch.syspath_prepend(folder)

    return prepend


def fingerprint(folder, cache):
    return resolve(str(folder), cache, runtime=False).compiler.fingerprint


def test_installed_has_the_package_versions_and_the_native_tools(cache):
    toolchain = resolve("installed", cache)
    assert (toolchain.info.compiler, toolchain.info.runtime) == (
        version("iree-base-compiler"),
        version("iree-base-runtime"),
    )
    assert toolchain.info.commit in subprocess.check_output(
        [toolchain.compiler.executable, "--version"], text=True
    )
    assert toolchain.compiler.executable.parent == samples.COMPILER_TOOLS
    assert toolchain.runtime.bindings == samples.SITE


def test_installed_imports_nothing_heavy(cache):
    code = (
        "import sys, pathlib; from matgate.packages.resolve import resolve;"
        "resolve('installed', pathlib.Path());"
        "print({'iree', 'requests', 'uv', 'filelock'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_an_installed_mismatch_must_be_asked_for(cache, tmp_path, shadow):
    zipfile.ZipFile(io.BytesIO(samples.wheel("runtime", "3.1.0"))).extractall(tmp_path / "site")
    shadow(tmp_path / "site")
    with pytest.raises(NoVerdict, match="--runtime"):
        resolve("installed", cache)
    assert resolve("installed", cache, runtime_spec="installed").info.runtime == "3.1.0"


def test_installed_follows_a_build_on_the_import_path(cache, tmp_path, shadow):
    build = samples.build_folder(tmp_path / "build", bindings=True)
    for part in ("compiler", "runtime"):
        shadow(build / part / "bindings/python")
    toolchain = resolve("installed", cache)
    assert toolchain.runtime.bindings == build / "runtime/bindings/python"
    assert toolchain.compiler.executable.is_relative_to(build)
    assert (toolchain.info.development, toolchain.info.runtime_pin) == (True, str(build))


def test_a_compiler_of_unknown_origin_is_not_paired_with_a_wheel(cache, tmp_path, shadow):
    site = tmp_path / "build/compiler/bindings/python"
    samples.script(site / "iree/compiler/_mlir_libs/iree-compile", "echo IREE compiler version '(unknown)'")
    (site / "iree/compiler/__init__.py").touch()
    shadow(site)
    with pytest.raises(NoVerdict, match=r"unknown.*--runtime"):
        resolve("installed", cache)


@pytest.mark.parametrize("bindings", [False, True])
def test_a_build_folder(cache, tmp_path, bindings):
    build = samples.build_folder(tmp_path / "build", bindings=bindings)
    toolchain = resolve(str(build), cache)
    assert toolchain.info.development
    assert toolchain.info.commit == resolve("installed", cache).info.commit
    assert toolchain.runtime.run_module == build / "tools/iree-run-module"
    assert toolchain.runtime.bindings == (build / "runtime/bindings/python" if bindings else None)


@pytest.mark.parametrize("name", ["lib/libIREECompiler.so", "tools/libIREECompiler.so", "tools/iree-lld"])
def test_a_rebuild_changes_the_fingerprint(cache, tmp_path, name):
    samples.script(tmp_path / "tools/iree-compile", "true")
    rebuilt = samples.script(tmp_path / name, "one")
    before, status = fingerprint(tmp_path, cache), rebuilt.stat()
    assert fingerprint(tmp_path, cache) == before
    rebuilt.write_text(rebuilt.read_text().replace("one", "two"))
    os.utime(rebuilt, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert fingerprint(tmp_path, cache) != before


def test_the_fingerprint_sees_through_a_wrapper(cache, tmp_path):
    program = tmp_path / "elsewhere"
    shutil.copy("/bin/echo", program)
    build = samples.script(tmp_path / "build/tools/iree-compile", f'exec {program} "$@"').parents[1]
    before = fingerprint(build, cache)
    os.utime(program, (1, 1))
    assert fingerprint(build, cache) != before


def test_a_compiler_that_cannot_start_is_no_verdict(cache, tmp_path):
    (tmp_path / "tools").mkdir()
    shutil.copy(samples.COMPILER_TOOLS / "iree-compile", tmp_path / "tools")
    with pytest.raises(NoVerdict, match=r"cannot start.*libIREECompiler"):
        fingerprint(tmp_path, cache)


def test_a_build_without_a_runtime_borrows_none(cache, tmp_path):
    samples.script(tmp_path / "tools/iree-compile", "true")
    with pytest.raises(NoVerdict, match="--runtime"):
        resolve(str(tmp_path), cache)
    assert resolve(str(tmp_path), cache, runtime_spec="installed").info.compiler == "unknown"


def test_a_rebuilt_wheel_of_the_same_name_is_installed_afresh(cache, tmp_path):
    for note in ("one", "two"):
        folder = samples.wheel_folder(tmp_path / "wheels", note, runtime="3.20.0")
        bindings = resolve(str(folder), cache, compiler=False).runtime.bindings
        assert (bindings / "iree/runtime/note.txt").read_text() == note


def test_folders_of_wheels_that_are_no_package(cache, tmp_path):
    folder = samples.wheel_folder(tmp_path / "wheels")
    with pytest.raises(UsageError, match="none of IREE's wheels"):
        resolve(str(folder), cache)
    with pytest.raises(NoVerdict, match="no iree-base-runtime wheel"):
        resolve(str(samples.wheel_folder(folder, compiler="3.20.0")), cache)
    with pytest.raises(NoVerdict, match="--runtime"):
        resolve(str(samples.wheel_folder(folder, runtime="3.21.0")), cache)
    with pytest.raises(UsageError, match="several versions"):
        resolve(str(samples.wheel_folder(folder, runtime="3.20.0")), cache)


@pytest.mark.parametrize("runtime", [False, True])
def test_a_bundle_uses_the_installed_runtime_if_it_names_it(cache, runtime):
    built_with = resolve("installed", cache, runtime=runtime).info
    assert resolve_bundle_runtime(built_with, cache, None).info == resolve("installed", cache).info
    assert not cache.exists()


def test_a_bundle_of_another_release_installs_only_its_runtime(index, cache, tmp_path):
    built_with = resolve("3.7", cache, runtime=False).info
    index.requests.clear()
    info = resolve_bundle_runtime(built_with, tmp_path / "elsewhere", None).info
    assert (info.compiler, info.runtime, info.runtime_spec) == ("3.7.1", "3.7.0", None)
    assert not list(tmp_path.glob("elsewhere/packages/*compiler*"))


def test_a_bundle_from_a_build_folder(cache, tmp_path):
    build = samples.build_folder(tmp_path / "build")
    built_with = resolve(str(build), cache, runtime=False).info
    assert (
        resolve_bundle_runtime(built_with, cache, None).runtime.run_module == build / "tools/iree-run-module"
    )
    shutil.rmtree(build)
    with pytest.raises(NoVerdict, match=r"not here.*--runtime"):
        resolve_bundle_runtime(built_with, cache, None)
    assert resolve_bundle_runtime(built_with, cache, "installed").info.runtime_spec == "installed"


def test_a_bundle_refuses_a_folder_that_now_holds_another_runtime(cache, tmp_path):
    folder = samples.wheel_folder(tmp_path / "wheels", compiler="3.20.0", runtime="3.21.0")
    with pytest.raises(NoVerdict, match="not the one"):
        resolve_bundle_runtime(resolve(str(folder), cache, runtime=False).info, cache, None)


def test_a_bundle_refuses_the_installed_runtime_of_another_commit(cache):
    built_with = replace(resolve("installed", cache).info, runtime_commit="0" * 40, runtime_pin=None)
    with pytest.raises(NoVerdict, match="--runtime"):
        resolve_bundle_runtime(built_with, cache, None)
