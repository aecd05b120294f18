"""Expand cases over targets into cells, and select among them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from conformance.engine import retargeting
from conformance.engine.targets import Target, unmet
from conformance.model.arch import DEFAULT_ARCH, NATIVE
from conformance.model.case import CAPTURED, Case, Step
from conformance.model.conditions import Conditions
from conformance.model.errors import UsageError
from conformance.model.known import KnownIssue
from conformance.model.text import counted
from conformance.worker.gpu import find_gpu

MOST_CELLS = 2_000_000


@dataclass(frozen=True, slots=True)
class Cell:
    case: Case
    target: Target

    @property
    def arch(self) -> str:
        if self.case.arch == NATIVE and (gpu := find_gpu()):
            return gpu.arch
        return self.case.arch or self.target.arch

    @property
    def conditions(self) -> Conditions:
        given = self.target.conditions
        return replace(given, **self.case.conditions) if self.case.conditions else given

    @property
    def case_id(self) -> str:
        """Names an architecture only when `--arch` moved it off the default."""
        moved = self.case.arch is None and self.target.arch != DEFAULT_ARCH
        return f"{self.case.id}/arch={self.target.arch}" if moved else self.case.id

    @property
    def id(self) -> str:
        parts = filter(None, (self.target.label, self.conditions.label()))
        return f"{self.case_id}[{','.join(parts)}]"

    def standalone_case(self) -> Case:
        """The case with this cell's architecture and conditions as its own."""
        return replace(self.case, arch=self.arch, conditions=self.conditions.differences())

    def gap(self) -> str | None:
        """Why this cell cannot be tried, as far as that is known before trying."""
        return self._lack_of_means() or unmet(self.case.needs, self.target.versions)

    @property
    def unmet_needs(self) -> dict[str, str]:
        """The version ranges that keep it from being tried, if nothing else does."""
        needs = () if self._lack_of_means() else self.case.needs.items()
        return {
            name: wanted for name, wanted in needs if unmet({name: wanted}, self.target.versions)
        }

    def _lack_of_means(self) -> str | None:
        if reason := self.target.gap or self.case.unsupported:
            return reason
        if self.arch == NATIVE:
            return "the architecture 'native' needs a GPU"
        for step in self.case.steps:
            if step.producer is None and (lack := self._backend_gap(step)):
                return f"{self.target.backend} {lack}"
        return None

    def _backend_gap(self, step: Step) -> str | None:
        capabilities = self.target.capabilities
        if lack := capabilities.gap(step):
            return f"cannot express {lack}"
        for option, needs in capabilities.option_needs.items():
            if getattr(step.options, option) and (lack := unmet(needs, self.target.versions)):
                return f"{lack} for the option {option}"
        return None


@dataclass(frozen=True)
class Plan:
    """The cells of a run, with all that a worker on any machine needs to run them."""

    cells: Sequence[Cell]
    known_issues: Sequence[KnownIssue] = ()
    screens: bool = True
    """Whether a user's kernels are screened against an unoptimised build."""
    screen_workers: int | None = 0


def require_within_limit(cases: int, targets: int) -> None:
    if cases * targets > MOST_CELLS:
        raise UsageError(
            f"{cases:,} cases on {targets:,} targets are past the limit of "
            f"{MOST_CELLS:,} cells; choose fewer"
        )


def expand(cases: Sequence[Case], targets: Sequence[Target]) -> list[Cell]:
    """Target by target, so that few toolkit servers are alive at a time."""
    require_within_limit(len(cases), len(targets))
    first_arch = targets[0].arch if targets else None
    if named := {target.arch for target in targets if target.arch_was_named}:
        cases = [
            retargeting.movable(one) if one.id.startswith(CAPTURED) and named != {one.arch} else one
            for one in cases
        ]
    return [
        Cell(case, target)
        for target in targets
        for case in cases
        if _is_about(case, target) and (case.arch is None or target.arch == first_arch)
    ]


def _is_about(case: Case, target: Target) -> bool:
    right_backend = not case.backends or target.adapter in case.backends
    return right_backend and case.linker in (None, target.capabilities.linker)


def shard(cells: Sequence[Cell], index: int, count: int) -> list[Cell]:
    """Part `index` (from 1) of `count`. A cell's part depends on its id alone."""
    return [cell for cell in cells if _stable_hash(cell.id) % count == index - 1]


def _stable_hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8])


def unmoved_note(cells: Sequence[Cell]) -> str | None:
    """Says so if `--arch` names architectures that some of a user's cases do not take."""
    named = {cell.target.arch for cell in cells if cell.target.arch_was_named}
    own = (cell.case for cell in cells if named and cell.case.suite and cell.arch not in named)
    if ids := list(dict.fromkeys(case.id for case in own)):
        return (
            f"--arch does not move {counted(len(ids), 'case')} with an 'arch' stated: {ids[0]}"
            + ", ..." * bool(ids[1:])
        )
    return None


def distinct_cases(cells: Iterable[Cell]) -> list[Case]:
    return list({id(cell.case): cell.case for cell in cells}.values())
