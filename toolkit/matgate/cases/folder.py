"""A suites folder: where suites, runners, shape sets and expectations are found."""

from functools import cached_property
from pathlib import Path

from matgate.cases.runner import Runner, read_runner
from matgate.cases.yaml_file import Node, read_yaml
from matgate.errors import UsageError, unknown_name

SHAPES_FILE = "config/shapes.yaml"
_PACKAGE = Path(__file__).parents[1]
# A wheel holds the folder inside the package. A checkout holds it at the top.
SHIPPED = _PACKAGE / "suites" if (_PACKAGE / "suites").is_dir() else _PACKAGE.parents[1] / "suites"


class SuitesFolder:
    """It lies over the shipped one: a file of its own takes the place of a shipped file of that name."""

    def __init__(self, root: Path = SHIPPED, source: str | None = None, commit: str | None = None) -> None:
        self.root = root
        self.source = source
        self.commit = commit
        self._runners: dict[str, Runner] = {}

    def find(self, relative: str, other_than: Path | None = None) -> Path:
        own = self.root / relative
        is_usable = own.exists() and own != other_than
        return own if is_usable or not (SHIPPED / relative).exists() else SHIPPED / relative

    @cached_property
    def suites(self) -> dict[str, Path]:
        return {path.stem: path for root in (SHIPPED, self.root) for path in sorted(root.glob("*.y*ml"))}

    def included_suite(self, name: str, by: Path) -> Path:
        """A suite that includes its own name builds on the shipped one."""
        path = self.suites.get(name, by.parent / name)
        shipped = SHIPPED / f"{name}.yaml"
        return shipped if path.resolve() == by.resolve() and shipped.exists() else path

    @cached_property
    def runner_labels(self) -> list[str]:
        return sorted({path.stem for root in (SHIPPED, self.root) for path in root.glob("runners/*.yaml")})

    def runner(self, label: str) -> Runner:
        if label not in self.runner_labels:
            raise UsageError(unknown_name("runner", label, self.runner_labels))
        if label not in self._runners:
            self._runners[label] = read_runner(self.find(f"runners/{label}.yaml"), self.find)
        return self._runners[label]

    @cached_property
    def variant_names(self) -> list[str]:
        return sorted({name for label in self.runner_labels for name in self.runner(label).variants})

    @cached_property
    def shape_sets(self) -> dict[str, Node]:
        paths = dict.fromkeys([SHIPPED / SHAPES_FILE, self.find(SHAPES_FILE)])
        files = [read_yaml(path, ["shapes"], ["shapes"])["shapes"] for path in paths]
        return {name.lower(): node for file in files for name, node in file.mapping().items()}

    def lineage(self, label: str) -> tuple[str, ...]:
        return self.runner(label).lineage if label in self.runner_labels else (label,)

    def expectations_path(self, label: str) -> Path:
        return self.root / "expectations" / f"{label}.yaml"


def open_suites(source: str | None, cache: Path | None) -> SuitesFolder:
    """`source` is a folder or a git URL. Without one, the shipped folder."""
    if source is None:
        return SuitesFolder()
    from matgate.caches.folder import cache_folder
    from matgate.packages.checkout import checkout_suites

    found = checkout_suites(source, cache_folder(cache))
    return SuitesFolder(found.folder, found.source, found.commit)
