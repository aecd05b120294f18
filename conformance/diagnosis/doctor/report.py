"""The whole diagnosis of one environment."""

from collections.abc import Mapping
from dataclasses import dataclass

from conformance.diagnosis import known_faults
from conformance.diagnosis.doctor import findings, libraries, trials
from conformance.diagnosis.doctor.environment import Environment
from conformance.diagnosis.doctor.findings import Finding
from conformance.diagnosis.doctor.libraries import Copy
from conformance.diagnosis.doctor.trials import COMPILERS, Trial
from conformance.diagnosis.known_faults import Fault
from conformance.engine import compiled_cache
from conformance.engine.targets import resolve_arch
from conformance.model.arch import DEFAULT_ARCH
from conformance.model.conditions import Conditions
from conformance.model.versions import numbers
from conformance.worker.gpu import find_gpu

_ORDER = ("problem", "warning", "note")


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    environment: Environment
    copies: list[Copy]
    trials: list[Trial]
    findings: list[Finding]
    """The gravest first."""
    faults: list[Fault]

    @property
    def problems(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "problem"]

    @property
    def has_own_libraries(self) -> bool:
        return any(copy.manager for copy in self.copies)


def diagnose(environment: Environment, archs: list[str], conditions: Conditions) -> Diagnosis:
    gpu = find_gpu()
    copies = libraries.survey(environment)
    used = findings.in_use(environment, copies)
    chosen = dict.fromkeys(map(resolve_arch, archs or [gpu.arch if gpu else DEFAULT_ARCH]))
    with compiled_cache.set_aside():  # what a compiler once did says nothing of its state now
        tried = [trial for arch in chosen for trial in trials.run(used, arch, conditions)]
    versions = {name: copy.version for name, copy in used.items() if copy.version}
    damage = list(findings.of_damage(environment))
    found = [
        *damage,
        *findings.of_hiding(environment, copies),
        *findings.of_versions(environment, used, [] if damage else tried),  # it explains them
        *findings.of_callers(environment, copies),
        *findings.of_missing(environment, used),
        *findings.of_driver(gpu.cuda if gpu else None, versions),
    ]
    return Diagnosis(
        environment=environment,
        copies=copies,
        trials=tried,
        findings=sorted(dict.fromkeys(found), key=lambda finding: _ORDER.index(finding.level)),
        faults=_faults(environment, versions | ({"driver": gpu.cuda} if gpu else {})),
    )


def _faults(environment: Environment, libraries: Mapping[str, str]) -> list[Fault]:
    packages = {name: package.version for name, package in environment.packages.items()}
    versions = {n: v for n, v in (packages | dict(libraries)).items() if numbers(v)}
    producers = [{"producer": versions[name]} for name in COMPILERS if name in versions]
    return known_faults.gravest(versions | producer for producer in producers or [{}])
