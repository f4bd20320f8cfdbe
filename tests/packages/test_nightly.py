import pytest

from matgate.errors import NoVerdict
from matgate.packages import nightly
from matgate.packages.messages import PackageMissing
from matgate.packages.resolve import resolve, resolve_bundle_runtime
from packages import samples
from packages.servers import Reply

OLD, NEW = "3.20.0rc20300101", "3.20.0rc20300105"


def publish(page, version, parts=("compiler", "runtime"), tag=samples.TAG):
    for part in parts:
        page.publish(samples.wheel_name(part, version, tag), samples.wheel(part, version))


def test_a_real_runtime_loads_from_the_cache(page, cache):
    publish(page, NEW)
    page.publish(samples.wheel_name("runtime", NEW), samples.wheel("runtime", NEW, real=True))
    runtime = resolve("nightly", cache, compiler=False).runtime
    assert runtime.version == NEW
    assert samples.imported_from(runtime.bindings) == runtime.bindings
    assert page.count("compiler") == 0


def test_the_newest_night_with_both_parts_wins(page, cache):
    publish(page, NEW)
    publish(page, OLD)
    publish(page, "3.20.0rc20300106", parts=["compiler"])
    publish(page, "3.20.0rc20300107", tag=samples.OTHER_PYTHON)
    publish(page, "3.21.0")
    page.publish("iree_turbine-3.20.0rc20300108-py3-none-any.whl")
    page.publish("iree-dist-3.20.0rc20300108-linux-x86_64.tar.xz")
    info = resolve("nightly", cache).info
    assert (info.compiler, info.runtime, info.development) == (NEW, NEW, False)
    assert [(night.date, night.version) for night in nightly.list_nights()] == [
        ("20300101", OLD),
        ("20300105", NEW),
    ]


def test_a_stable_release_never_stands_in(page, cache):
    publish(page, "3.21.0")
    with pytest.raises(PackageMissing, match="no nightly with both"):
        resolve("nightly", cache)


def test_a_missing_night_names_its_neighbours(page, cache):
    publish(page, OLD)
    publish(page, NEW)
    with pytest.raises(PackageMissing, match=f"Nearest: {OLD}, {NEW}"):
        resolve("nightly:20300103", cache)


def test_a_named_night_works_offline_and_the_newest_does_not(page, cache):
    publish(page, OLD)
    publish(page, NEW)
    first = resolve("nightly:20300101", cache)
    page.stop()
    assert resolve("nightly:20300101", cache) == first
    assert resolve(OLD, cache).runtime == first.runtime
    with pytest.raises(NoVerdict, match="cannot reach"):
        resolve("nightly", cache)


def test_server_errors_and_broken_downloads_are_retried(page, cache):
    publish(page, NEW)
    page.fail(page.PATH, Reply(503), times=2)
    page.fail("/assets/", Reply(body=b"x" * 100, cut_off=True))
    assert resolve("nightly", cache, compiler=False).info.runtime == NEW


@pytest.mark.parametrize(
    ("path", "reply", "message"),
    [
        ("/links", Reply(500), "HTTP 500"),
        ("/links", Reply(body=b"<html>Please sign in</html>"), "none of IREE's wheels"),
        ("/assets/", Reply(404), "HTTP 404"),
        ("/assets/", Reply(body=b"x" * 100, cut_off=True), "broke off"),
        ("/assets/", Reply(body=b"no zip"), "cannot get"),
    ],
)
def test_a_failure_leaves_nothing_in_the_cache(page, cache, path, reply, message):
    publish(page, NEW)
    page.fail(path, reply, times=10)
    with pytest.raises(NoVerdict, match=message) as caught:
        resolve("nightly", cache)
    assert not isinstance(caught.value, PackageMissing)
    assert not list(cache.glob("packages/*/"))


@pytest.mark.parametrize(("spec", "runtime_spec"), [("nightly", None), ("installed", "nightly")])
def test_a_bundle_gets_the_night_it_was_built_on(page, cache, tmp_path, spec, runtime_spec):
    publish(page, OLD)
    built_with = resolve(spec, cache, runtime_spec=runtime_spec, runtime=False).info
    assert built_with.runtime is None
    publish(page, NEW)
    page.requests.clear()
    toolchain = resolve_bundle_runtime(built_with, tmp_path / "elsewhere", None)
    assert (toolchain.compiler, toolchain.info.spec, toolchain.info.runtime) == (None, spec, OLD)
    assert page.count("compiler") == 0
