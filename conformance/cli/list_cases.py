"""`conformance list`: the cases, one a line."""

from typing import Annotated

from typer import Option

from conformance.cli.flags import AsJson, CaseFlags
from conformance.cli.output import emit, say


def list_cases(
    cases: CaseFlags,
    rules: Annotated[bool, Option("--rules", help="Show each case's rule too.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the cases."""
    for case in cases.select().cases:
        if as_json:
            emit(
                {
                    "type": "case",
                    "case": case.id,
                    "rule": case.rule,
                    "source": case.source,
                    "needs": dict(case.needs),
                    "has_values": any(step.launches for step in case.steps),
                }
            )
        else:
            say(f"{case.id}  {case.rule}" if rules else case.id)
