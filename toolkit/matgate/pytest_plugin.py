"""Collects suite files as pytest tests.

pytest loads this wherever matgate is installed, so it imports nothing more until it has found a suite.
"""

import re
from pathlib import Path

import pytest

_SUITE_KEYS = {"format", "include", "cases", "benchmarks"}


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("matgate", "matgate suites, with the options of `matgate run`").addoption
    add("--matgate-runner", default="cpu", metavar="LABEL", help="The runner. Default: cpu.")
    add(
        "--matgate-iree",
        metavar="SPEC",
        help="The IREE to test. Default: MATGATE_IREE, or the installed one.",
    )
    add("--matgate-suites", metavar="DIR|GIT_URL", help="The folder of runners, shape sets and expectations.")
    add("--matgate-device", metavar="URI", help="The device.")
    add("--matgate-flag", action="append", default=[], metavar="FLAG", help="A compiler flag.")
    add("--matgate-compile-only", action="store_true", help="Run nothing. What compiles is shown as skipped.")
    add("--matgate-no-expectations", action="store_true", help="Report known failures as failures.")
    parser.addini("matgate_files", "Patterns of matgate suite files to collect.", type="args")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_case = file_path.suffix in (".mlir", ".mlirbc", ".onnx")
    if not is_case and file_path.suffix not in (".yaml", ".yml"):
        return None
    config, session = parent.config, parent.session
    listed = any(file_path.match(pattern) for pattern in config.getini("matgate_files"))
    in_named_folder = config.args_source == config.ArgsSource.ARGS and session.isinitpath(file_path.parent)
    is_named = session.isinitpath(file_path)
    if not listed and not (is_named if is_case else (is_named or in_named_folder) and _is_suite(file_path)):
        return None
    from matgate.pytest_items import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


def _is_suite(path: Path) -> bool:
    """Without parsing it, since another tool's file need not even be valid YAML."""
    try:
        text = path.read_text(errors="replace")
    except OSError:
        return False
    keys = set(re.findall(r"^(\w[\w-]*):", text, re.MULTILINE))
    has_cases = ("shapes:" in text and "types:" in text) or re.search(r"file: .*\.(mlir|onnx)", text)
    has_groups = bool(keys & {"cases", "benchmarks"} and has_cases)
    return has_groups or {"format", "include"} <= keys <= _SUITE_KEYS
