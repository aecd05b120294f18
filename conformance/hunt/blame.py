"""Which stage is at fault, found by changing one stage at a time."""

from collections.abc import Callable
from dataclasses import replace

from conformance.hunt.routes import Language, Route
from conformance.hunt.subject import Subject
from conformance.model.kinds import Kind
from conformance.runs.findings import Harm


def blame(
    subject: Subject, harm: Harm, compiles: bool, fails: Callable[[Subject], bool]
) -> tuple[str, dict[str, bool]]:
    """The stage, and whether each route that was tried failed too."""
    route = subject.route.among(subject.sources.keys())
    crossings: dict[str, bool] = {}

    def is_cured_by(name: str, other: Route) -> bool:
        if subject.by(other).route == route:
            return False
        crossings[name] = fails(subject.by(other))
        return not crossings[name]

    def stage() -> str:
        all_ptx = Route.plain(Kind.PTX, route.language)
        one_link = Route(route.forms, settings=route.settings, language=route.language)
        if not compiles:
            assembles = Kind.CUBIN in route.forms and is_cured_by("all PTX", all_ptx)
            return "assembler" if assembles else "compiler"
        if is_cured_by("one link of plain inputs, in order", one_link):
            return "linker"
        unoptimised = replace(one_link, settings=(*route.settings, "ptxas-O0"))
        if is_cured_by("the same PTX, assembled without optimising", unoptimised):
            return "assembler"
        if route.uses_lto and is_cured_by("without LTO", all_ptx):
            return "LTO"
        if route.language == Language.PTX:
            return "undecided"
        if harm.takes_a_launch:
            is_cured = is_cured_by("compiled for debugging", replace(all_ptx, settings=("debug",)))
            # With several modules, other code may only be slipping past a fault of the linker.
            return "compiler" if is_cured and len(subject.sources) == 1 else "undecided"
        if route.language == Language.NVVM:
            return "undecided"
        cubins = replace(Route.plain(Kind.CUBIN), settings=route.settings)
        return "assembler" if is_cured_by("assembled by the compiler", cubins) else "linker"

    return stage(), crossings
