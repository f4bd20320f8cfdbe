"""From cases to a bundle."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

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
        canary = canary_recipe(self.runner, self.compiler.version, self.settings.flags)
        recipes = [self.recipe(case) for case in cases]
        self._for_each_file(recipes, lambda recipe: recipe.without_compiling)
        wanted = [recipe for recipe in (canary, *recipes) if not recipe.without_compiling]
        # Functions of the same types share dispatches and microkernels, and tend to fail together.
        wanted.sort(key=lambda recipe: recipe.case.types)
        units = list(dict.fromkeys(recipe.unit for recipe in wanted))
        alone = {recipe.unit for recipe in wanted if self.settings.alone or likely_to_fail(recipe.case)}

        names: dict[bytes, str] = {}
        compiled = {}
        for unit, compilation in self.compile(units, alone | {canary.unit}, progress):
            compiled[unit] = compilation
            if compilation.module and compilation.module not in names:
                names[compilation.module] = digest(compilation.module)
                write(module_path(folder, names[compilation.module]), compilation.module)

        runnable = [
            recipe for recipe in wanted if compiled[recipe.unit].module and not self.settings.compile_only
        ]
        self._for_each_file(runnable, lambda recipe: recipe.can_be_run)
        manifest = Manifest(
            runner=self.runner.label,
            driver=self.runner.driver,
            hardware=self.runner.hardware,
            iree=self.iree,
            fingerprint=self.fingerprint,
            flags=self.settings.flags,
            selection=selection or select_all(cases),
            canary=_built_case(canary, compiled, names, folder),
            cpu_features=target_features(compiled[canary.unit].module or b""),
            named_files=files_named_by(cases),
            carried=carried or {},
            needs={name: features_needed_by(module) for module, name in names.items()},
            entries=[_built_case(recipe, compiled, names, folder) for recipe in recipes],
        )
        # Until this moment an earlier bundle in the folder is whole, and from it on the new one is.
        write_json(folder / MANIFEST_FILE, manifest)
        wanted_files = {module_path(folder, name) for name in names.values()}
        for entry in manifest.entries:
            wanted_files |= {
                data_path(folder / MODULES_FOLDER, name) for name in (entry.file.data if entry.file else ())
            }
        for path in set(folder.glob(f"{MODULES_FOLDER}/*")) - wanted_files:
            discard(path)
        return Bundle(folder.absolute(), manifest)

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
        [(_, compilation)] = self.compile([canary], {canary}, SILENT)
        module = compilation.module or b""
        if not masked_features(module):
            return self
        _, *features = target_features(module)
        listed = ",".join(f"+{name}" for name in features)
        stand_in = "--iree-llvmcpu-target-cpu=generic", f"--iree-llvmcpu-target-cpu-features={listed}"
        return replace(self, runner=replace(self.runner, cpu_stand_in=stand_in))

    def compile(
        self, units: list[CompileUnit], alone: set[CompileUnit], progress: Progress
    ) -> Iterator[tuple[CompileUnit, Compilation]]:
        """From the cache, or else in batches and on all cores."""
        settings = self.settings
        cache = CompileCache(settings.cache, self.compiler.fingerprint, settings.alone)
        missing = []
        for unit in units:
            cached = None if settings.fresh else cache.get(unit)
            if cached:
                yield unit, cached
            else:
                missing.append(unit)
        if not missing:
            return
        batches = make_batches(missing, settings.cores, alone)
        progress.begin("compiling", len(missing))
        # The children go first on leaving, which ends the threads that wait for them.
        with ThreadPoolExecutor(settings.cores) as pool, Children() as children:
            compile_together = partial(self._compile_together, children, len(batches) < settings.cores)
            futures = [pool.submit(compile_batch, batch, compile_together) for batch in batches]
            for future in as_completed(futures):
                compilations = future.result()
                cache.put(compilations)
                progress.advance(len(compilations))
                yield from compilations.items()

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


def _built_case(
    recipe: Recipe, compiled: dict[CompileUnit, Compilation], names: dict[bytes, str], folder: Path
) -> BuiltCase:
    case = recipe.case
    if recipe.without_compiling:
        return BuiltCase(id=case.id, axes=case.stored, compiling=recipe.without_compiling)
    compilation = compiled[recipe.unit]
    return BuiltCase(
        id=case.id,
        axes=case.stored,
        compiling=compilation.observation,
        compile_seconds=round(compilation.seconds, 4),
        function=recipe.unit.function.name,
        module=names[compilation.module] if compilation.module else "",
        constants=digest_constants(recipe.constants),
        allowance=recipe.allowance,
        cpu_features=recipe.variant.cpu_features,
        file=recipe.carry(folder / MODULES_FOLDER) if compilation.module else None,
    )


def files_named_by(cases: list[Case]) -> list[str]:
    return digest_named_files(dict.fromkeys(flag for case in cases for flag in case.flags))
