"""Packages here are small wheels whose compiler is a script that starts the real one, with a flag if bad."""

import hashlib
import io
import os
import shlex
import zipfile
from dataclasses import replace

import pytest

from matgate.cases.folder import SuitesFolder
from matgate.errors import UsageError
from matgate.families.table import parse_id
from matgate.gate.policy import read_policy
from matgate.triage.probes import choose_probe
from packages import samples, servers
from support.faults import BREAKS_DYNAMIC_M, INTERPRETS
from support.runs import cpu_run

CASE = "16x24x64-f32_f32-dynamic_m"


def commit_of(name):
    return hashlib.sha1(name.encode()).hexdigest()


def dev_version(name):
    return f"3.13.0.dev0+{commit_of(name)}"


def wheels(version, commit, flag):
    """By their file names. The runtime's is empty, since these tests only compile."""
    compiler = shlex.quote(str(samples.COMPILER_TOOLS / "iree-compile"))
    metadata = f"iree_base_compiler-{version}.dist-info"
    texts = {
        "iree/compiler/_mlir_libs/iree-compile": f'#!/bin/sh\nexec {compiler} "$@" {flag}\n',
        "iree/compiler/version.py": f"REVISIONS = {{'IREE': '{commit}'}}",
        f"{metadata}/METADATA": f"Metadata-Version: 2.1\nName: iree-base-compiler\nVersion: {version}\n",
        f"{metadata}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {samples.TAG}\n",
    }
    texts[f"{metadata}/RECORD"] = "".join(f"{name},,{len(text)}\n" for name, text in texts.items())
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in texts.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100755 << 16
            archive.writestr(member, text)
    return {
        samples.wheel_name("compiler", version): content.getvalue(),
        samples.wheel_name("runtime", version): b"",
    }


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """The fault comes with the commit `culprit`, and is gone in 3.15.0. 3.14.0 cannot be tested."""
    index, page, github = servers.Server(), servers.NightlyPage(), servers.GitHub()
    bad = BREAKS_DYNAMIC_M
    for version, flag in {
        "3.11.0": "",
        "3.12.0": "",
        "3.13.0": bad,
        "3.14.0": "--no-such-flag",
        "3.15.0": "",
    }.items():
        index.files |= {f"/{name}": data for name, data in wheels(version, commit_of(version), flag).items()}
    links = "".join(f'<a href="{path}">{path[1:]}</a>' for path in index.files if "compiler" in path)
    index.files["/simple/iree-base-compiler/"] = links.encode()
    for night, commit, flag in ("20300101", "night", ""), ("20300102", "next night", bad):
        for name, data in wheels(f"3.13.0rc{night}", commit_of(commit), flag).items():
            page.publish(name, data)
    for commit, flag in {
        "night": "",
        "fine": "",
        "no wheels": None,
        "culprit": bad,
        "next night": bad,
    }.items():
        archive = (
            None if flag is None else samples.zip_of(wheels(dev_version(commit), commit_of(commit), flag))
        )
        github.add_run(commit_of(commit), archive)
    folder = tmp_path_factory.mktemp("bisect")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
            patch.delenv(name)
        yield {
            "MATGATE_CACHE": str(folder / "cache"),
            "MATGATE_NIGHTLY_URL": page.url + page.PATH,
            "MATGATE_GITHUB_API": github.url,
            "MATGATE_GITHUB_TOKEN": servers.TOKEN,
            "UV_NO_CONFIG": "1",
            "UV_CACHE_DIR": str(folder / "uv"),
            "UV_DEFAULT_INDEX": f"{index.url}/simple",
            "no_proxy": "127.0.0.1",
        }
    for server in index, page, github:
        server.stop()


@pytest.fixture
def bisect(matgate, world):
    def run(good, bad, *more, **env):
        return matgate("bisect", CASE, "--compile-only", "--good", good, "--bad", bad, *more, env=world | env)

    return run


def test_the_release_then_the_night_then_the_commit(bisect):
    done = bisect("3.11.0", "3.13.0")
    assert (done.code, done.stdout.splitlines()[-1]) == (0, f"first bad: {dev_version('culprit')}"), (
        done.output
    )
    assert "the first bad release is 3.13.0" in done.stdout


def test_a_fix_is_found_and_an_untestable_package_is_not_blamed(bisect):
    done = bisect("3.15.0", "3.13.0", "--to", "release")
    assert done.stdout.splitlines()[-1] == "first fixed: 3.15.0", done.output
    assert "had to be skipped: 3.14.0" in done.stdout


def test_two_commits_are_put_in_order(bisect):
    done = bisect(f"dev:{commit_of('night')}", f"dev:{commit_of('next night')}")
    assert done.stdout.splitlines()[-1] == f"first bad: {dev_version('culprit')}", done.output


@pytest.mark.parametrize(
    ("variable", "answer"), [("MATGATE_NIGHTLY_URL", "3.13.0"), ("MATGATE_GITHUB_API", "3.13.0rc20300102")]
)
def test_a_service_out_of_reach_ends_the_search(bisect, variable, answer):
    gone = servers.Server()
    gone.stop()
    done = bisect("3.12.0", "3.13.0", **{variable: gone.url})
    assert (done.code, done.stdout.splitlines()[-1]) == (0, f"first bad: {answer}"), done.output
    assert "cannot reach" in done.stdout


@pytest.mark.parametrize(
    ("good", "bad", "code"), [("3.13.0", "3.15.0", 2), ("3.11.0", "3.12.0", 2), ("3.12.0", "3.14.0", 3)]
)
def test_both_ends_are_checked(bisect, good, bad, code):
    done = bisect(good, bad)
    assert (done.code, "first" in done.stdout) == (code, False)


def test_a_slowdown_is_looked_for_where_both_ends_are_right(cache):
    folder = SuitesFolder()
    fast, slow = cpu_run(cache), cpu_run(cache, flags=(INTERPRETS,))
    case = parse_id("64x64x64-f32_f32")
    rule = replace(read_policy(folder).slowdown, ignore=0.5, catch=1, false_block=0.05, false_pass=0.05)
    probe = choose_probe(case, fast, slow, rule, print)
    assert [probe(run)[0] for run in (fast, slow)] == ["good", "bad"]
    with pytest.raises(UsageError, match="nor is slower"):
        choose_probe(case, slow, fast, rule, print)
