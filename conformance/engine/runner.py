"""Run one cell. Every command comes through here."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path

from conformance import checks
from conformance.binaries.errors import FormatError
from conformance.checks.outputs import NoOutput, cubin_of, module_of
from conformance.checks.verdict import Verdict, holds, judge
from conformance.engine import advice, compiler_hints, execution, launchers, post_lto, templates
from conformance.engine.matrix import Cell
from conformance.engine.staging import CompileError, Stage
from conformance.model import inputs
from conformance.model.case import CAPTURED, Step
from conformance.model.conditions import Cache, Conditions
from conformance.model.errors import ConformanceError, HarnessError, UnknownTarget, Unsupported
from conformance.model.failure import LEFT_OUT, Failure
from conformance.model.host import PLATFORM
from conformance.model.inputs import Recipe
from conformance.model.job import Job, JobStep, Payload, Request, ToolSpec
from conformance.model.kinds import Kind
from conformance.model.known import KnownIssue, classify
from conformance.model.launch import Evidence
from conformance.model.left_out import HeaderLeftOut
from conformance.model.library import Library
from conformance.model.observation import Account, Observation, StepResult
from conformance.model.options import Options
from conformance.model.plain import to_plain
from conformance.model.result import Attempt, Outcome, Result, StepRecord
from conformance.runs import arrays
from conformance.runs.run_folder import artifact_name
from conformance.toolkits.cache import remembered_sha256
from conformance.worker.gpu import require_gpu
from conformance.worker.jobs import CACHE_FILES, run_job, with_earlier_outputs
from conformance.worker.pool import POOL

_SEVERITY = [Outcome.PASS, Outcome.FAIL, Outcome.TIMEOUT, Outcome.CRASH]
_ACCOUNT_FIELDS = [account_field.name for account_field in fields(Account)]
_TINY_PTX = b".version 7.0\n.target sm_50\n.address_size 64\n.visible .entry probe() { ret; }\n"


@dataclass
class Finished:
    result: Result
    artifacts: dict[str, bytes] = field(default_factory=dict)
    """The outputs, by the paths that the result's steps name."""
    rivals: dict[tuple[int, bytes], None] = field(default_factory=dict)
    """The other cubins that a step with launches gave in some thread or attempt, by its index."""


def run(cell: Cell, known_issues: Iterable[KnownIssue] = ()) -> Finished:
    """Whatever goes wrong ends up in the result."""
    return launch(cell, link(cell), known_issues)


def link(cell: Cell) -> Finished:
    """The first half of `run`: no kernel is launched yet, and the result has no status."""

    def work() -> Finished:
        if gap := cell.gap():
            raise Unsupported(gap)
        finished = Finished(unfinished(cell, Outcome.PASS))
        _run(cell, finished)
        return finished

    return guarded(cell, work)


def launch(cell: Cell, linked: Finished, known_issues: Iterable[KnownIssue] = ()) -> Finished:
    """Launches a linked cell's kernels, and gives its result a status."""

    def work() -> Finished:
        among, artifacts = launchers.in_order_of_trust(cell), linked.artifacts
        settled = (
            execution.settle(one, artifacts.__getitem__, artifacts, among)
            for one in _with_each_cubin(linked)
        )
        # A race may spoil one output alone. The first of the worst is the one that is kept.
        return Finished(max(settled, key=_how_bad), artifacts)

    finished = guarded(cell, work)
    classify(finished.result, known_issues)
    return finished


def _with_each_cubin(linked: Finished) -> Iterator[Result]:
    result = linked.result
    yield result
    for index, data in linked.rivals:
        if index + 1 in result.launchable_steps:
            name, steps = artifact_name(data, Kind.CUBIN.suffix), list(result.steps)
            linked.artifacts[name] = data
            steps[index] = replace(steps[index], artifacts=steps[index].artifacts | {"cubin": name})
            yield replace(result, steps=steps)


def _how_bad(result: Result) -> tuple[bool, int, bool]:
    is_unchecked = result.evidence == Evidence.UNCHECKED
    return result.outcome == Outcome.ERROR, len(result.failures), is_unchecked


def guarded(cell: Cell, work: Callable[[], Finished]) -> Finished:
    """What `work` gives, or else a result that says what went wrong with it."""
    try:
        finished = work()
    except CompileError as error:
        finished = Finished(unfinished(cell, Outcome.ERROR, str(error)))
        finished.result.failures, finished.result.compile_hint = (error.failure,), error.hint
    except Unsupported as reason:
        finished = Finished(unfinished(cell, Outcome.UNSUPPORTED, str(reason)))
        if isinstance(reason, UnknownTarget):
            compiled = (item.name for s in cell.case.steps if s.producer for item in s.inputs)
            source = reason.source or next(compiled, "")
            dropped = Failure(check="compiles", where=source, code="ARCH", seen=str(reason))
            finished.result.failures = (dropped,)
        elif isinstance(reason, HeaderLeftOut):
            finished.result.failures = (Failure(check="input", code=LEFT_OUT),)
    except (ConformanceError, OSError) as error:
        finished = Finished(unfinished(cell, Outcome.ERROR, str(error)))
    except Exception as error:
        report = f"a fault of the harness: {error!r}\n{traceback.format_exc()}"
        finished = Finished(unfinished(cell, Outcome.ERROR, report))
    return finished


def unfinished(cell: Cell, outcome: Outcome, reason: str = "") -> Result:
    """A cell's result without any steps."""
    case, target = cell.case, cell.target
    return Result(
        cell=cell.id,
        case=cell.case_id,
        backend=target.backend,
        toolkit=target.linker_version,
        toolkit_name=target.toolkit.name,
        producer=target.producer.name,
        arch=cell.arch,
        platform=PLATFORM,
        pins=dict(target.pins),
        conditions=cell.conditions,
        outcome=outcome,
        reason=reason,
        inexpressible=outcome == Outcome.UNSUPPORTED and not target.gap and bool(cell.gap()),
        unmet=cell.unmet_needs if outcome == Outcome.UNSUPPORTED else {},
        rule=case.rule,
        source=case.source,
        drawn_by=case.drawn_by,
        suite=case.suite,
        allowed=dict(case.allow or {}),
        versions=dict(target.versions),
        notes=list(target.notes),
    )


def _run(cell: Cell, finished: Finished) -> None:
    result = finished.result
    stage = Stage(cell)
    job = stage.job()
    result.libraries, result.versions = stage.libraries, stage.versions | result.versions
    if any(step.producer is None for step in cell.case.steps):
        _vouch_for_linker(cell, stage.linker(), result)

    worst: tuple[Verdict, list[Observation]] | None = None
    for _ in range(job.conditions.repeat):
        verdict, seen = _attempt(cell, job, want_ptx=cell.case.record_ptx and worst is None)
        for index, observation in enumerate(seen):
            made = [observation.outputs.get(Kind.CUBIN), *observation.variants]
            for data in filter(None, made if cell.case.steps[index].launches else ()):
                finished.rivals[index, data] = None
        if job.conditions.repeat > 1:
            seconds = round(sum(step.seconds for step in seen), 6)
            attempt = Attempt(verdict.outcome, verdict.signature, seen[-1].crash_site, seconds)
            result.attempts.append(replace(attempt, failures=verdict.failures))
        if not worst or _SEVERITY.index(verdict.outcome) > _SEVERITY.index(worst[0].outcome):
            worst = verdict, seen
    assert worst is not None
    verdict, seen = worst

    verdict.enter_into(result)
    for index, observation in enumerate(seen):
        finished.rivals.pop((index, observation.outputs.get(Kind.CUBIN, b"")), None)
    for index, observation in enumerate(seen):
        observation.warnings[:0] = stage.warnings[index]
        step, request = cell.case.steps[index], job.steps[index].request
        record = _record(step, request, observation, seen, finished.artifacts)
        record.compile_seconds = stage.compile_seconds.get(index)
        # A captured program has named every instance that it uses.
        if not cell.case.id.startswith(CAPTURED):
            with suppress(NoOutput, FormatError):
                kernels = module_of(observation).kernels
                record.unnamed_templates = templates.without_an_instance(step, kernels)
        if step.producer is None and (not step.calls or step.result == "linked"):
            request = with_earlier_outputs(request, seen) or request
            with_lto = request.options.effective.lto
            record.mixed = bool(with_lto) and not all(map(post_lto.holds_ltoir, request.inputs))
            advice.add_to(record, advice.Link(cell, step, request, observation))
        elif step.producer and observation.result == StepResult.REJECTED:
            record.hint = compiler_hints.hint(request, observation.error_log)
        result.steps.append(record)


def _attempt(cell: Cell, job: Job, want_ptx: bool) -> tuple[Verdict, list[Observation]]:
    steps = cell.case.steps
    needed = _steps_with_ptx_checked(steps)
    gives_ptx = Kind.PTX in cell.target.capabilities.outputs
    if not gives_ptx and any(steps[index].can_give_post_lto_ptx for index in needed):
        raise Unsupported(f"{cell.target.backend} cannot express ptx output")
    seen = run_job(job)
    for index, observation in enumerate(seen if gives_ptx else ()):
        linked = observation.result == StepResult.SUCCEEDED
        if linked and steps[index].can_give_post_lto_ptx and (want_ptx or index in needed):
            try:
                post_lto.record_ptx(job.steps[index], job.conditions, seen, index)
            except Unsupported as reason:
                if index in needed:
                    raise
                observation.warnings.append(f"no post-LTO PTX: {reason}")
    archs = [step.request.options.arch for step in job.steps]
    verdict = judge(cell.case, seen, archs)
    if priming := seen[0].priming:
        # The case's own checks are about the warm link, and may not hold for this one.
        owed = [f for f in judge(cell.case, priming, archs).failures if f.check not in checks.KEYS]
        first = replace(verdict, failures=tuple(owed))
        if _SEVERITY.index(first.outcome) > _SEVERITY.index(verdict.outcome):
            priming[0].warnings.append("this is the link that was to fill the cache")
            return first, priming
    return verdict, seen


def _steps_with_ptx_checked(steps: Sequence[Step]) -> set[int]:
    needed: set[int] = set()
    for index, step in enumerate(steps):
        for check in (*step.checks, *step.observes):
            needed |= check.ptx_needed_from(index)
            if step.output == Kind.LTOIR:  # it lists no symbols, so checks take them from the PTX
                needed.add(index)
    return needed


def _vouch_for_linker(cell: Cell, tool: ToolSpec, result: Result) -> None:
    """Check that the linker and its cache are what the result's label will say."""
    loaded = POOL.get(tool).loaded
    result.notes += loaded.notes
    if tool.placeholder_driver:
        result.notes.append("a placeholder libcuda.so.1 satisfied the loader; the links are real")
    if loaded.reported_release:
        reported = "{}.{}".format(*loaded.reported_release)
        if not f"{result.toolkit}.".startswith(f"{reported}."):
            raise HarnessError(f"the library says that it is {reported}, not {result.toolkit}")
    for component, path in loaded.mapped.items():
        result.libraries[component] = Library(path, result.toolkit, _sha256(path))
    if cell.target.capabilities.linker == "driver":
        result.libraries["driver"] = require_gpu().driver
    if cell.conditions.cache != Cache.OFF:
        require_gpu()
        if not _cache_works(tool, cell.arch):
            raise Unsupported("the cache is not active: a control link stored nothing in it")


@cache
def _sha256(path: str) -> str:
    return remembered_sha256(Path(path))


@cache
def _cache_works(tool: ToolSpec, arch: str) -> bool:
    """Asked apart from the case, which may crash before it stores, or use `-no-cache`."""
    probe = Payload(name="probe.ptx", kind=Kind.PTX, data=_TINY_PTX)
    request = Request(inputs=(probe,), options=Options(arch=arch))
    (seen,) = run_job(Job((JobStep(tool, request),), Conditions(cache=Cache.COLD)))
    return bool(seen.facts[CACHE_FILES])


def _origins(recipe: Recipe, step: Step) -> set[str]:
    match recipe:
        case inputs.Blob() | inputs.Fixture():
            return {"compiled" if step.producer or recipe.kind.is_source else "prebuilt"}
        case inputs.Archived(parts) | inputs.Compiled(producer="nvfatbin", sources=parts):
            return {origin for part in parts for origin in _origins(part.recipe, step)}
        case inputs.Cut(whole):
            return _origins(whole, step)
    return {"compiled"} if isinstance(recipe, inputs.Compiled) else set()


def _record(
    step: Step,
    request: Request,
    observation: Observation,
    seen: Sequence[Observation],
    artifacts: dict[str, bytes],
) -> StepRecord:
    record = StepRecord(
        **{name: getattr(observation, name) for name in _ACCOUNT_FIELDS},
        inputs=[payload.name for payload in request.inputs],
        options=to_plain(request.options.given()),
        expected=step.result,
        producer=step.producer,
        compiled=[item.name for item in step.inputs if "compiled" in _origins(item.recipe, step)],
        prebuilt=[item.name for item in step.inputs if "prebuilt" in _origins(item.recipe, step)],
        launches=[
            replace(launch, arguments=arrays.stowed(launch.arguments, artifacts))
            for launch in step.launches
        ],
    )
    if not observation.result.died:
        record.observed = {str(check): holds(check, observation, seen) for check in step.observes}
    with suppress(NoOutput, FormatError):
        module = module_of(observation)
        record.defined, record.undefined = module.defined, module.undefined
        record.cubin_arch = cubin_of(observation).arch
    for kind, data in observation.outputs.items():
        if data:
            path = artifact_name(data, kind.suffix)
            artifacts[path] = data
            record.artifacts[str(kind)] = path
    return record
