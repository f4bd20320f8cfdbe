"""Narrowing two IREEs down to the release, the night and the commit at which a case changed."""

from collections.abc import Callable
from dataclasses import replace

from packaging.version import Version

from matgate.errors import InvalidFile, NoVerdict
from matgate.packages import dev_runs, github, nightly, releases
from matgate.packages.messages import PackageMissing
from matgate.packages.toolchain import Toolchain
from matgate.pipeline.compiling import CompilingRun
from matgate.records.iree import IreeInfo
from matgate.triage.probes import Probe
from matgate.versions import parse_version


class Bisection:
    """`older` and `newer` close in on the change. `newer` is always the first that is known to have it."""

    def __init__(
        self,
        good: CompilingRun,
        bad: CompilingRun,
        probe: Probe,
        resolve: Callable[[str], Toolchain],
        say: Callable[[str], None],
    ) -> None:
        self._run, self._probe, self._resolve, self._say = good, probe, resolve, say
        self.older, self.newer = good.toolchain.info, bad.toolchain.info
        self.finds_fix = _is_newer(self.older, self.newer)
        if self.finds_fix:
            self.older, self.newer = self.newer, self.older

    def narrow(self, finest: str = "commit") -> str:
        """Gives the closing line."""
        title = "first fixed" if self.finds_fix else "first bad"
        self._search(self._releases())
        if not self.newer.development and not _version(self.newer).is_prerelease:
            self._say(f"the {title} release is {self.newer.compiler}")
        reached = finest != "release" and self._search_if_reachable("nights", self._nights)
        if finest == "commit" and (reached or self.older.development or self.newer.development):
            self._search_if_reachable("commits", self._commits)
        if self.older.commit and self.newer.commit:
            changes = (
                f"https://github.com/{github.REPOSITORY}/compare/{self.older.commit}...{self.newer.commit}"
            )
            self._say(f"the changes from {self.older.compiler} to {self.newer.compiler}: {changes}")
        return f"{title}: {self.newer.compiler}"

    def _search_if_reachable(self, what: str, specs: Callable[[], list[str]]) -> bool:
        try:
            if not (found := specs()):
                self._say(f"no {what} between {self.older.compiler} and {self.newer.compiler} have packages")
            self._search(found)
        except NoVerdict as error:
            self._say(f"the {what} were not searched to the end: {error}")
            return False
        return True

    def _search(self, specs: list[str]) -> None:
        """`specs` lie between the two ends, oldest first."""
        skipped = set()
        while untried := [spec for spec in specs if spec not in skipped]:
            spec = untried[len(untried) // 2]
            verdict, reason, info = self._try(spec)
            self._say(f"{spec}: {verdict} ({reason})")
            if not info or verdict == "skipped":
                skipped.add(spec)
            elif (verdict == "good") == self.finds_fix:
                self.newer, specs = info, specs[: specs.index(spec)]
            else:
                self.older, specs = info, specs[specs.index(spec) + 1 :]
        if specs:
            self._say(f"the change may have come earlier, in what had to be skipped: {', '.join(specs)}")

    def _try(self, spec: str) -> tuple[str, str, IreeInfo | None]:
        try:
            toolchain = self._resolve(spec)
        except PackageMissing as error:
            return "skipped", str(error), None
        try:
            return *self._probe(replace(self._run, toolchain=toolchain)), toolchain.info
        except (NoVerdict, InvalidFile) as error:
            return "skipped", str(error), None

    def _between(self, versions: list[str]) -> list[str]:
        return [each for each in versions if _version(self.older) < Version(each) < _version(self.newer)]

    def _releases(self) -> list[str]:
        oldest, newest = (_version(end).base_version for end in (self.older, self.newer))
        return self._between(releases.list_releases(oldest, newest)) if oldest != newest else []

    def _nights(self) -> list[str]:
        # A build of one commit has no date, so it cannot be placed among the nights of its own version.
        unplaced = {_version(end).base_version for end in (self.older, self.newer) if end.development}
        nightly.require_reachable()
        nights = self._between([night.version for night in nightly.list_nights()])
        return [night for night in nights if Version(night).base_version not in unplaced]

    def _commits(self) -> list[str]:
        if not self.older.commit or not self.newer.commit:
            raise NoVerdict("one of the two packages does not name its commit")
        github.require_reachable()
        commits = dev_runs.list_commits(self.older.commit, self.newer.commit)
        return [f"dev:{commit}" for commit in commits if commit != self.newer.commit]


def _version(info: IreeInfo) -> Version:
    return parse_version(info.compiler)


def _is_newer(one: IreeInfo, other: IreeInfo) -> bool:
    """Versions do not order the commits that lead up to one release. GitHub does."""
    first, second = _version(one), _version(other)
    unordered = first.base_version == second.base_version and (first.is_devrelease or second.is_devrelease)
    if unordered and first.is_prerelease and second.is_prerelease and one.commit and other.commit:
        github.require_reachable()
        return not github.commits_between(one.commit, other.commit)
    return first > second
