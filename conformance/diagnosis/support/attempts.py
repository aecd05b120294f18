"""Link each piece with each release, and say in one word how that went."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial

from conformance.binaries import cubin
from conformance.binaries.names import demangle_text
from conformance.diagnosis import met_faults
from conformance.diagnosis.met_faults import Met
from conformance.diagnosis.support.pieces import KEEPER, Shipment, Way
from conformance.engine import prefetch, processes, runner
from conformance.engine.advice.link import DEFINED_TWICE, all_logs, undefined_in
from conformance.engine.matrix import Cell
from conformance.engine.runner import Finished
from conformance.engine.screening import Screening
from conformance.engine.targets import Target
from conformance.model.case import Case, Step
from conformance.model.failure import SCREEN
from conformance.model.grade import Grade
from conformance.model.inputs import StepInput
from conformance.model.kinds import Kind
from conformance.model.observation import StepResult
from conformance.model.options import Options
from conformance.model.result import Outcome, Result
from conformance.model.text import one_line
from conformance.model.versions import numbers

ANY_ARCH = ""
"""Stands for the architecture of host code, which fails for all of them or for none."""
_SLOW_SECONDS = 3.0


class Standing(StrEnum):
    """How a file fared with a release. The gravest come first."""

    WRONG_CODE = "known wrong code"
    MISCOMPILED = "miscompiled"
    CRASHES = "crashes"
    TIMES_OUT = "times out"
    REFUSED = "refused"
    DOES_NOT_LOAD = "does not load"
    NOT_TRIED = "not tried"
    DROPPED = "architecture dropped"
    LINKS = "links"


@dataclass(frozen=True, kw_only=True)
class FileLink:
    file: str
    arch: str
    release: str
    lto: bool = False
    state: Standing
    message: str = ""
    """Why it failed; or for a link, what is worth knowing of the file all the same."""
    partial: bool = False
    """Some of its code never became machine code, for the reason in `message`."""
    unjudged: bool = False
    """Whether the linker never even saw some of the file's code."""
    presumed: bool = False
    """Whether only other releases assembled its uncalled functions, since that is slow."""
    met: tuple[Met, ...] = ()
    """The known faults that this link met."""


def link_all(
    library: Shipment,
    ways: Sequence[Way],
    targets: Sequence[Target],
    options: Options,
    workers: int | None,
    screen: bool,
) -> Iterator[FileLink]:
    # Release by release, so that few servers are alive at a time.
    work = [(way, target) for target in targets for way in ways]
    prefetch.fetch_for([Cell(_case([way], options), target) for way, target in work])
    slow: set[tuple[str, str, int]] = set()

    def piece_on(way: Way, release: str) -> tuple[str, str, int]:
        return way.piece.name, way.arch, numbers(release)[0]

    # Assembling uncalled functions can take a minute. A piece for which it is slow gets that once
    # for each major, and on the newest release.
    asked = (
        (way, target, target is not targets[-1] and piece_on(way, target.linker_version) in slow)
        for way, target in work
    )
    count = processes.workers_for(len(work), workers)
    linked = processes.in_order(partial(_attempt, library, options, screen), asked, count)
    for (way, target), (attempt, was_slow) in zip(work, linked, strict=True):
        if was_slow:
            slow.add(piece_on(way, target.linker_version))
        yield attempt


def _attempt(
    library: Shipment, options: Options, screen: bool, asked: tuple[Way, Target, bool]
) -> tuple[FileLink, bool]:
    """A piece is linked alone, and then with the others that it turns out to need.

    Also says whether assembling its uncalled functions was slow.
    """
    way, target, spares_uncalled = asked
    together = [way]
    finished = runner.link(Cell(_case(together, options), target))
    while missing := _missing(finished.result):
        taken = {one.piece.name for one in together}
        more = [one for one in library.companions(way, missing) if one.piece.name not in taken]
        wider = more and runner.link(Cell(_case([*together, *more], options), target))
        if not wider or _is_the_companions_fault(wider.result):
            break
        together, finished = [*together, *more], wider
    if screen and any(one.makes_machine_code for one in together) and _has_kernels(finished):
        finished = Screening().run(Cell(_case(together, options), target))
    met = met_faults.in_result(finished.result, way.piece.name)
    state, message = _state(finished.result, met)
    unjudged, was_slow = "", False
    has_uncalled = (
        state == Standing.LINKS and all(one.lto for one in together) and not options.effective.ptx
    )
    if has_uncalled and not spares_uncalled:
        kept = runner.link(Cell(_case(together, options, KEEPER), target)).result
        its_state, why = _state(kept, ())
        was_slow = kept.seconds > _SLOW_SECONDS and its_state in (
            Standing.LINKS,
            Standing.TIMES_OUT,
        )
        if its_state == Standing.TIMES_OUT:
            unjudged = "has functions that no kernel calls, which need a longer --timeout"
        elif its_state != Standing.LINKS:
            state, message = its_state, f"once a caller keeps its functions: {why}"
    if state == Standing.LINKS and not message and finished.result.steps[-1].unnamed_templates:
        unjudged = finished.result.steps[-1].about_templates
    message = unjudged or message
    if state != Standing.LINKS and together[1:]:
        message = f"with {', '.join(one.piece.name for one in together[1:])}: {message}"
    attempt = FileLink(
        file=way.piece.name,
        arch=way.arch,
        release=finished.result.toolkit,
        lto=way.lto,
        state=state,
        message=one_line(demangle_text(message), 400),
        partial=state == Standing.LINKS and bool(message),
        unjudged=bool(unjudged),
        presumed=has_uncalled and spares_uncalled,
        met=tuple(met),
    )
    return attempt, was_slow


def _missing(result: Result) -> list[str]:
    return undefined_in(result.steps[-1]) if result.steps else []


def _has_kernels(finished: Finished) -> bool:
    """Whether the link passed, and gave a cubin with a kernel."""
    path = finished.result.steps[-1].artifacts.get(Kind.CUBIN) if finished.result.passed else None
    return bool(path and cubin.read(finished.artifacts[path]).kernels)


def _is_the_companions_fault(result: Result) -> bool:
    """Whether a link failed over an added file: one that is refused, or a copy of another."""
    if not result.steps:
        return True
    step = result.steps[-1]
    return "Add" in (step.call or "") or bool(DEFINED_TWICE.search(all_logs(step)))


def load_all(callers: Mapping[str, str], releases: Sequence[str]) -> Iterator[FileLink]:
    """Host code names its nvJitLink's major and oldest minor to the loader. Nothing is run."""
    for name, needed in callers.items():
        for release in releases:
            loads = numbers(release)[0] == numbers(needed)[0] and numbers(release) >= numbers(
                needed
            )
            yield FileLink(
                file=name,
                arch=ANY_ARCH,
                release=release,
                state=Standing.LINKS if loads else Standing.DOES_NOT_LOAD,
                message="" if loads else f"its host code calls nvJitLink {needed}",
            )


def _case(ways: Sequence[Way], options: Options, *more: StepInput) -> Case:
    chosen = replace(options.without("lto"), lto=any(way.lto for way in ways) or None)
    inputs = (*(way.piece.input for way in ways), *more)
    step = Step(inputs=inputs, options=chosen, waives=("no_undefined",))
    return Case(id="support", steps=(step,), arch=ways[0].arch, record_ptx=False)


def _state(result: Result, met: Sequence[Met]) -> tuple[Standing, str]:
    if not result.steps:
        does_not_compile = any(failure.check == "compiles" for failure in result.failures)
        return Standing.REFUSED if does_not_compile else Standing.NOT_TRIED, result.reason
    step = result.steps[-1]
    if step.result.died:
        state = Standing.TIMES_OUT if step.result == StepResult.TIMEOUT else Standing.CRASHES
        return state, step.hint or step.describe()
    for failure in (one for one in result.failures if one.check == SCREEN):
        told = f"{failure.where} computes other values than its unoptimised build: {failure.seen}"
        return Standing.MISCOMPILED, told
    for fault in (one for one in met if one.grade == Grade.WRONG_CODE):
        return Standing.WRONG_CODE, fault.reason
    # The linker has read and compiled all of the file by the time that it misses a symbol.
    if needed := undefined_in(step):
        return Standing.LINKS, _needs(needed)
    if result.outcome == Outcome.PASS:
        return Standing.LINKS, ""
    state = Standing.DROPPED if step.code == "UNSUPPORTED_ARCH" else Standing.REFUSED
    return state, step.hint or (step.error_log or step.stderr).strip() or result.reason


def _needs(symbols: Sequence[str]) -> str:
    return f"needs {', '.join(symbols)} from another input, so its links were judged up to there"
