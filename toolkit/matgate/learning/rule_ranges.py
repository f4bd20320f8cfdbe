"""Moving the ends of a rule's range of versions."""

from packaging.version import Version

from matgate.versions import VersionRange, parse_version


def bound(version: str) -> str:
    """A version as a range names it: 3.11, 3.7.1, or a night."""
    parsed = parse_version(version)
    return parsed.public if parsed.pre else parsed.base_version.removesuffix(".0" * (len(parsed.release) > 2))


def starts_before(versions: VersionRange, version: str) -> bool:
    limit = Version(bound(version))
    probes = [f"3.{minor}.0" for minor in range(100)] + [f"{limit.base_version}rc0"] * bool(limit.pre)
    probes += [clause.version.removesuffix(".*") for clause in versions.clauses]
    return any(Version(probe) < limit and probe in versions for probe in probes)


def starts_after(versions: VersionRange, version: str) -> bool:
    return version not in versions and version in starting_at(versions, version)


def starting_at(versions: VersionRange, version: str) -> VersionRange:
    return VersionRange.parse(", ".join([f">={bound(version)}", *_without(versions, ">")]))


def ending_before(versions: VersionRange, version: str) -> VersionRange:
    return VersionRange.parse(", ".join([*_without(versions, "<"), f"<{bound(version)}"]))


def leaving_out(versions: VersionRange, version: str) -> VersionRange:
    return VersionRange.parse(f"{versions}, !={bound(version)}")


def _without(versions: VersionRange, direction: str) -> list[str]:
    return [str(clause) for clause in versions.clauses if not clause.operator.startswith(direction)]
