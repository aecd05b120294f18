"""Show an environment's diagnosis, as plain text that can be pasted into a bug report."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from conformance.cli.fault_report import show_met
from conformance.cli.output import say, table, wrapped
from conformance.diagnosis.doctor.libraries import KNOWN, Copy
from conformance.diagnosis.doctor.report import Diagnosis
from conformance.model.text import counted

_COLOURS = {"problem": "red", "warning": "yellow", "note": None}
_WHERE_TO_LOOK = "`conformance faults` lists them, and `doctor --suite FILE` tries your own cases."


def records(diagnosis: Diagnosis) -> Iterator[dict[str, Any]]:
    environment = diagnosis.environment
    yield {
        "type": "environment",
        "kind": environment.kind,
        "prefix": str(environment.prefix),
        "python": environment.python and str(environment.python),
        "python_version": environment.python_version,
    }
    for name, version, manager in _packages(diagnosis):
        yield {"type": "package", "name": name, "version": version, "manager": manager}
    for copy in diagnosis.copies:
        yield {"type": "library", **asdict(copy), "path": str(copy.path)}
    yield from ({"type": "trial", **asdict(trial)} for trial in diagnosis.trials)
    yield from ({"type": "met", **asdict(fault)} for fault in diagnosis.met)
    yield from ({"type": "fault", **asdict(fault)} for fault in diagnosis.faults)
    yield from ({"type": "finding", **asdict(finding)} for finding in diagnosis.findings)


def show(diagnosis: Diagnosis) -> None:
    environment = diagnosis.environment
    python = f", with Python {environment.python_version}" if environment.python else ""
    say(f"\n{environment.kind.capitalize()} at {environment.prefix}{python}")
    if packages := _packages(diagnosis):
        say()
        table([("package", "version", "from"), *packages], left=3)
    if diagnosis.copies:
        say()
    for copy in diagnosis.copies:
        say(f"{copy}, from {copy.origin}: {_role(copy)}\n    {copy.path}")
    if diagnosis.trials:
        say()
        rows = [
            (
                KNOWN[trial.compiler].title if trial.compiler else "none (PTX)",
                "on" if trial.lto else "off",
                trial.arch,
                ": ".join(filter(None, (trial.state, trial.message))),
            )
            for trial in diagnosis.trials
        ]
        table([("compiler", "LTO", "arch", "result"), *rows], left=4)
    if diagnosis.met or diagnosis.faults:
        say()
    show_met(diagnosis.met, "your cases")
    if diagnosis.of_packages:
        say("Known faults that the installed packages meet:")
    for fault in diagnosis.of_packages:
        say(wrapped(f"{fault.name} ({fault.grade}): {fault.reason} {fault.cure}".strip(), "  "))
    told = {one.name for one in diagnosis.met} | {one.name for one in diagnosis.of_packages}
    if others := [fault for fault in diagnosis.faults if fault.name not in told]:
        some = counted(len(others), "other known fault" if told else "known fault")
        say(wrapped(f"These releases have {some} that only certain code meets. {_WHERE_TO_LOOK}"))
    for finding in diagnosis.findings:
        say("\n" + wrapped(f"{finding.level}: {finding.text}"), _COLOURS[finding.level])
        if finding.cure:
            say(f"    To mend it:\n    {finding.cure}")


def _packages(diagnosis: Diagnosis) -> list[tuple[str, str, str]]:
    packages = diagnosis.environment.packages.values()
    return [(one.name, one.version, one.manager) for one in packages if one.is_about_cuda]


def _role(copy: Copy) -> str:
    roles = ["Python loads it"] if copy.by_python else []
    roles += [f"the loader gives it for {copy.by_name[0]}"] if copy.by_name else []
    return ", and ".join(roles) or "Python does not load it"
