"""From cases to a bundle."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from matgate.bundles.batching import compile_batch, make_batches
from matgate.bundles.cache import CompileCache
from matgate.bundles.compiler import Compilation, compile_units
from matgate.bundles.recipe import CompileUnit, Recipe, canary_recipe
from matgate.cases.flags import digest_named_files, flag_name
from matgate.cases.runner import Runner
from matgate.cases.selection import select_all
from matgate.errors import UsageError
from matgate.families.case import Case
from matgate.families.files import FileCase
from matgate.files import discard, require_free, write, write_json
from matgate.host import features_needed_by, masked_features, target_features
from matgate.packages.toolchain import Compiler
from matgate.processes import Children
from matgate.records.iree import IreeInfo
from matgate.records.manifest import (
    MANIFEST_FILE,
    MODULES_FOLDER,
    BuiltCase,
    Bundle,
    Manifest,
    data_path,
    digest,
    digest_constants,
    module_path,
)
from matgate.records.selection import Selection
from matgate.settings import SILENT, Progress, Settings

_FUNCTIONS_IN_ONE_LIMIT = 24  # A batch gets the time limit once more for each so many.


@dataclass(frozen=True)
class Builder:
    """Compiles one runner's cases with one compiler."""

    runner: Runner
    compiler: Compiler
    iree: IreeInfo
    settings: Settings

    def recipe(self, case: Case) -> Recipe:
        if isinstance(case, FileCase):
            from matgate.bundles.file_recipe import FileRecipe  # Most builds can do without NumPy.

            return FileRecipe(case, self.runner, self.compiler, self.settings)
        return Recipe(case, self.runner, self.compiler.version, self.settings.flags)

    def build(
        self,
        cases: list[Case],
        folder: Path,
        *,
        selection: Selection | None = None,
        progress: Progress = SILENT,
        likely_to_fail: Callable[[Case], bool] = lambda case: False,
        carried: dict[str, bytes] | None = None,
    ) -> Bundle:
        """Functions that are `likely_to_fail` are compiled alone, which spares their batches."""
        require_free(folder / MANIFEST_FILE)
        parts = [part.manifest for part in self.build_in_parts(cases, folder, progress, likely_to_fail)]
        entries = {entry.id: entry for part in parts for entry in part.entries}
        manifest = structs.replace(
            parts[0],
            selection=selection or select_all(cases),
            named_files=files_named_by(cases),
            carried=carried or {},
            needs={name: features for part in parts for name, features in part.needs.items()},
            entries=[entries[case.id] for case in cases],
        )
        # Until this moment an earlier bundle in the folder is whole, and from it on the new one is.
        write_json(folder / MANIFEST_FILE, manifest)
        wanted_files = {module_path(folder, name) for name in manifest.needs}
        for entry in manifest.entries:
            wanted_files |= {
                data_path(folder / MODULES_FOLDER, name) for name in (entry.file.data if entry.file else ())
            }
        for path in set(folder.glob(f"{MODULES_FOLDER}/*")) - wanted_files:
            discard(path)
        return Bundle(folder.absolute(), manifest)

    def build_in_parts(
        self, cases: list[Case], folder: Path, progress: Progress, likely_to_fail: Callable[[Case], bool]
    ) -> Generator[Bundle, None, None]:
        """Each has the cases that have just become ready, and no manifest file. Compiling goes on."""
        canary = canary_recipe(self.runner, self.compiler.version, self.settings.flags)
        [[(_, compilation)]] = self.compile([canary.unit], {canary.unit}, SILENT)
        modules = _Modules(folder)
        empty = Manifest(
            runner=self.runner.label,
            driver=self.runner.driver,
            hardware=self.runner.hardware,
            launcher=self.runner.launcher,
            iree=self.iree,
            fingerprint=self.fingerprint,
            flags=self.settings.flags,
            selection=select_all([]),
            canary=_built_case(canary, compilation, modules),
            cpu_features=target_features(compilation.module or b""),
            named_files=[],
            carried={},
            needs=modules.needs,
            entries=[],
        )
        recipes = [self.recipe(case) for case in cases]
        self._for_each_file(recipes, lambda recipe: recipe.without_compiling)
        entries = [
            BuiltCase(id=recipe.case.id, axes=recipe.case.stored, compiling=outcome)
            for recipe in recipes
            if (outcome := recipe.without_compiling)
        ]
        yield Bundle(folder.absolute(), structs.replace(empty, entries=entries))

        # Functions of the same types share dispatches and microkernels, and tend to fail together.
        wanted = sorted(
            (each for each in recipes if not each.without_compiling), key=lambda each: each.case.types
        )
        sharing: dict[CompileUnit, list[Recipe]] = defaultdict(list)
        for recipe in wanted:
            sharing[recipe.unit].append(recipe)
        alone = {recipe.unit for recipe in wanted if self.settings.alone or likely_to_fail(recipe.case)}
        for compilations in self.compile(list(sharing), alone, progress):
            ready = [(recipe, compilation) for unit, compilation in compilations for recipe in sharing[unit]]
            if not self.settings.compile_only:
                runnable = [recipe for recipe, compilation in ready if compilation.module]
                self._for_each_file(runnable, lambda recipe: recipe.can_be_run)
            entries = [_built_case(recipe, compilation, modules) for recipe, compilation in ready]
            yield Bundle(folder.absolute(), structs.replace(empty, entries=entries))

    def _for_each_file(self, recipes: list[Recipe], work: Callable[[Recipe], object]) -> None:
        """Each takes a few calls of the compiler. The variants of one file share them."""
        files = {recipe.case["digest"]: recipe for recipe in recipes if isinstance(recipe.case, FileCase)}
        with ThreadPoolExecutor(self.settings.cores) as pool:
            list(pool.map(work, files.values()))

    @property
    def fingerprint(self) -> str:
        """Changes with the runner's file, and with the files that its flags or the user's name."""
        runner = replace(self.runner, cpu_stand_in=())
        layers = [runner.flags, *(variant.flags for variant in runner.variants.values())]
        own = [flag for layer in layers for flag in layer.at(self.compiler.version)]
        named_files = digest_named_files(dict.fromkeys([*own, *self.settings.flags]))
        return digest(f"{runner!r} {named_files}".encode())

    def fitted_to_cpu(self) -> "Builder":
        """IREE plans for features that a virtual machine masks, and then fails on the plainest matmuls.

        There, the CPU is named by the features that it really has.
        """
        if self.runner.hardware != "cpu":
            return self
        canary = canary_recipe(self.runner, self.compiler.version, ()).unit
        [[(_, compilation)]] = self.compile([canary], {canary}, SILENT)
        module = compilation.module or b""
        if not masked_features(module):
            return self
        _, *features = target_features(module)
        listed = ",".join(f"+{name}" for name in features)
        stand_in = "--iree-llvmcpu-target-cpu=generic", f"--iree-llvmcpu-target-cpu-features={listed}"
        return replace(self, runner=replace(self.runner, cpu_stand_in=stand_in))

    def compile(
        self, units: list[CompileUnit], alone: set[CompileUnit], progress: Progress
    ) -> Iterator[list[tuple[CompileUnit, Compilation]]]:
        """In batches and on all cores. It gives what is cached first, and then whatever has finished."""
        settings = self.settings
        cache = CompileCache(settings.cache, self.compiler.fingerprint, settings.alone)
        found = {unit: None if settings.fresh else cache.get(unit) for unit in units}
        missing = [unit for unit in units if not found[unit]]
        batches = make_batches(missing, settings.cores, alone)
        if missing:
            progress.begin("compiling", len(missing))
        # The children go first on leaving, which ends the threads that wait for them.
        with ThreadPoolExecutor(settings.cores) as pool, Children() as children:
            compile_together = partial(self._compile_together, children, len(batches) < settings.cores)

            def compile_and_keep(batch: list[CompileUnit]) -> dict[CompileUnit, Compilation]:
                compilations = compile_batch(batch, compile_together)
                cache.put(compilations)
                progress.advance(len(compilations))
                return compilations

            waiting = {pool.submit(compile_and_keep, batch) for batch in batches}
            if cached := [(unit, compilation) for unit, compilation in found.items() if compilation]:
                yield cached
            while waiting:
                finished, waiting = wait(waiting, return_when=FIRST_COMPLETED)
                yield [pair for future in finished for pair in future.result().items()]

    @property
    def time_limit(self) -> float:
        """Seconds for compiling one function."""
        return self.settings.compile_timeout or self.runner.compile_timeout

    def _compile_together(self, children: Children, threads: bool, batch: list[CompileUnit]) -> Compilation:
        timeout = self.time_limit * (1 + (len(batch) - 1) / _FUNCTIONS_IN_ONE_LIMIT)
        compilation = compile_units(children, self.compiler, batch, timeout, threads)
        message = compilation.observation.message
        if compilation.flag_rejected and any(flag_name(flag) in message for flag in self.settings.flags):
            raise UsageError(message)
        return compilation


class _Modules:
    """Writes each into a bundle's folder, once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.needs: dict[str, list[str]] = {}
        self._names: dict[bytes, str] = {}

    def name_of(self, module: bytes) -> str:
        if module not in self._names:
            self._names[module] = name = digest(module)
            self.needs[name] = features_needed_by(module)
            write(module_path(self.folder, name), module)
        return self._names[module]


def _built_case(recipe: Recipe, compilation: Compilation, modules: _Modules) -> BuiltCase:
    return BuiltCase(
        id=recipe.case.id,
        axes=recipe.case.stored,
        compiling=compilation.observation,
        compile_seconds=round(compilation.seconds, 4),
        function=recipe.unit.function.name,
        module=modules.name_of(compilation.module) if compilation.module else "",
        constants=digest_constants(recipe.constants),
        allowance=recipe.allowance,
        cpu_features=recipe.variant.cpu_features,
        file=recipe.carry(modules.folder / MODULES_FOLDER) if compilation.module else None,
    )


def files_named_by(cases: list[Case]) -> list[str]:
    return digest_named_files(dict.fromkeys(flag for case in cases for flag in case.flags))
