"""Compile and link a small program with the very files that an environment loads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.cases import basics, dsl, nvvm_ir
from conformance.diagnosis.doctor.libraries import Copy
from conformance.engine import matrix, runner
from conformance.engine.matrix import Cell
from conformance.engine.screening import Screening
from conformance.engine.targets import Target
from conformance.model.conditions import Conditions
from conformance.model.errors import UsageError
from conformance.model.kinds import Kind
from conformance.model.library import Library
from conformance.model.result import Outcome, Result
from conformance.model.suite import Suite
from conformance.model.text import one_line
from conformance.toolkits import Toolkit, cache
from conformance.toolkits.components import Part

_SOURCES = {"nvrtc": (basics.KERNEL, basics.BUMP), "nvvm": (nvvm_ir.IR_KERNEL, nvvm_ir.IR_BUMP)}
COMPILERS = tuple(_SOURCES)
_READY_MADE = dsl.ptx_text("entry", ".visible .entry entry() { ret; }")


@dataclass(frozen=True, kw_only=True)
class TrialLink:
    compiler: str
    """The compiler's component, or nothing for ready-made PTX."""
    lto: bool
    arch: str
    outcome: Outcome
    state: str
    message: str = ""
    """The first words of the library that failed."""


@dataclass(frozen=True)
class _Loaded(Toolkit):
    """An environment's libraries and headers, which need not share a folder or a release."""

    copies: tuple[Copy, ...]
    headers: tuple[Path, ...]

    def include_dirs(self) -> list[Path]:
        return list(self.headers)

    def _library(self, part: Part) -> Library:
        copy = self._copy(part)
        path = copy.path.resolve()
        return Library(str(path), copy.version, cache.remembered_sha256(path))

    def _file(self, part: Part) -> Path:
        near = self._copy(part).path.parent.parent
        for found in (*near.glob(f"*/{part.pattern}"), *near.glob(f"nvvm/*/{part.pattern}")):
            return found
        raise self._lacks(part.pattern)

    def _copy(self, part: Part) -> Copy:
        for copy in (one for one in self.copies if one.component == part.component):
            return copy
        raise self._lacks(part.pattern)


@dataclass(frozen=True, kw_only=True)
class Bench:
    """Runs cases with the files that an environment loads."""

    used: Mapping[str, Copy]
    headers: tuple[Path, ...]
    conditions: Conditions

    def trials(self, arch: str) -> Iterator[TrialLink]:
        """Link each compiler's code with and without LTO, or ready-made PTX if there is none."""
        steps = [
            (compiler, dsl.link_as(form, *sources).expect(*basics.WORKS))
            for compiler, sources in _SOURCES.items()
            for form in (Kind.PTX, Kind.LTOIR)
            if self._has(compiler)
        ]
        for compiler, step in steps or [("", dsl.link(_READY_MADE))]:
            if self._has("nvjitlink"):
                case = replace(basics.SMOKE_TEST, steps=(step,), record_ptx=False)
                yield trial(Cell(case, self._target(arch, compiler)), compiler)

    def results(self, suite: Suite, archs: Sequence[str]) -> list[Result]:
        """Run a user's own cases."""
        if not self._has("nvjitlink"):
            raise UsageError("the environment has no nvJitLink to run the suite with")
        compiler = next(filter(self._has, COMPILERS), "")
        cells = matrix.expand(suite.cases, [self._target(arch, compiler) for arch in archs])
        return [Screening().run(cell, suite.known_issues).result for cell in cells]

    def _has(self, component: str) -> bool:
        return component in self.used and bool(self.used[component].version)

    def _target(self, arch: str, compiler: str) -> Target:
        copies = tuple(copy for copy in self.used.values() if copy.version)
        linker, producer = (
            _Loaded(copy.version, str(copy.path), copies, self.headers)
            for copy in (self.used["nvjitlink"], self.used[compiler or "nvjitlink"])
        )
        return Target(
            backend="nvjitlink",
            adapter="nvjitlink",
            toolkit=linker,
            producer=producer,
            arch=arch,
            pins={},
            conditions=self.conditions,
            versions={"nvjitlink": linker.version, "producer": producer.version},
        )


def trial(cell: Cell, compiler: str = "nvrtc") -> TrialLink:
    result = runner.run(cell).result
    state, message = _state_of(result)
    return TrialLink(
        compiler=compiler,
        lto=bool(cell.case.steps[0].options.lto),
        arch=result.arch,
        outcome=result.outcome,
        state=state,
        message=message,
    )


def _state_of(result: Result) -> tuple[str, str]:
    """How a trial link went, and the first words of what failed."""
    if result.outcome == Outcome.PASS:
        return "links, and its kernel runs" if result.executed else "links", ""
    if result.steps and (step := result.steps[-1]).result != "linked":
        return step.describe(), one_line(step.error_log or step.stderr, 300)
    state = "not tried" if result.outcome == Outcome.UNSUPPORTED else str(result.outcome)
    return state, one_line(result.reason, 300)
