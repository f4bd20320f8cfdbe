"""Whether a gate's two sides compile to the same code, so that it compares nothing."""

import tempfile
from functools import cache
from pathlib import Path

from matgate.bundles.sameness import code_digest
from matgate.families.case import Case
from matgate.pipeline.compiling import CompilingRun
from matgate.pipeline.runs import BundleRun, Run
from matgate.records.manifest import Bundle

_FIRST_TRIED = 4


def code_of(bundle: Bundle) -> dict[str, str]:
    """Digests, by the ids of the cases that compiled."""
    digest_of = cache(lambda module: code_digest(bundle.module_path(module).read_bytes()))
    return {entry.id: digest_of(entry.module) for entry in bundle.manifest.entries if entry.module}


def have_same_code(baseline: Run, candidate: Run, cases: list[Case]) -> bool:
    if baseline.toolchain.info.compiler_name != candidate.toolchain.info.compiler_name:
        return False
    if isinstance(baseline, BundleRun) and isinstance(candidate, BundleRun):
        return code_of(baseline.bundle) == code_of(candidate.bundle)
    assert isinstance(baseline, CompilingRun) and isinstance(candidate, CompilingRun)
    if baseline.settings.flags == candidate.settings.flags:
        return True
    # Most flags show in the first few. It is past the cache, where functions have had other company.
    waves = filter(None, [cases[:_FIRST_TRIED], cases[_FIRST_TRIED:]])
    return all(_fresh_code(baseline, wave) == _fresh_code(candidate, wave) for wave in waves)


def _fresh_code(run: CompilingRun, cases: list[Case]) -> dict[str, str]:
    builder = run.with_settings(fresh=True, compile_only=True).builder
    with tempfile.TemporaryDirectory(prefix="matgate-") as folder:
        return code_of(
            builder.build(cases, Path(folder), likely_to_fail=run.expectations.may_fail_to_compile)
        )
