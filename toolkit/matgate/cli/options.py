"""Options that several commands share. Each group reaches a command as one record."""

import dataclasses
import functools
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from matgate.cases.flags import parse_flag
from matgate.families.files import LISTS
from matgate.families.table import AXIS_NAMES, GENERATED
from matgate.requests import IreeRequest, SelectionRequest, Stated
from matgate.settings import Settings

Callback = Callable[..., None]
Decorator = Callable[[Callback], Callback]
FOLDER = click.Path(file_okay=False, path_type=Path)


def _grouped(name: str, record: type, make: Callable[..., object], *options: Decorator) -> Decorator:
    """Adds the options, and passes those that are fields of `record` to the command as `name`."""
    fields = [field.name for field in dataclasses.fields(record)]

    def decorate(command: Callback) -> Callback:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            values = {field: arguments.pop(field) for field in fields if field in arguments}
            command(**arguments, **{name: make(**values)})

        decorated: Callback = wrapper
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def _shard(text: str | tuple[int, int]) -> tuple[int, int]:
    if isinstance(text, tuple):
        return text
    index, _, count = (part.strip() for part in text.partition("/"))
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise ValueError(f"{text!r} must be I/N, with I from 1 to N")
    return int(index), int(count)


def _words(text: str | tuple[str, ...]) -> tuple[str, ...]:
    return text if isinstance(text, tuple) else tuple(shlex.split(text))


def _remember_axis(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> None:
    axes = context.params.setdefault("axes", {})
    if values:
        # An equation has a comma of its own.
        pieces = (re.findall(r"[^,]*,[^,]*->[^,]*", listed) or listed.split(",") for listed in values)
        axes[option.name] = [value for listed in pieces for value in listed]


def _axis_option(name: str) -> Decorator:
    """Cases need no suite file: each axis of each family is an option too."""
    helps = [family.axes[name].help for family in GENERATED if name in family.axes]
    return click.option(
        f"--{name}",
        multiple=True,
        metavar="A,B",
        expose_value=False,
        callback=_remember_axis,
        help=f"{'; '.join(dict.fromkeys(helps)) or 'Variants of the runner'}.",
    )


def _remember_file_option(
    context: click.Context, option: click.Parameter, given: str | tuple[str, ...] | None
) -> None:
    options = context.params.setdefault("file_options", {})
    if given:
        options[option.name] = given if isinstance(given, str) else shlex.join(given)


def _file_option(flag: str, key: str, metavar: str, purpose: str) -> Decorator:
    return click.option(
        flag,
        key,
        metavar=metavar,
        multiple=key in LISTS,
        expose_value=False,
        callback=_remember_file_option,
        help=purpose,
    )


def _settings(cache: Path | None, **values: Any) -> Settings:
    from matgate.caches.folder import cache_folder, enforce_limit

    folder = cache_folder(cache)
    click.get_current_context().call_on_close(lambda: enforce_limit(folder))
    return Settings(cache=folder, **values)


def stated() -> Stated:
    context = click.get_current_context()
    sources = {
        option.name: context.get_parameter_source(option.name or "") for option in context.command.params
    }

    def names_from(source: ParameterSource) -> frozenset[str]:
        return frozenset(name for name in sources if name and sources[name] is source)

    return Stated(names_from(ParameterSource.COMMANDLINE), names_from(ParameterSource.ENVIRONMENT))


def out_option(
    default: str | None = "matgate-out", purpose: str = "Where to write the reports."
) -> Decorator:
    if default is None:
        return click.option("--out", type=FOLDER, required=True, help=purpose)
    return click.option("--out", type=FOLDER, default=default, show_default=True, help=purpose)


no_expectations_option = click.option(
    "--no-expectations", is_flag=True, help="Report known failures as failures."
)
runner_option = click.option("--runner", default="cpu", show_default=True, help="The runner's label.")
suites_option = click.option(
    "--suites",
    "source",
    envvar="MATGATE_SUITES_FROM",
    metavar="DIR|GIT_URL[@REF]",
    help="A suites folder of your own, laid over the shipped one. Also MATGATE_SUITES_FROM.",
)
results_option = click.option(
    "--results",
    type=click.Path(path_type=Path),
    default="matgate-out",
    show_default=True,
    help="Where to look up an id that has a digest of flags.",
)
cache_option = click.option("--cache", type=FOLDER, help="The cache folder. Also MATGATE_CACHE.")

function_option = _file_option("--function", "function", "NAME", "Of a file that has several.")
input_option = _file_option(
    "--input", "inputs", "SPEC", "For each argument of a file: a shape, a .npy file, or as in 2x16xf32=1."
)

selection_options = _grouped(
    "selection",
    SelectionRequest,
    SelectionRequest,
    click.argument("targets", nargs=-1, metavar="[SUITE|CASE_ID|FILE]..."),
    runner_option,
    suites_option,
    click.option("-k", "keywords", metavar="EXPR", help="Parts of ids, with and, or, not."),
    click.option("--id", "ids", multiple=True, help="Only the case with this very id. Repeatable."),
    click.option("--shard", type=_shard, default="1/1", metavar="I/N", help="Only shard I of N."),
    function_option,
    input_option,
    _file_option("--expected", "expected", "FILE", "For each result of a file: a .npy file with its values."),
    _file_option(
        "--reference", "reference", "SPEC", "Another IREE, whose frontend is trusted to lower a file."
    ),
    _file_option("--atol", "atol", "X", "With --expected, the absolute tolerance if none can be measured."),
    _file_option("--rtol", "rtol", "X", "With --expected, the relative tolerance if none can be measured."),
    *map(_axis_option, AXIS_NAMES),
    _axis_option("variants"),
)

iree_options = _grouped(
    "iree",
    IreeRequest,
    IreeRequest,
    click.option(
        "--iree",
        "spec",
        envvar="MATGATE_IREE",
        default="installed",
        show_default=True,
        help="installed, stable, X.Y.Z, nightly[:YYYYMMDD], dev[:COMMIT], or a folder. Also MATGATE_IREE.",
    ),
    click.option("--runtime", "runtime_spec", metavar="SPEC", help="Pair the compiler with another runtime."),
)


def _seconds(name: str, default: float | None, purpose: str) -> Decorator:
    limits = click.FloatRange(0, 1e6, min_open=True)
    return click.option(
        name, type=limits, default=default, show_default=True, metavar="SECONDS", help=purpose
    )


flag_option = click.option(
    "--flag", "flags", type=parse_flag, metavar="FLAG", multiple=True, help="A compiler flag."
)
_BUILDING = (
    flag_option,
    click.option(
        "-j", "--jobs", type=click.IntRange(0), default=0, help="Processes at once. Default: the cores."
    ),
    _seconds("--compile-timeout", None, "The time limit for compiling one function. Default: the runner's."),
    cache_option,
)
_RUNNING = (
    click.option("--device", metavar="URI", help="The device. Default: all of the runner's driver."),
    click.option(
        "--run-flag", "run_flags", type=parse_flag, metavar="FLAG", multiple=True, help="A runtime flag."
    ),
    click.option(
        "--launcher",
        type=_words,
        default="",
        metavar="COMMAND",
        help="An emulator, such as qemu-aarch64, for code that is for another architecture.",
    ),
    _seconds("--timeout", Settings.timeout, "The time limit for one call."),
    click.option("--repeat", type=click.IntRange(1), default=1, help="Checks of each case, to expose races."),
    click.option(
        "--window",
        type=click.IntRange(1),
        default=Settings.window,
        help="Rows and columns shown of a mismatch.",
    ),
    click.option("--compile-only", is_flag=True, help="Run nothing. No device is needed."),
)
_repeat_in_bundle = click.option(
    "--repeat", type=click.IntRange(1), default=1, help="Sets of calls to draw for each file."
)
build_settings = _grouped("settings", Settings, _settings, *_BUILDING)
bundle_settings = _grouped("settings", Settings, _settings, *_BUILDING, _repeat_in_bundle)
run_settings = _grouped("settings", Settings, _settings, *_BUILDING, *_RUNNING)
