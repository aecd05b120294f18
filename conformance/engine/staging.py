"""Turn a cell into a job, by making its inputs and finding its libraries."""

import os
import pkgutil
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from conformance import producers
from conformance.backends import registry
from conformance.binaries import archive, fixtures
from conformance.engine import compiled_cache, compiler_hints, denied_names
from conformance.engine.compiled_cache import Product
from conformance.engine.matrix import Cell
from conformance.engine.targets import unmet, wrappers_for
from conformance.model import inputs, left_out
from conformance.model.case import Step
from conformance.model.conditions import Cache, Conditions
from conformance.model.digest import digest
from conformance.model.errors import ConformanceError, UnknownTarget, Unsupported, UsageError
from conformance.model.failure import DEATHS, Failure
from conformance.model.inputs import Compiled, Producer, Recipe, StepInput
from conformance.model.job import Job, JobStep, Payload, Request, ToolSpec
from conformance.model.kinds import Kind
from conformance.model.library import Library
from conformance.model.observation import StepResult
from conformance.model.options import Options
from conformance.producers import interface
from conformance.producers.numba_setup import LIBDEVICE
from conformance.toolkits import Toolkit, cache_dir
from conformance.toolkits.cache import remembered_sha256
from conformance.toolkits.components import HEADERS
from conformance.worker.gpu import find_gpu
from conformance.worker.jobs import run_job

# Part of every cache key. Raise it when a producer starts to make something else of a request.
_PRODUCERS_REVISION = 4
INCLUDE = re.compile(rb"#\s*include|__has_include")


class CompileError(ConformanceError):
    """A source did not compile."""

    def __init__(self, failure: Failure, hint: str = "") -> None:
        super().__init__(failure, hint)
        self.failure, self.hint = failure, hint

    def __str__(self) -> str:
        return f"{self.failure} {self.failure.seen}" + (f"\nhint: {self.hint}" if self.hint else "")


@dataclass
class Stage:
    """Builds one cell's job, and keeps note of what went into it."""

    cell: Cell
    libraries: dict[str, Library] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    warnings: list[list[str]] = field(default_factory=list)
    """What the compilers said, for each step."""
    compile_seconds: dict[int, float] = field(default_factory=dict)
    """What they took, by the index of the step."""

    @property
    def compiler_limits(self) -> Conditions:
        """A case's own short time limit is meant for its link, and not for its compilers."""
        own, given = self.cell.conditions, self.cell.target.conditions
        return Conditions(timeout=max(own.timeout, given.timeout), memory_limit=own.memory_limit)

    def job(self) -> Job:
        case = self.cell.case
        job = Job(tuple(map(self._job_step, case.steps)), self.cell.conditions)
        if case.suite:
            denied_names.require_real(case, Stage(self.cell).bytes_of)
        return job

    def linker(self) -> ToolSpec:
        target = self.cell.target
        capabilities = target.capabilities
        found = _libraries(target.toolkit, capabilities.components)
        files: tuple[tuple[str, str], ...] = ()
        if capabilities.compiles_ir:
            with suppress(Unsupported):
                found |= _libraries(target.toolkit, ["nvvm"])
                files = ((LIBDEVICE, str(target.toolkit.file(LIBDEVICE))),)
        self.libraries |= found
        return ToolSpec(
            factory=registry.factory(target.adapter),
            libraries=_paths(found) + files,
            site=target.wrappers().site,
            sees_gpu=capabilities.linker == "driver" or self.cell.conditions.cache != Cache.OFF,
            placeholder_driver=capabilities.imports_driver and find_gpu() is None,
        )

    def producer(self, name: Producer) -> ToolSpec:
        toolkit = self.cell.target.producer
        declared = _declared(name)
        files = tuple((file, str(toolkit.file(file))) for file in declared.files)
        found = _libraries(toolkit, declared.components)
        target = self.cell.target
        # A backend may load its own build of a compiler, from the linker's toolkit.
        own = (*target.capabilities.components, *["nvvm"] * target.capabilities.compiles_ir)
        taken = own if toolkit != target.toolkit else ()
        self.libraries |= {f"producer-{n}" if n in taken else n: one for n, one in found.items()}
        wrappers = wrappers_for(declared.packages, toolkit, self.cell.target.pins)
        self.versions |= wrappers.versions
        if lack := unmet(self.cell.case.needs, wrappers.versions):
            raise Unsupported(lack)
        factory = producers.FACTORIES[name]
        return ToolSpec(factory=factory, libraries=_paths(found) + files, site=wrappers.site)

    def _job_step(self, step: Step) -> JobStep:
        self.warnings.append([])
        match step.inputs:
            case [StepInput(recipe=Compiled() as own)] if own.producer == step.producer:
                tool, request = self.compilation(own)  # the step observes this compilation
                return JobStep(tool, replace(request, times=step.times), step.process)
        tool = self.producer(step.producer) if step.producer else self.linker()
        options = step.options
        if options.arch is None:
            options = replace(options, arch=self.cell.arch)
        elif not options.arch:
            options = replace(options, arch=None)
        if step.output == Kind.PTX and options.ptx is None and not step.producer:
            options = replace(options, ptx=True)
        request = Request(
            inputs=tuple(map(self._payload, step.inputs)),
            options=options,
            output=step.output,
            calls=step.calls,
            extras=step.extras,
            times=step.times,
        )
        return JobStep(tool, request, step.process)

    def _payload(self, item: StepInput) -> Payload:
        recipe = item.recipe
        delivery = {name: value for name, value in vars(item).items() if name != "recipe"}
        if isinstance(recipe, inputs.Earlier):
            return Payload(**delivery, kind=item.kind, from_step=recipe.step)
        arch = recipe.arch if isinstance(recipe, Compiled) else None
        return Payload(**delivery, kind=item.kind, data=self.bytes_of(recipe), arch=arch)

    def bytes_of(self, recipe: Recipe) -> bytes:
        match recipe:
            case inputs.Blob():
                return recipe.data
            case inputs.Fixture():
                return fixtures.path(recipe.path).read_bytes()
            case inputs.ToolkitFile():
                return self.cell.target.producer.file(recipe.name).read_bytes()
            case inputs.Archived():
                return archive.write([(m.name, self.bytes_of(m.recipe)) for m in recipe.members])
            case inputs.Cut():
                whole = self.bytes_of(recipe.whole)
                return whole[: int(len(whole) * recipe.fraction)]
            case Compiled():
                return self._compile(recipe)
        raise ValueError("an earlier step's output can only be a step's own input")

    def compilation(self, recipe: Compiled) -> tuple[ToolSpec, Request]:
        tool = self.producer(recipe.producer)
        if recipe.extras.get("load_builtins") is False:
            tool = replace(tool, loads_builtins=False)
        sources = tuple(map(self._payload, recipe.sources))
        request = Request(
            inputs=sources,
            options=Options(
                arch=self.cell.arch if recipe.arch is None else recipe.arch or None,
                flags=[*recipe.flags, *(f"-I{path}" for path in self._toolkit_headers(recipe))],
            ),
            output=recipe.kind,
            files=left_out.with_stand_ins(recipe.files),
            extras=recipe.extras,
        )
        return tool, request

    def _toolkit_headers(self, recipe: Compiled) -> list[Path]:
        """Fetched only for a source that may include one."""
        if recipe.producer != "nvrtc":
            return []
        forces_one = any(flag.startswith("--pre-include") for flag in recipe.flags)
        needed = forces_one or INCLUDE.search(self.bytes_of(recipe.sources[0].recipe))
        offered = recipe.extras.get("toolkit_headers", [*HEADERS])
        if not isinstance(offered, list) or not all(one in [*HEADERS] for one in offered):
            raise UsageError(f"toolkit_headers takes some of {[*HEADERS]}, not {offered!r}")
        return _include_dirs(self.cell.target.producer, *offered) if needed and offered else []

    def _compile(self, recipe: Compiled) -> bytes:
        tool, request = self.compilation(recipe)

        key = digest(_PRODUCERS_REVISION, *self._identity(recipe.producer, tool), request)
        # The key names the toolkit's headers only by their folders. Those of a wheel never change.
        lasting = _declared(recipe.producer).is_self_contained(request) and all(
            folder.is_relative_to(cache_dir()) for folder in self._toolkit_headers(recipe)
        )
        limits = self.compiler_limits
        run = f"{self.cell.target.run} {limits.timeout} {limits.memory_limit}"
        product = compiled_cache.get_or_make(
            key, lambda: self._produce(tool, request), run, lasting
        )
        if product.failed:
            name = request.inputs[0].name
            code = product.failed if product.failed in DEATHS.values() else ""
            failure = Failure(check="compiles", where=name, code=code, seen=product.log)
            raise CompileError(failure, compiler_hints.hint(request, product.log))
        if product.log and self.warnings:
            self.warnings[-1].append(product.log)
        step = len(self.warnings) - 1
        self.compile_seconds[step] = self.compile_seconds.get(step, 0) + product.seconds
        return product.data

    def _identity(self, producer: Producer, tool: ToolSpec) -> tuple[object, ...]:
        """The things that decide what a producer makes of a request, for the cache's key."""
        declared = _declared(producer)
        libraries = _libraries(self.cell.target.producer, declared.components)
        # By content, since an installed toolkit keeps its paths when it is upgraded.
        builds = [
            libraries[part].sha256 if part in libraries else remembered_sha256(Path(path))
            for part, path in tool.libraries
        ]
        wrappers = [self.versions[package] for package in declared.packages]
        variables = sorted(
            f"{name}={value}"
            for name, value in os.environ.items()
            if name.startswith(declared.variables)
        )
        return tool.factory, tool.libraries, builds, wrappers + variables

    def _produce(self, tool: ToolSpec, request: Request) -> Product:
        name = request.inputs[0].name
        try:
            (seen,) = run_job(Job((JobStep(tool, request),), self.compiler_limits))
        except UnknownTarget as lack:
            lack.source = name
            raise
        if seen.result != StepResult.SUCCEEDED:
            said = (seen.error_log or seen.stderr).strip()
            return Product(b"", f"({seen.describe()}):\n{said}", failed=str(seen.result))
        log = "\n".join(filter(None, [seen.info_log.strip(), *seen.warnings]))
        named = log if name in log or not log else f"{name}: {log}"
        return Product(seen.outputs[request.output], named, seconds=seen.seconds)


def _declared(name: Producer) -> type[interface.Producer]:
    declared: type[interface.Producer] = pkgutil.resolve_name(producers.FACTORIES[name])
    return declared


@lru_cache(maxsize=256)
def _include_dirs(toolkit: Toolkit, *components: str) -> list[Path]:
    marks = [HEADERS[component] for component in components]
    return [path for path in toolkit.include_dirs() if any((path / m).is_file() for m in marks)]


def _libraries(toolkit: Toolkit, components: Iterable[str]) -> dict[str, Library]:
    return {component: _library(toolkit, component) for component in components}


def _paths(libraries: dict[str, Library]) -> tuple[tuple[str, str], ...]:
    return tuple((component, library.path) for component, library in libraries.items())


@lru_cache(maxsize=256)
def _library(toolkit: Toolkit, component: str) -> Library:
    return toolkit.library(component)
