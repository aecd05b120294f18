"""`--require` and `--allow`: which gaps in what was checked end a command with exit status 2."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from conformance.model.errors import UsageError

if TYPE_CHECKING:
    from conformance.runs.requirements import Requirements


@dataclass
class GapFlags:
    require: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Exit 2 unless this was checked: `gpu` (launched now), `values` (launched, "
            "recorded or emulated), `compile`, `run`, `pass`, `measure`, `screen`, `all` of those "
            "six, or a backend. Repeatable.",
        ),
    ] = None
    allow: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Accept this gap: `values` (a changed kernel of yours is unchecked), `run` (an "
            "architecture is dropped), or another that `--require all` forbids. Repeatable.",
        ),
    ] = None

    def requirements(self, launches_here: bool = True) -> "Requirements":
        from conformance.runs.requirements import GPU, Requirements
        from conformance.worker.gpu import find_gpu

        wanted = Requirements.parse(self.require or (), self.allow or ())
        if GPU in wanted.required and launches_here and not find_gpu():
            raise UsageError("a GPU is required, but there is no driver, or it sees no GPU")
        return wanted
