"""Thin sessions that call the command line. `nox --list` shows them, and arguments go after `--`."""

import argparse
import hashlib
import os
import shutil
import sys
from pathlib import Path

import nox

ROOT = Path(__file__).parent
PROJECT = nox.project.load_toml(ROOT / "pyproject.toml")
CHANNELS = ("stable", "nightly", "dev")


def runner_labels() -> list[str]:
    """The shipped ones, and those of the folder that `--suites` or MATGATE_SUITES_FROM names."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--suites", default=os.environ.get("MATGATE_SUITES_FROM") or ROOT)
    named = parser.parse_known_args([word for word in sys.argv if word != "--"])[0].suites
    own = Path(os.environ.get("PWD", ""), named)  # nox has left that folder by now.
    folders = ROOT / "suites", own, own / "suites"
    return sorted({path.stem for folder in folders for path in folder.glob("runners/*.yaml")})


nox.needs_version = ">=2025.2.9"
nox.options.sessions = ["matmul(cpu,stable)"]
nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.error_on_missing_interpreters = True  # A skipped session would count as a success.

# A sourced IREE `.env` would put its build in front of the packages that were asked for.
os.environ.pop("PYTHONPATH", None)

# Sessions that only call matgate share the environment of `install`.
matgate_session = nox.session(venv_backend="none", requires=["install"])
_shared = {}


def install_project(session: nox.Session, *groups: str) -> None:
    """Without IREE, unless a group names it: matgate fetches just the parts that a command needs."""
    wanted = [each for each in PROJECT["project"]["dependencies"] if not each.startswith("iree-")]
    wanted += nox.project.dependency_groups(PROJECT, *groups) if groups else []
    if session.venv_backend == "none":
        return
    stamp = Path(session.virtualenv.location, "installed.txt")
    digest = hashlib.sha256(repr((ROOT, PROJECT, wanted)).encode()).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        stamp.unlink(missing_ok=True)
        # Every worker imports NumPy, and uv leaves its bytecode to a first use that may not write it.
        session.install(*wanted, env={"UV_COMPILE_BYTECODE": "1"})
        session.install("--no-deps", "--editable", ".")
        # As an install step, so that --no-install skips this too.
        session.run_install("python", "-c", f"open({str(stamp)!r}, 'w').write({digest!r})", log=False)


def matgate(session: nox.Session, *arguments: str) -> None:
    session.chdir(session.invoked_from)  # So that paths mean what they meant where they were typed.
    iree = {"MATGATE_IREE": os.environ.get("MATGATE_IREE") or "stable"}
    session.run(_shared["matgate"], *arguments, *session.posargs, env=iree)


@nox.session
def install(session: nox.Session) -> None:
    """Make the environment that the sessions below share."""
    install_project(session)
    found = shutil.which("matgate", path=session.bin if session.bin_paths else None)
    _shared["matgate"] = found or session.error("matgate is not installed")


@matgate_session
@nox.parametrize(
    "runner,channel",
    [
        nox.param(runner, channel, id=f"{runner},{channel}", tags=[runner, channel])
        for runner in runner_labels()
        for channel in CHANNELS
    ],
)
def matmul(session: nox.Session, runner: str, channel: str) -> None:
    """Run suites, by default smoke."""
    matgate(session, "run", "--runner", runner, "--iree", channel, "--out", f"matgate-out/{runner}-{channel}")


@matgate_session
def suites(session: nox.Session) -> None:
    """Check out a suites folder: -- GIT_URL[@REF]"""
    matgate(session, "checkout")


@matgate_session
def bench(session: nox.Session) -> None:
    """Verify and time benchmarks."""
    matgate(session, "bench")


@matgate_session
def gate(session: nox.Session) -> None:
    """Decide on a release: -- --baseline SPEC --candidate SPEC"""
    matgate(session, "gate")


@matgate_session
def report(session: nox.Session) -> None:
    """Merge results into a verdict and a page: -- RESULTS..."""
    matgate(session, "report")


@matgate_session
def plan(session: nox.Session) -> None:
    """Split suites and runners into the jobs of a workflow."""
    matgate(session, "plan")


@matgate_session
def job(session: nox.Session) -> None:
    """Do one job of that plan: -- NAME"""
    matgate(session, "job")


@nox.session(venv_backend="none")
def history(session: nox.Session) -> None:
    """Fetch or store the nightly's history in a git branch: -- pull|push DIR"""
    session.chdir(session.invoked_from)
    session.run(sys.executable, ROOT / ".github/scripts/history_branch.py", *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    """Test matgate itself."""
    install_project(session, "test")
    session.run("pytest", "--numprocesses=auto", *session.posargs, env={"PYTHONDONTWRITEBYTECODE": None})


@nox.session
def owners(session: nox.Session) -> None:
    """Run the tests that need PyTorch and JAX: of the frontends' ops, and of verdicts on their files."""
    install_project(session, "test", "owners")
    tests = "tests/mlir/owners.py", "tests/models/owners.py"
    session.run("pytest", "--numprocesses=auto", *tests, *session.posargs)


@nox.session
def files(session: nox.Session) -> None:
    """Measure how far verdicts on files can be trusted: -- TOOL, or -- --help"""
    install_project(session, "test", "owners")
    session.run("python", "-m", "files", *session.posargs, env={"PYTHONPATH": "tools"})


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, types and the layers of imports."""
    install_project(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports", "--no-cache")


@nox.session(name="lint-workflows")
def lint_workflows(session: nox.Session) -> None:
    """Check the workflows. Needs actionlint on the PATH."""
    session.install(*nox.project.dependency_groups(PROJECT, "workflows"))
    session.run("actionlint", external=True)
    session.run("zizmor", "--offline", "--strict-collection", ".github")


@nox.session
def act(session: nox.Session) -> None:
    """Execute the workflows on this machine. Needs act on the PATH."""
    install_project(session, "test")
    session.run("pytest", "-v", "tests/workflows/scenarios.py", *session.posargs)


@nox.session
def mutation(session: nox.Session) -> None:
    """Measure how many random faults the default data catches."""
    install_project(session, "test")
    environment = {"PYTHONPATH": "tools", "OPENBLAS_NUM_THREADS": "1"}
    session.run("python", "-m", "mutation", *session.posargs, env=environment)


@nox.session
def speed(session: nox.Session) -> None:
    """Measure matgate's own speed."""
    install_project(session, "test")
    session.run("python", "tools/speed.py", *session.posargs)
