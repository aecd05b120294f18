"""The calls of a cell, as the data that the exported programs are written from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

from conformance.backends import culink_api, numba_cuda, nvjitlink_api
from conformance.engine import headers_read
from conformance.engine.matrix import Cell
from conformance.engine.runner import Finished
from conformance.engine.staging import Stage
from conformance.model.case import Step
from conformance.model.conditions import Cache, Conditions
from conformance.model.errors import UsageError
from conformance.model.failure import DEATHS, OF_LAUNCHES
from conformance.model.host import WINDOWS
from conformance.model.inputs import Blob, Compiled, Producer, StepInput
from conformance.model.job import Payload, Request
from conformance.model.kinds import Kind
from conformance.model.recorder import Recorder
from conformance.model.session import CALLS
from conformance.producers import nvcc
from conformance.suites.file_set import Files
from conformance.triage.export import settings
from conformance.triage.export.launches import PlannedLaunch, planned_launches

NATIVE_BACKENDS = {"nvjitlink": "nvjitlink", "driver": "culink"}
# These hand the library exactly the flags and calls that the native backends do.
_THIN_BACKENDS = {*NATIVE_BACKENDS.values(), "cuda-bindings", "cuda-bindings-culink"}
_INPUT_TYPES: dict[str, Mapping[str, int]] = {
    "nvjitlink": nvjitlink_api.INPUT_TYPES,
    "driver": culink_api.INPUT_TYPES,
    "nvrtc": {"source": 0, "name expression": 1},
    "nvvm": {"module": 0, "lazy module": 1},
    "nvcc": {"source": 0},
    "numba": {kind: number for number, kind in enumerate(numba_cuda.CODE_CLASSES)},
}


@dataclass(frozen=True)
class PlannedInput:
    type: str
    name: str
    """What the library is told: a name for data, a path for a file."""
    by: str = "data"
    file: str = ""
    """The file with the bytes: one under `inputs/`, or an earlier step's output."""
    beyond: str = ""
    """The file of what lies in memory after the stated size, if any."""
    how_made: str = ""


@dataclass(frozen=True)
class PlannedStep:
    number: int
    process: int
    flags: list[str]
    numba_settings: dict[str, Any]
    inputs: list[PlannedInput]
    output: Kind
    calls: tuple[str, ...]
    times: int
    expected: str


@dataclass
class ExportPlan:
    tool: str
    """What the programs call: `nvjitlink`, `driver`, `nvrtc`, `nvvm`, `nvcc` or `numba`."""
    producer: Producer | None
    """The compiler that the programs call, if they compile instead of linking."""
    conditions: Conditions
    steps: list[PlannedStep] = field(default_factory=list)
    launches: list[PlannedLaunch] = field(default_factory=list)
    files: Files = field(default_factory=Files)
    needs_toolkit_headers: bool = False

    @property
    def input_types(self) -> Mapping[str, int]:
        return _INPUT_TYPES[self.tool]

    @property
    def programs(self) -> tuple[str, ...]:
        python_only = WINDOWS or self.tool in ("numba", "nvcc")
        return ("repro.py",) if python_only else ("repro.py", "repro.c")

    @property
    def processes(self) -> list[int]:
        """The numbers of the processes: from 1 for those that link, and from -1 for launches."""
        return [*range(1, self.steps[-1].process + 1), *range(-1, -1 - len(self.launches), -1)]

    @property
    def hides_gpu(self) -> bool:
        return self.tool != "driver" and self.conditions.cache == Cache.OFF


def plan_for(cell: Cell, finished: Finished, good: Cell | None = None) -> ExportPlan:
    """Plan the calls of the tool at fault. What other tools gave it becomes an input file."""
    producer = _producer_at_fault(cell, finished)
    linker = "numba" if cell.target.adapter == "numba" else cell.target.capabilities.linker
    plan = ExportPlan(producer or linker, producer, cell.conditions)
    if plan.tool in ("nvrtc", "nvcc"):
        cell = replace(cell, case=headers_read.without_unread([cell, good] if good else [cell]))
    process = 0
    for index, job_step in enumerate(Stage(cell).job().steps):
        step = cell.case.steps[index]
        if step.producer == producer:
            _require_exportable(plan, cell, step)
            process += not plan.steps or step.process != "same"
            _Planner(plan, cell, finished, index, job_step.request).add_step(process)
    # Any other fault shows without a GPU, and the programs then ask for none.
    if all(failure.check in OF_LAUNCHES for failure in finished.result.failures):
        plan.launches = planned_launches(cell.case, finished, plan.files)
    return plan


def _producer_at_fault(cell: Cell, finished: Finished) -> Producer | None:
    steps = cell.case.steps
    failures = sorted(finished.result.failures, key=lambda one: (one.check not in DEATHS, one.step))
    return steps[failures[0].step - 1].producer if failures else steps[-1].producer


def _require_exportable(plan: ExportPlan, cell: Cell, step: Step) -> None:
    if plan.tool not in _INPUT_TYPES:
        raise UsageError(f"the calls of {plan.tool} cannot be exported")
    if plan.producer:
        for call in {call.partition(":")[0] for call in step.calls} - CALLS - {"verify"}:
            raise UsageError(f"the call {call!r} of {plan.tool} cannot be exported")
    elif cell.target.capabilities.own_linker:
        raise UsageError(
            f"{cell.target.backend} has its linker built in, where no program can load it; "
            f"use --backend nvjitlink --toolkit {cell.target.linker_version}"
        )
    elif plan.tool != "numba":
        is_thin = cell.target.adapter in _THIN_BACKENDS
        if step.extras.keys() - {"exports"} or (step.calls and not is_thin):
            raise _no_native_form(cell, "the case uses it in a way that has no native form")
        if any(item.kind.is_source and not item.label for item in step.inputs):
            raise _no_native_form(cell, "it compiles the sources itself")


def _no_native_form(cell: Cell, why: str) -> UsageError:
    native = NATIVE_BACKENDS[cell.target.capabilities.linker]
    return UsageError(
        f"cannot export the native calls of {cell.target.backend}: {why}; "
        f"see whether --backend {native} shows the fault"
    )


@dataclass
class _Planner:
    plan: ExportPlan
    cell: Cell
    finished: Finished
    index: int
    request: Request

    def add_step(self, process: int) -> None:
        if self.plan.tool == "nvcc":
            self.request = nvcc.with_plain_names(self.request, self._home)
        plan, request, step = self.plan, self.request, self.cell.case.steps[self.index]
        is_numba = plan.tool == "numba"
        if plan.tool in ("nvrtc", "nvcc"):
            inputs = self._source_with_headers()
        else:
            origins: list[StepInput | None] = [*step.inputs] * (not plan.producer)
            origins += [None] * (len(request.inputs) - len(origins))
            inputs = list(map(self._input, range(len(origins)), origins, request.inputs))
        planned = PlannedStep(
            number=self.index + 1,
            process=process,
            flags=[] if is_numba else self._flags(),
            numba_settings=settings.numba_settings(request, bool(plan.producer))
            if is_numba
            else {},
            inputs=inputs,
            output=request.output,
            calls=request.calls,
            times=request.times,
            expected=step.result,
        )
        plan.steps.append(planned)

    @property
    def _home(self) -> str:
        return f"inputs/step{self.index + 1}"

    def _flags(self) -> list[str]:
        records = self.finished.result.steps
        passed = records[self.index].flags if self.index < len(records) else []
        if self.plan.producer:
            passed = [] if self.plan.tool == "nvcc" else passed  # they name the run's own files
            return settings.compiler_flags(self.plan.tool, self.request, passed, self._home)
        if self.cell.target.adapter not in _THIN_BACKENDS:
            if not passed:
                raise _no_native_form(self.cell, "the flags that it passed were not recorded")
            return passed
        if self.plan.tool == "nvjitlink":
            return nvjitlink_api.flags_for(self.request.options)
        recorder = Recorder()
        culink_api.jit_options(self.request.options, recorder)
        return recorder.flags

    def _source_with_headers(self) -> list[PlannedInput]:
        files, request = self.plan.files, self.request
        (source,) = request.inputs
        files.contents |= {f"{self._home}/{name}": data for name, data in request.files.items()}
        folder = PurePath(self._home, PurePath(source.name).parent if request.files else "")
        path = files.add(folder.as_posix(), source.name, source.data)
        flags = request.options.flags or ()
        self.plan.needs_toolkit_headers |= any(map(settings.names_toolkit_headers, flags))
        expressions: Any = request.extras.get("name_expressions", ())
        named = [PlannedInput("name expression", expression) for expression in expressions]
        return [PlannedInput("source", path, file=path), *named]

    def _input(self, position: int, item: StepInput | None, payload: Payload) -> PlannedInput:
        files, name, earlier = self.plan.files, payload.name, payload.from_step
        is_python = self.plan.tool == "numba" and name.endswith(".py")
        file_name = name if is_python else PurePath(name).stem + payload.kind.suffix
        if earlier is None:
            file, how_made = files.add("inputs", file_name, payload.data), _how_made(item, files)
        elif (maker := self.cell.case.steps[earlier].producer) != self.plan.producer:
            file = files.add("inputs", file_name, self._output_of(earlier, payload.kind))
            how_made = f"made by {maker or 'the linker'}"
        else:
            file, how_made = (
                f"step{earlier + 1}.{payload.kind}",
                f"the output of step {earlier + 1}",
            )
        if payload.by in ("file", "missing-file"):
            name = f"in{position}/{PurePath(name).name}"
        beyond = payload.beyond and files.add("inputs", f"{file_name}.beyond", payload.beyond)
        stated = str(payload.stated_type)
        if self.plan.tool == "nvvm":
            stated = "lazy module" if payload.lazy else "module"
        return PlannedInput(stated, name, payload.by, file, beyond or "", how_made)

    def _output_of(self, index: int, kind: Kind) -> bytes:
        records = self.finished.result.steps
        if index >= len(records) or kind not in records[index].artifacts:
            raise UsageError(f"step {index + 1} made nothing, so there is nothing to export")
        return self.finished.artifacts[records[index].artifacts[kind]]


def _how_made(item: StepInput | None, files: Files) -> str:
    if not item or not isinstance(recipe := item.recipe, Compiled):
        return ""
    sources = [
        files.add("sources", source.name, source.recipe.data)
        for source in recipe.sources
        if isinstance(source.recipe, Blob)
    ]
    return " ".join(["made by", recipe.producer, *recipe.flags, *sources])
