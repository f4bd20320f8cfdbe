import shutil
import subprocess
import time
import traceback

import pytest

from matgate.errors import MatgateError, NoVerdict
from matgate.packages import dev_runs
from matgate.packages import github as github_api
from matgate.packages.messages import PackageMissing
from matgate.packages.resolve import resolve, resolve_bundle_runtime
from packages import samples
from packages.servers import Reply

A, B, C, D, E, F = (letter * 40 for letter in "abcdef")
MATMUL = """
func.func @f(%a: tensor<2x2xf32>, %c: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %r = linalg.matmul ins(%a, %a : tensor<2x2xf32>, tensor<2x2xf32>)
                     outs(%c : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %r : tensor<2x2xf32>
}
"""


def archive(commit, *, tag=samples.TAG, real=False, extra=None):
    version = f"3.20.0.dev0+{commit}"
    parts = ("compiler", "runtime")
    wheels = {
        samples.wheel_name(part, version, tag): samples.wheel(part, version, real=real) for part in parts
    }
    return samples.zip_of(wheels | (extra or {}))


@pytest.fixture
def failure(cache, capfd):
    """Resolves a spec that must fail, and checks that no secret and no package is left behind."""

    def fail(spec, message):
        with pytest.raises(MatgateError, match=message) as caught:
            resolve(spec, cache)
        assert "s3cret" not in "".join([*traceback.format_exception(caught.value), *capfd.readouterr()])
        assert not list(cache.glob("packages/*/"))
        return caught.value

    return fail


@pytest.fixture
def waits(monkeypatch):
    """Only the rate limit's waits: other sleepers in the process keep the real clock."""
    seconds = []

    class Clock:
        time = time.time
        sleep = seconds.append

    monkeypatch.setattr(github_api, "time", Clock)
    return seconds


def test_real_wheels_compile_and_run_a_matmul(github, cache, tmp_path):
    github.add_run(A, archive(A, real=True))
    toolchain = resolve("dev", cache)
    assert (toolchain.info.compiler, toolchain.info.commit) == (f"3.20.0.dev0+{A}", A)
    assert toolchain.info.development
    assert github.storage.count("/blob") == 1
    assert samples.imported_from(toolchain.runtime.bindings) == toolchain.runtime.bindings

    module = tmp_path / "f.vmfb"
    compile_command = [
        toolchain.compiler.executable,
        "-",
        "--iree-hal-target-backends=llvm-cpu",
        "-o",
        module,
    ]
    subprocess.run(compile_command, input=MATMUL, text=True, check=True)
    run_command = [
        toolchain.runtime.run_module,
        f"--module={module}",
        "--function=f",
        "--input=2x2xf32=1 2 3 4",
    ]
    assert "[7 10][15 22]" in subprocess.check_output([*run_command, "--input=2x2xf32=0"], text=True)
    shutil.rmtree(cache)  # 400 MB, and pytest keeps its folders.


def test_the_newest_run_with_wheels_wins_on_any_page(github, cache):
    github.add_run(A, archive(A))
    github.add_run(B, archive(B))
    github.add_run(C, archive(C), conclusion="failure")
    github.add_run(D, archive(D), {"expired": True})
    github.add_run(E)
    github.add_run(F, archive(F), event="pull_request", head_branch="topic")
    assert resolve("dev", cache).info.commit == C
    assert dev_runs.list_commits(A, F) == [B, C]


def test_the_token_goes_to_the_api_and_not_to_storage(github, cache, capfd):
    github.add_run(A, archive(A))
    toolchain = resolve(f"dev:{A}", cache)
    assert all("Authorization" in request.headers for request in github.requests)
    assert ["Authorization" in request.headers for request in github.storage.requests] == [False]
    assert "s3cret" not in repr(toolchain) + "".join(capfd.readouterr())


def test_the_token_does_not_follow_a_link_to_another_server(github, failure):
    github.fail(
        "/runs",
        Reply(body=b'{"workflow_runs": []}', headers={"Link": f'<{github.storage.url}/2>; rel="next"'}),
    )
    failure("dev", "HTTP 404")
    assert "Authorization" not in github.storage.requests[0].headers


def test_a_commit_may_be_abbreviated_and_then_works_offline(github, cache):
    github.add_run(A, archive(A))
    github.add_run(A)  # A later attempt that built nothing.
    github.add_run(B, archive(B))
    first = resolve("dev:AAAAAAA", cache)
    assert first.info.commit == A
    github.stop()
    assert resolve("dev:AAAAAAA", cache) == first
    assert resolve(f"dev:{A}", cache).compiler == first.compiler


def test_a_pull_request_records_the_merge_and_pins_its_head(github, cache, tmp_path):
    github.add_run(A, archive(B), event="pull_request")
    info = resolve(f"dev:{A}", cache, runtime=False).info
    assert info.commit == B
    assert resolve_bundle_runtime(info, tmp_path / "elsewhere", None).info.runtime_commit == B


def test_a_bundle_gets_the_commit_it_was_built_at(github, cache, tmp_path):
    github.add_run(A, archive(A))
    info = resolve("dev", cache, runtime=False).info
    github.add_run(B, archive(B))
    assert resolve_bundle_runtime(info, tmp_path / "elsewhere", None).runtime.commit == A
    assert not list(tmp_path.glob("elsewhere/packages/*compiler*"))


@pytest.mark.parametrize(
    ("commit", "message"),
    [
        (A, "built no wheels"),
        (B, "expired"),
        (C, "not built them yet"),
        (D, "no iree-base-compiler wheel"),
        (E, "has not run"),
        ("1234567", "no commit"),
    ],
)
def test_a_package_that_does_not_exist(github, failure, commit, message):
    github.add_run(A)
    github.add_run(A, archive(F), event="pull_request")
    github.add_run(B, archive(B), {"expired": True})
    github.add_run(C, status="in_progress")
    github.add_run(D, samples.zip_of({"notes.txt": b""}))
    assert isinstance(failure(f"dev:{commit}", message), PackageMissing)


def test_an_artifact_that_expires_after_it_was_listed(github, failure):
    github.add_run(A, archive(A))
    github.fail("/zip", Reply(410))
    assert isinstance(failure("dev", "expired"), PackageMissing)


@pytest.mark.parametrize(
    ("content", "listed", "message"),
    [
        (lambda: archive(A), {"digest": "sha256:" + "0" * 64}, "digest"),
        (lambda: archive(A, tag=samples.OTHER_PYTHON), {}, "for Python 3.*only.*cp39"),
        (lambda: archive(A, extra={"../evil": b""}), {}, "outside its folder"),
        (lambda: archive(A, extra={"/evil": b""}), {}, "outside its folder"),
        (lambda: b"no zip", {"digest": None}, "damaged"),
    ],
)
def test_a_bad_artifact_is_not_installed(github, failure, content, listed, message):
    github.add_run(A, content(), listed)
    assert type(failure("dev", message)) is not PackageMissing


@pytest.mark.parametrize(
    ("token", "message"), [("", "only with a token"), ("s3cretWrong", "HTTP 401"), ("s3cret\nx", "character")]
)
def test_a_bad_token(github, failure, monkeypatch, token, message):
    github.add_run(A, archive(A))
    monkeypatch.setenv("GH_TOKEN", token)
    failure("dev", message)


def test_a_signed_address_is_not_shown(github, failure):
    github.add_run(A, archive(A))
    github.storage.fail("/blob", Reply(403))
    failure("dev", "HTTP 403")
    github.storage.stop()
    failure("dev", "cannot reach")


def test_server_errors_and_broken_downloads_are_retried(github, cache):
    github.add_run(A, archive(A))
    github.fail("/runs", Reply(502), times=2)
    github.storage.fail("/blob", Reply(body=archive(A), cut_off=True))
    assert resolve("dev", cache, compiler=False).info.runtime_commit == A
    assert github.count("/zip") == 2  # The first signed address may have run out.


def test_short_rate_limits_are_waited_out(github, cache, waits):
    github.add_run(A, archive(A))
    reset = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 100)}
    github.fail("/runs", Reply(403, b"You have exceeded a secondary rate limit"))
    github.fail("/runs", Reply(429, headers={"retry-after": "7"}))
    github.fail("/zip", Reply(403, headers=reset))
    assert resolve("dev", cache, compiler=False).info.runtime_commit == A
    assert waits == [60, 7, pytest.approx(96, abs=5)]


@pytest.mark.parametrize(("wait", "expected"), [("3000", []), ("1", [1, 1, 1])])
def test_a_long_or_endless_rate_limit_is_an_error(github, failure, waits, wait, expected):
    github.fail("/runs", Reply(429, headers={"retry-after": wait}), times=10)
    assert type(failure("dev", "rate limit")) is NoVerdict
    assert waits == expected


def test_an_answer_that_is_not_githubs(github, failure):
    github.fail("/runs", Reply(body=b"<html>"))
    failure("dev", "did not answer as GitHub does")
