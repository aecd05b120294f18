"""Compile and link a small program with the very files that an environment loads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from conformance.cases import basics, dsl, nvvm_ir
from conformance.diagnosis.doctor.libraries import Copy
from conformance.engine import runner
from conformance.engine.matrix import Cell
from conformance.engine.targets import Target
from conformance.model.case import Case
from conformance.model.conditions import Conditions
from conformance.model.kinds import Kind
from conformance.model.library import Library
from conformance.model.result import Outcome, Result
from conformance.model.text import one_line
from conformance.toolkits import Toolkit, cache
from conformance.toolkits.components import Part

_SOURCES = {"nvrtc": (basics.KERNEL, basics.BUMP), "nvvm": (nvvm_ir.IR_KERNEL, nvvm_ir.IR_BUMP)}
COMPILERS = tuple(_SOURCES)
_READY_MADE = dsl.ptx_text("entry", ".visible .entry entry() { ret; }")


@dataclass(frozen=True, kw_only=True)
class Trial:
    compiler: str
    """Empty for ready-made PTX."""
    lto: bool
    arch: str
    outcome: Outcome
    state: str
    message: str = ""
    """The first words of the library that failed."""


@dataclass(frozen=True)
class _OneLibrary(Toolkit):
    """An environment's libraries need not share a folder or a release."""

    path: Path

    def include_dirs(self) -> list[Path]:
        return []

    def _library(self, part: Part) -> Library:
        return Library(str(self.path), self.version, cache.remembered_sha256(self.path))

    def _file(self, part: Part) -> Path:
        raise self._lacks(part.pattern)


def run(used: Mapping[str, Copy], arch: str, conditions: Conditions) -> Iterator[Trial]:
    """Each compiler with and without LTO. A linker without any compiler gets ready-made PTX."""
    toolkits = {name: _toolkit(copy) for name, copy in used.items() if copy.version}
    if not (linker := toolkits.get("nvjitlink")):
        return
    steps = [
        (compiler, dsl.link_as(form, *sources).expect(*basics.WORKS))
        for compiler, sources in _SOURCES.items()
        for form in (Kind.PTX, Kind.LTOIR)
        if compiler in toolkits
    ]
    for compiler, step in steps or [("", dsl.link(_READY_MADE))]:
        producer = toolkits.get(compiler, linker)
        target = Target(
            backend="nvjitlink",
            adapter="nvjitlink",
            toolkit=linker,
            producer=producer,
            arch=arch,
            pins={},
            conditions=conditions,
            versions={"nvjitlink": linker.version, "producer": producer.version},
        )
        finished = runner.run(Cell(Case(id="doctor", steps=(step,), record_ptx=False), target))
        yield _trial(compiler, bool(step.options.lto), finished.result)


def _toolkit(copy: Copy) -> Toolkit:
    return _OneLibrary(copy.version, str(copy.path), copy.path.resolve())


def _trial(compiler: str, lto: bool, result: Result) -> Trial:
    state, message = str(result.outcome), result.reason
    if result.outcome == Outcome.PASS:
        state = "links, and its kernel runs" if result.executed else "links"
    elif result.outcome == Outcome.UNSUPPORTED:
        state = "not tried"
    elif result.steps and (step := result.steps[-1]).result != "linked":
        state, message = step.describe(), step.error_log or step.stderr
    return Trial(
        compiler=compiler,
        lto=lto,
        arch=result.arch,
        outcome=result.outcome,
        state=state,
        message=one_line(message, 300),
    )
