"""Make a program's cells from a seed and the program's number."""

import itertools
import random
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from conformance.cases import faults
from conformance.engine.matrix import Cell
from conformance.engine.targets import Target
from conformance.hunt import rewrites, routes
from conformance.hunt.generation.features import FEATURES, FIRST_ARCH, NOT_FLAT
from conformance.hunt.generation.programs import generate
from conformance.hunt.routes import Language, Route
from conformance.hunt.subject import Subject
from conformance.model.arch import split_arch
from conformance.model.kinds import Kind

ALL = "all"
_MOST_DRAWS = 200
"""Drawing routes stops here, for a target that can express few of them."""
_SHARES = {Language.PTX: 6, Language.CUDA: 3, Language.NVVM: 1}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """All that decides which programs and routes a hunt draws for a target."""

    seed: int = 0
    routes: int = 6
    without: tuple[str, ...] = ()
    focus: tuple[str, ...] = ()
    meet: tuple[str, ...] = ()
    """The known faults that are not steered around."""

    def cells(self, number: int, targets: Sequence[Target]) -> Iterator[tuple[Cell, Subject]]:
        seed = f"{self.seed}.{number}"
        command = f"hunt --seed {self.seed} --first {number} --programs 1 --routes {self.routes}"
        for flag in ("without", "focus", "meet"):
            command += f" --{flag} {','.join(names)}" if (names := getattr(self, flag)) else ""
        made: dict[object, Subject] = {}
        for target in targets:
            allowed, cures = self._allowed(target), tuple(sorted({*self.avoided(target).values()}))
            languages = self._languages(seed, allowed)
            if (allowed, cures) not in made:
                always, flat = allowed & set(self.focus), languages != [Language.CUDA]
                program = rewrites.of_program(generate(seed, allowed, always, flat), cures)
                made[allowed, cures] = Subject(program, Route.plain(Kind.PTX, languages[0]))
            drawn = itertools.islice(routes.draw(seed, allowed, languages), _MOST_DRAWS)
            subjects = (rewrites.of_route(made[allowed, cures].by(one), cures) for one in drawn)
            cells = (
                (Cell(one.case(f"{seed}/{n}-{_title(one)}", command.split()), target), one)
                for n, one in enumerate(subjects, 1)
            )
            fitting = (pair for pair in cells if target.gap or not pair[0].gap())
            yield from itertools.islice(fitting, self.routes)

    def _allowed(self, target: Target) -> frozenset[str]:
        too_new = {name for name, since in FIRST_ARCH.items() if split_arch(target.arch)[0] < since}
        return frozenset({*FEATURES, *routes.ROUTE_FEATURES} - {*self.without, *too_new})

    def avoided(self, target: Target) -> dict[str, str]:
        """The target's known faults that are steered around, each with its rewrite."""
        present = () if ALL in self.meet else faults.present(target.versions, target.arch)
        cures = {
            fault.name: issue.rewrite
            for fault in present
            for issue in fault.issues
            if issue.rewrite
        }
        met = {cures[name] for name in self.meet if name in cures}
        return {name: cure for name, cure in cures.items() if cure not in met}

    def _languages(self, seed: str, allowed: Set[str]) -> list[Language]:
        """Draw the languages of one program, in the order in which its routes take them."""
        offered = [one for one in _SHARES if one in allowed]
        if NOT_FLAT & set(self.focus):
            return [Language.CUDA]
        (first,) = random.Random(f"{seed}/language").choices(offered, [_SHARES[n] for n in offered])
        return [first, *(one for one in offered if one != first and first != Language.CUDA)]


def program_of(case_or_cell: str) -> int:
    """Read a program's number from an id such as `hunt/7.12/3-lto`."""
    return int(case_or_cell.split("/")[1].partition(".")[2])


def _title(subject: Subject) -> str:
    return "+".join(subject.route_traits()) or "ptx"
