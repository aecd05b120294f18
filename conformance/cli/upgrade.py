"""`conformance upgrade`: run two toolkits, or two versions of a wrapper, and compare them."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from conformance.cli.diff import MaxGrowth
from conformance.cli.flags import AsJson, CaseFlags, Overwrite, SourceFlags, TargetFlags, Workers
from conformance.cli.output import emit, progress
from conformance.cli.requirements import GapFlags
from conformance.model.errors import HarnessError, UsageError
from conformance.model.host import ending_as_by_ctrl_c

if TYPE_CHECKING:
    from conformance.compare.given_files import GivenFiles


@dataclass
class FileFlags(SourceFlags):
    signature: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=TYPES",
            help="Of a numba kernel, such as 'axpy=void(float32, float32[::1])'. Repeatable.",
        ),
    ] = None

    def given(self) -> "GivenFiles | None":
        from conformance.compare.given_files import GivenFiles

        if not self.files:
            if any(vars(self).values()):
                raise UsageError("those flags are for files; a suite states its own options")
            return None
        pairs = [stated.partition("=") for stated in self.signature or ()]
        if not all(types for _, _, types in pairs):
            raise UsageError("--signature takes NAME=TYPES, such as 'axpy=void(float32[::1])'")
        return GivenFiles(
            paths=self.files,
            options=self.options(),
            compile_flags=self.compile_flag or (),
            name_expressions=self.name_expression or (),
            signatures={name.strip(): types for name, _, types in pairs},
        )


def upgrade(
    old: Annotated[str, Argument(metavar="OLD", show_default=False)],
    new: Annotated[str, Argument(metavar="NEW", show_default=False)],
    what: FileFlags,
    cases: CaseFlags,
    targets: TargetFlags,
    gaps: GapFlags,
    max_growth: MaxGrowth = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="For both runs and the reports. [default: new, in reports/]"),
    ] = None,
    timing: Annotated[bool, Option(help="After the verdict, compare the links' times.")] = True,
    workers: Workers = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Say whether an upgrade is safe: exit 0 if so, 1 if not, and 2 if that cannot be told.

    OLD and NEW are toolkits (12.9 13.5) or versions of one wrapper (cuda-core==1.2.2
    cuda-core==1.3.1). FILE... are your sources, PTX, LTO-IR, folders and wheels. With neither
    those nor --suite, the built-in cases run. --producer holds the compiler still.
    """
    from conformance.api.upgrading import Upgrading
    from conformance.cli.findings import conclude, conclude_timing, show
    from conformance.compare.limits import TIME, parse_limits
    from conformance.engine.campaign import size_check
    from conformance.runs.run_writer import new_folder_name

    limits = parse_limits(max_growth or ())
    limits_time = any(limit.name == TIME for limit in limits)
    if limits_time and not timing:
        raise UsageError("--max-growth time=... needs the timing that --no-timing turns off")
    given, out = what.given(), out or new_folder_name("upgrade")
    upgrading = Upgrading(
        old=old,
        new=new,
        requirements=gaps.requirements(),
        shared=targets.choice(default_backends=()),
        out=out,
        overwrite=overwrite,
        workers=workers,
        limits=limits,
        progress=progress,
    )
    try:
        own = upgrading.cases_for(given) if given else []
        upgrading.run(cases.select(size_check(upgrading.choices[0]), own))
        if limits_time:
            upgrading.time()
        first = upgrading.comparison()
    except KeyboardInterrupt:
        raise HarnessError("interrupted, so there is no verdict") from None
    if limits_time or not timing:
        raise typer.Exit(conclude(first, out, as_json))

    if as_json:
        emit({"type": "verdict", "verdict": first.verdict()[1], "safe": first.verdict()[0] == 0})
    else:
        show(first, out)
    with suppress(KeyboardInterrupt), ending_as_by_ctrl_c():  # the verdict stands
        upgrading.time()
    timed = upgrading.comparison()
    raise typer.Exit(conclude(timed, out, True) if as_json else conclude_timing(first, timed, out))
