"""Other builds of one step: linked to the end, unoptimised, or by another release."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from conformance.binaries import cubin
from conformance.binaries.errors import FormatError
from conformance.engine import runner, targets
from conformance.engine.matrix import Cell
from conformance.engine.runner import Finished
from conformance.model.arch import real, split_arch
from conformance.model.case import Step
from conformance.model.conditions import Conditions
from conformance.model.errors import ConformanceError, Unsupported
from conformance.model.inputs import Blob, Compiled, Earlier, Recipe, StepInput
from conformance.model.kinds import Kind
from conformance.model.observation import StepResult
from conformance.model.options import Options
from conformance.model.result import RUNNABLE
from conformance.model.versions import numbers
from conformance.runs.run_folder import artifact_name
from conformance.toolkits import catalogue

_FIRST_FOR_BLACKWELL = (12, 8)
_ASK_FOR_OPTIMISING = ("-dlto", "--dlink-time-opt", "-dopt=on", "--dopt=on")


def add_runnable(cell: Cell, finished: Finished) -> None:
    """Link to the end each output that is no final cubin, and that no later step takes."""
    recipes = (item.recipe for step in cell.case.steps for item in step.inputs)
    taken = {recipe.step for recipe in recipes if isinstance(recipe, Earlier)}
    for index, (step, record) in enumerate(
        zip(cell.case.steps, finished.result.steps, strict=False)
    ):
        data = finished.artifacts.get(record.artifacts.get(step.output, ""))
        if not data or index in taken or is_final(data):
            continue
        last = _final_link(Blob(data, step.output))
        try:
            made = _cubin_of(_cell(cell, (last,)))
        except Unsupported as reason:
            record.why_not_runnable = f"its {step.output} does not link alone: {reason}"
        else:
            record.artifacts[RUNNABLE] = artifact_name(made, Kind.CUBIN.suffix)
            finished.artifacts[record.artifacts[RUNNABLE]] = made


def is_final(data: bytes) -> bool:
    try:
        return cubin.read(data).type == "exec"
    except FormatError:
        return False


@dataclass(frozen=True)
class Build:
    label: str
    cubin: bytes
    versions: Mapping[str, str]


class Builds:
    """Other builds of one step, each made on demand, and `None` where it cannot be made."""

    def __init__(self, cell: Cell, step: int, was_linked_on: bool) -> None:
        """`step` counts from 1. `was_linked_on` says that its own output was no final cubin."""
        steps = tuple(
            one.but(checks=(), observes=(), launches=(), times=1) for one in cell.case.steps[:step]
        )
        if was_linked_on:
            steps += (_final_link(Earlier(step - 1, steps[-1].output)),)
        self.cell = _cell(cell, steps)
        """The cell, cut so that its last step gives the machine code."""

    @property
    def release(self) -> str:
        return self.cell.target.linker_version

    @property
    def keeps_its_ptx(self) -> bool:
        """Whether `unoptimised` does. Without options for the assembler, LTO changes too."""
        has_lto = any(step.options.effective.lto for step in self.cell.case.steps)
        return "ptxas_options" in self.cell.target.capabilities.options or not has_lto

    @cached_property
    def as_it_is(self) -> Build | None:
        return _build(self.release, self.cell)

    @cached_property
    def unoptimised(self) -> Build | None:
        """The same PTX, through an assembler that does not optimise."""
        steps = tuple(_without_optimiser(step, self.cell) for step in self.cell.case.steps)
        return _build(f"{self.release} -O0", _cell(self.cell, steps))

    @cached_property
    def for_debugging(self) -> Build | None:
        """A build from the sources with no optimiser at all."""
        given = self.cell.case.steps
        steps = tuple(map(_for_debugging, given))
        return None if steps == given else _build(f"{self.release} -G", _cell(self.cell, steps))

    @cached_property
    def with_lines(self) -> Build | None:
        """A build with line information, which seldom changes the code."""
        steps = tuple(map(_with_lines, self.cell.case.steps))
        return _build(f"{self.release} -lineinfo", _cell(self.cell, steps))

    @cached_property
    def by_oldest_release(self) -> Build | None:
        is_blackwell = split_arch(self.cell.arch)[0] >= 100
        first = _FIRST_FOR_BLACKWELL if is_blackwell else ()
        return self._by([one for one in catalogue.stored_releases() if numbers(one) >= first][:1])

    @cached_property
    def by_newest_release(self) -> Build | None:
        return self._by(catalogue.stored_releases()[-1:])

    def _by(self, releases: list[str]) -> Build | None:
        own = self.cell.target
        try:
            choice = targets.Choice(toolkits=releases, archs=[own.arch], conditions=own.conditions)
            (target,) = targets.expand(choice) if releases else [own]
        except ConformanceError:  # as on a host that is offline
            return None
        is_other = target.linker_version != own.linker_version
        return _build(target.linker_version, Cell(self.cell.case, target)) if is_other else None


def _final_link(recipe: Recipe) -> Step:
    item = StepInput(name=f"output{recipe.kind.suffix}", recipe=recipe)
    return Step(inputs=(item,), options=Options(lto=recipe.kind == Kind.LTOIR or None))


def _cell(cell: Cell, steps: tuple[Step, ...]) -> Cell:
    """A cell with these steps, under no condition but the limits."""
    given = cell.conditions
    limits = Conditions(timeout=given.timeout, memory_limit=given.memory_limit)
    case = replace(cell.case, steps=steps, arch=real(cell.arch), conditions={}, record_ptx=False)
    return Cell(replace(case, records=None), replace(cell.target, conditions=limits))


def _build(label: str, cell: Cell) -> Build | None:
    try:
        return Build(label, _cubin_of(cell), cell.target.versions)
    except Unsupported:
        return None


def _cubin_of(cell: Cell) -> bytes:
    finished = runner.link(cell)
    result = finished.result
    last = result.steps[-1] if len(result.steps) == len(cell.case.steps) else None
    if not (last and last.result == StepResult.SUCCEEDED and Kind.CUBIN in last.artifacts):
        raise Unsupported(result.signature or result.reason.strip().partition("\n")[0])
    return finished.artifacts[last.artifacts[Kind.CUBIN]]


def _without_optimiser(step: Step, cell: Cell) -> Step:
    def compilation(recipe: Compiled) -> Compiled:
        assembles = recipe.producer == "nvcc" or recipe.kind == Kind.CUBIN
        return (
            replace(recipe, flags=(*recipe.flags, "--ptxas-options=-O0")) if assembles else recipe
        )

    step, options = step.with_compilations(compilation), step.options
    if step.producer:
        takes_sources = not any(isinstance(item.recipe, Compiled) for item in step.inputs)
        if not (takes_sources and step.output != Kind.PTX and step.producer in ("nvrtc", "nvcc")):
            return step
        return step.but(
            options=replace(options, flags=[*(options.flags or ()), "--ptxas-options=-O0"])
        )
    if "ptxas_options" not in cell.target.capabilities.options:
        return step.but(options=replace(options.without("opt_level"), opt_level=0))
    own = [one for one in options.effective.ptxas_options or () if not one.startswith("-O")]
    return step.but(options=replace(options.without("ptxas_options"), ptxas_options=[*own, "-O0"]))


def _with_lines(step: Step) -> Step:
    def compilation(recipe: Compiled) -> Compiled:
        takes_it = recipe.producer in ("nvrtc", "nvcc")
        return replace(recipe, flags=(*recipe.flags, "-lineinfo")) if takes_it else recipe

    changed = step.with_compilations(compilation)
    if step.producer and (changed != step or step.producer not in ("nvrtc", "nvcc")):
        return changed
    return changed.but(
        options=replace(step.options, flags=[*(step.options.flags or ()), "-lineinfo"])
    )


def _for_debugging(step: Step) -> Step:
    def compilation(recipe: Compiled) -> Compiled:
        if recipe.producer not in ("nvrtc", "nvcc"):
            return recipe
        # LTO would optimise it after all, and some releases refuse -G beside it.
        flags = tuple(flag for flag in recipe.flags if flag not in _ASK_FOR_OPTIMISING)
        kind = Kind.PTX if recipe.kind == Kind.LTOIR and not step.producer else recipe.kind
        return replace(recipe, flags=(*flags, "-G"), kind=kind)

    changed = step.with_compilations(compilation)
    if changed == step and step.producer in ("nvrtc", "nvcc"):
        return step.but(options=replace(step.options, flags=[*(step.options.flags or ()), "-G"]))
    if changed != step and not any(item.kind == Kind.LTOIR for item in changed.inputs):
        return changed.but(options=changed.options.without("lto"))
    return changed
