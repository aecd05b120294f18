"""Flags that `bisect`, `reduce` and `repro` share."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from conformance.cli.flags import LinkFlags, TargetFlags
from conformance.model.errors import UsageError

if TYPE_CHECKING:
    from conformance.engine.matrix import Cell
    from conformance.engine.targets import Choice
    from conformance.model.case import Case

OutFolder = Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")]
GoodRelease = Annotated[
    str | None, Option(metavar="T", help="A toolkit that behaves rightly, as the control.")
]
When = Annotated[
    str | None,
    Option(
        metavar="SYMPTOM",
        help="What to look for: crash, code=NAME, log=REGEX, seconds=LIMIT, values, output "
        "or script=COMMAND.",
    ),
]


@dataclass
class SubjectFlags(LinkFlags):
    """`link`'s arguments, or one case."""

    case: Annotated[str | None, Option(metavar="ID", help="This case, instead of files.")] = None
    suite: Annotated[Path | None, Option(metavar="FILE", help="The suite that holds the case.")] = (
        None
    )

    def subject(self, targets: TargetFlags) -> "tuple[Case, Choice]":
        """The case and its targets. Without `--backend`, it gets a backend that it is about."""
        case = self._chosen_case()
        native = "culink" if case.linker == "driver" else "nvjitlink"
        return case, targets.choice(case.backends[:1] or (native,))

    def cells(self, targets: TargetFlags, good: str | None) -> "tuple[Cell, Cell | None]":
        """The cell with the fault, and the same on the `good` release."""
        from conformance.triage import subject

        case, choice = self.subject(targets)
        cell = subject.one_cell(case, choice)
        if good is None:
            return cell, None
        control = subject.good_cell(cell, choice, good)
        case = subject.expecting_what_good_does(control) if self.files else cell.case
        return replace(cell, case=case), replace(control, case=case)

    def _chosen_case(self) -> "Case":
        from conformance.cases import selection

        if self.case is None and self.suite is None:
            if not self.files:
                raise UsageError("name the files to link, or a case with --case ID")
            return self.as_case()
        if any(getattr(self, name) for name in vars(LinkFlags())):
            raise UsageError("a case has its own files and options; give those or the case")
        whole = selection.gather([self.suite] if self.suite else [])
        cases = selection.narrow(whole, ids=[] if self.case is None else [self.case]).cases
        if len(cases) > 1:
            raise UsageError(
                f"{self.suite} holds {len(whole.cases)} cases; choose one with --case ID, "
                f"such as {cases[0].id}"
            )
        return cases[0]
