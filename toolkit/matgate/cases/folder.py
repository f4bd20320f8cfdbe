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
    """Runners and config that a folder lacks are the shipped ones. Suites and expectations never are."""

    def __init__(self, root: Path = SHIPPED, source: str | None = None, commit: str | None = None) -> None:
        self.root = root
        self.source = source
        self.commit = commit
        self._runners: dict[str, Runner] = {}

    def find(self, relative: str) -> Path:
        own = self.root / relative
        return own if own.exists() or not (SHIPPED / relative).exists() else SHIPPED / relative

    @cached_property
    def suites(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted(self.root.glob("*.y*ml"))}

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
