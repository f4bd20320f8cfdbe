"""Cases as pytest's items. The first that runs checks all that are selected, so compiling is batched."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import pytest
from filelock import FileLock

from matgate.caches.folder import cache_folder, enforce_limit
from matgate.cases.folder import open_suites
from matgate.cases.selection import load_cases, select_all
from matgate.errors import ExitCode, MatgateError
from matgate.families.case import Case
from matgate.records.rerun import rerun_command
from matgate.records.results import CaseResult, Results
from matgate.requests import IreeRequest, SelectionRequest
from matgate.settings import Settings
from matgate.workloads.sources import Order, compiling_run


class _Checker:
    """One for the whole session."""

    def __init__(self, session: pytest.Session) -> None:
        self._session = session
        self._options = session.config.option
        self.folder = open_suites(
            self._options.matgate_suites or os.environ.get("MATGATE_SUITES_FROM") or None, None
        )
        self.runner = self.folder.runner(self._options.matgate_runner)

    @cached_property
    def outcome(self) -> Results | str:
        """The results, or why there are none."""
        if not hasattr(self._session.config, "workerinput"):
            return self._check()
        # Each of pytest-xdist's processes sees all items. One checks them, on all cores, for the others too.
        shared = Path(self._options.basetemp).parent / "matgate-results.json"
        with FileLock(shared.with_suffix(".lock")):
            if not shared.exists():
                shared.write_bytes(msgspec.json.encode(self._check()))
            found: Results | str = msgspec.json.decode(shared.read_bytes(), type=Results | str)
        return found

    @cached_property
    def by_id(self) -> dict[str, CaseResult]:
        return {case.id: case for case in self.outcome.cases} if isinstance(self.outcome, Results) else {}

    def _check(self) -> Results | str:
        options = self._options
        cases = list(dict.fromkeys(item.case for item in self._session.items if isinstance(item, CaseItem)))
        judging = not options.matgate_no_expectations
        try:
            settings = Settings(
                cache=cache_folder(None),
                flags=tuple(options.matgate_flag),
                device=options.matgate_device,
                compile_only=options.matgate_compile_only,
            )
            spec = options.matgate_iree or os.environ.get("MATGATE_IREE") or "installed"
            order = Order(SelectionRequest(runner=self.runner.label), IreeRequest(spec), settings, judging)
            run = compiling_run(order, self.folder)
            files = {str(item.path): None for item in self._session.items if isinstance(item, CaseItem)}
            selection = msgspec.structs.replace(
                select_all(cases), suites=list(files), source=self.folder.source
            )
            results = msgspec.structs.replace(
                run.opening(cases, selection, expectations=judging), complete=True, cases=run.check(cases)
            )
            enforce_limit(settings.cache)
        except MatgateError as error:
            return str(error)
        # Skips alone would leave pytest green. Errors and failures are shown case by case.
        if results.exit_code == ExitCode.NO_VERDICT and not results.counts["error"]:
            return f"no verdict: {results.why_no_verdict}"
        return results


_CHECKER = pytest.StashKey[_Checker]()


class SuiteFile(pytest.File):
    def collect(self) -> Iterator["CaseItem"]:
        try:
            if _CHECKER not in self.session.stash:
                self.session.stash[_CHECKER] = _Checker(self.session)
            checker = self.session.stash[_CHECKER]
            cases = load_cases([str(self.path)], checker.folder, checker.runner, "cases")
        except MatgateError as error:
            raise self.CollectError(str(error)) from None
        for case in cases:
            yield CaseItem.from_parent(self, name=case.id, case=case)


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, **options: Any) -> None:
        super().__init__(**options)
        self.case = case

    def setup(self) -> None:
        """What fails here is an error to pytest, as it is to matgate: it says nothing about IREE."""
        checker = self.session.stash[_CHECKER]
        if isinstance(checker.outcome, str):
            pytest.fail(checker.outcome, pytrace=False)
        self._results, self._result = checker.outcome, checker.by_id[self.case.id]
        if self._result.outcome == "error":
            pytest.fail(self._result.message, pytrace=False)

    def runtest(self) -> None:
        result = self._result
        if result.outcome in ("xfail", "xpass"):
            strict = self._results.is_unexpected(result)
            self.add_marker(pytest.mark.xfail(reason=result.expectation, strict=strict))
        elif result.outcome in ("skip", "compiled"):
            pytest.skip(result.message or "compiled, and not run")
        if result.observed == "fail":
            rerun = rerun_command(self._results, result)
            pytest.fail(f"at {result.stage}: {result.message}\nRerun: {rerun}", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
