"""Emulate each fault of values on every architecture, and note where one of its cases shows it.

The faults page claims no more than this. Faults that are noted already are not tried again, so
delete the file to measure all. Run `generate.py` afterwards.
"""

import json
from dataclasses import replace

from features_page import releases

from conformance.binaries.releases import first_to_know
from conformance.cases import faults
from conformance.cases.catalogue import all_cases
from conformance.cases.faults import ARCHS, Fault
from conformance.engine import runner, targets
from conformance.engine.matrix import Cell
from conformance.model.failure import OF_LAUNCHES
from conformance.model.versions import in_range
from conformance.reporting.page.faults_page import SHOWN_ON


def shows(fault: Fault, arch: str) -> bool:
    """On the newest release that has the fault, if that release knows the architecture."""
    for issue in (one for one in fault.issues if one.executed):
        having = [one for one in releases() if issue.is_in(faults.of_toolkit(one), arch)]
        if not having or in_range(having[-1], f"<{first_to_know(arch)}"):
            continue
        (target,) = targets.expand(targets.Choice(toolkits=having[-1:], backends=["nvjitlink"]))
        for case in (one for one in CASES if issue.names(one.id)):
            result = runner.run(Cell(replace(case, arch=arch), target)).result
            if any(failure.check in OF_LAUNCHES for failure in result.failures):
                return True
    return False


if __name__ == "__main__":
    CASES = all_cases()
    noted = json.loads(SHOWN_ON.read_bytes()) if SHOWN_ON.exists() else {}
    found = {
        fault.name: noted.get(fault.name) or [f"sm_{n}" for n in ARCHS if shows(fault, f"sm_{n}")]
        for fault in faults.listed()
        if any(issue.executed for issue in fault.issues)
    }
    lines = (f"{json.dumps(name)}: {json.dumps(archs)}" for name, archs in sorted(found.items()))
    SHOWN_ON.write_text("{\n" + ",\n".join(lines) + "\n}\n")
