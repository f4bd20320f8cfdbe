"""Which IREE was tested, as bundles and results record it."""

from msgspec import Struct

UNKNOWN = "unknown"  # The version of a source build that carries none.


class IreeInfo(Struct, frozen=True, kw_only=True):
    spec: str
    compiler: str
    runtime: str | None = None
    commit: str | None = None
    runtime_spec: str | None = None  # Only where the user chose the runtime separately.
    runtime_commit: str | None = None
    development: bool = False  # A dev build or a build folder: an unexpected pass is good news.
    runtime_pin: str | None = None  # The spec that gives this very runtime again, on any later day.
    # Digests of the code of what is not published, since two such builds can have one version and commit.
    compiler_build: str | None = None
    runtime_build: str | None = None

    @property
    def compiler_name(self) -> str:
        """Differs wherever two compilers are known to."""
        return _name(self.compiler, self.commit, self.compiler_build)

    @property
    def runtime_name(self) -> str:
        return _name(self.runtime or UNKNOWN, self.runtime_commit, self.runtime_build)


def _name(version: str, commit: str | None, build: str | None) -> str:
    details = [commit[:10]] if commit else []
    if build:
        details.append(f"build {build[:8]}")
    return f"{version} ({', '.join(details)})" if details else version
