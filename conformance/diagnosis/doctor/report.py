"""The whole diagnosis of one environment."""

from collections.abc import Mapping
from dataclasses import dataclass

from conformance.cases import faults
from conformance.diagnosis import known_faults, met_faults
from conformance.diagnosis.doctor import findings, libraries, nvrtc, trials
from conformance.diagnosis.doctor.environment import Environment
from conformance.diagnosis.doctor.findings import Remark
from conformance.diagnosis.doctor.libraries import Copy
from conformance.diagnosis.doctor.trials import COMPILERS, TrialLink
from conformance.diagnosis.known_faults import FaultInReleases
from conformance.diagnosis.met_faults import Met
from conformance.engine import compiled_cache
from conformance.engine.targets import resolve_arch
from conformance.model.arch import DEFAULT_ARCH
from conformance.model.conditions import Conditions
from conformance.model.signs import Shape
from conformance.model.suite import Suite
from conformance.model.versions import numbers
from conformance.worker.gpu import find_gpu

_ORDER = ("problem", "warning", "note")


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    environment: Environment
    copies: list[Copy]
    trials: list[TrialLink]
    findings: list[Remark]
    """The remarks, the gravest first."""
    met: list[Met]
    """The known faults that the user's own cases met."""
    faults: list[FaultInReleases]
    """The wrong code and crashes of these releases."""
    of_packages: list[FaultInReleases]
    """The faults that lie in an installed Python package, or that one leads into."""

    @property
    def problems(self) -> list[Remark]:
        return [finding for finding in self.findings if finding.level == "problem"]


def diagnose(
    environment: Environment, archs: list[str], conditions: Conditions, suite: Suite | None
) -> Diagnosis:
    gpu = find_gpu()
    copies = libraries.survey(environment)
    used = findings.in_use(environment, copies)
    chosen = dict.fromkeys(map(resolve_arch, archs or [gpu.arch if gpu else DEFAULT_ARCH]))
    compiler = used.get("nvrtc")
    headers = libraries.header_folders(environment, compiler) if compiler else {}
    bench = trials.Bench(used=used, headers=tuple(headers), conditions=conditions)
    with compiled_cache.set_aside():  # what a compiler once did says nothing of its state now
        tried = [trial for arch in chosen for trial in bench.trials(arch)]
        results = bench.results(suite, list(chosen)) if suite else []
    versions = {name: copy.version for name, copy in used.items() if copy.version}
    damage = list(findings.of_damage(environment))
    found = [
        *damage,
        *findings.of_hiding(environment, copies),
        *findings.of_versions(environment, used, [] if damage else tried),  # it explains them
        *findings.of_callers(environment, copies),
        *findings.of_cases(results),
        *findings.of_missing(environment, used),
        *findings.of_driver(gpu.cuda if gpu else None, versions),
    ]
    if compiler and compiler.version:
        found += [] if damage else nvrtc.of_builtins(environment, compiler)
        found += nvrtc.of_headers(environment, compiler, headers)
    known = _faults(environment, versions | ({"driver": gpu.cuda} if gpu else {}))
    return Diagnosis(
        environment=environment,
        copies=copies,
        trials=tried,
        findings=sorted(dict.fromkeys(found), key=lambda finding: _ORDER.index(finding.level)),
        met=met_faults.merged(m for one in results for m in met_faults.in_result(one, one.case)),
        faults=known,
        of_packages=[one for one in known if _concerns_a_package(one, environment)],
    )


def _faults(environment: Environment, libraries: Mapping[str, str]) -> list[FaultInReleases]:
    packages = {name: package.version for name, package in environment.packages.items()}
    versions = {n: v for n, v in (packages | dict(libraries)).items() if numbers(v)}
    producers = [{"producer": versions[name]} for name in COMPILERS if name in versions]
    return known_faults.gravest(versions | producer for producer in producers or [{}])


def _concerns_a_package(fault: FaultInReleases, environment: Environment) -> bool:
    entries = [issue for issue in faults.built_in() if issue.bug == fault.name]
    named = {name for issue in entries for name in (*issue.versions, *issue.backends)}
    # numba-cuda links its LTO-IR with whatever else it is given, which makes mixed links.
    mixes = "numba-cuda" in environment.packages and any(
        Shape.MIXED in one.shape for one in entries
    )
    return mixes or not named.isdisjoint(environment.packages)
