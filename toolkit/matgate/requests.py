"""What the user asked for. It is light to import, for the sake of `--help`."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class IreeRequest:
    spec: str = "installed"
    runtime_spec: str | None = None


@dataclass(frozen=True)
class SelectionRequest:
    targets: tuple[str, ...] = ()
    runner: str = "cpu"
    source: str | None = None
    keywords: str | None = None
    ids: tuple[str, ...] = ()
    shard: tuple[int, int] = (1, 1)
    axes: dict[str, list[str]] = field(default_factory=dict)
    # For the files among `targets`, by a suite's keys. A list is joined as a shell would.
    file_options: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Stated:
    """The names of the fields, here and in `Settings`, that the user did not leave at their defaults."""

    on_command_line: frozenset[str] = frozenset()
    in_environment: frozenset[str] = frozenset()
