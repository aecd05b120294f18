"""All that the page shows about one cell."""

import posixpath
from collections import Counter
from functools import lru_cache
from typing import Any

from conformance.binaries.names import demangle, demangle_text
from conformance.compare.figures import Figures, kernel_figures
from conformance.compare.ptx_noise import normalise
from conformance.model.result import Result
from conformance.reporting.page.blocks import MOST_CODE_CHARACTERS, MOST_LOG_CHARACTERS, Text, Texts
from conformance.reporting.page.values import launches_of
from conformance.reporting.rerun import rerun_command
from conformance.runs.run_folder import Run

_MOST_NAMES = 100
"""The most inputs, symbols or kernels that the page lists for a step."""
_REMEMBERED_ARTIFACTS = 4096


class Details:
    def __init__(self, run: Run, texts: Texts, comparable: bool, place: str) -> None:
        """Without `comparable`, what serves to compare cells is left out: it takes most time."""
        self._comparable = comparable
        self._run, self._place = run, place
        self._texts = texts
        self._kernels = lru_cache(_REMEMBERED_ARTIFACTS)(self._read_kernels)
        self._ptx = lru_cache(_REMEMBERED_ARTIFACTS)(self._store_ptx)
        self.lacks_artifacts = False

    def of(self, result: Result, urgent: bool) -> dict[str, Any]:
        attempts = Counter(attempt.signature or attempt.outcome for attempt in result.attempts)
        return _without_empty(
            outcome=result.outcome,
            status=result.status,
            reason=self._log(demangle_text(result.reason), urgent),
            knownIssue=result.known_issue,
            fault=result.fault,
            grade=result.grade,
            rule=result.rule,
            source=result.source,
            command=rerun_command(result, self._run.header),
            arch=result.arch,
            cache=result.conditions.cache,
            versions=result.versions,
            libraries={name: vars(library) for name, library in result.libraries.items()},
            executedOn=result.executed_on,
            attempts=attempts,
            notes=result.notes,
            steps=[self._step(result, at, urgent) for at in range(1, len(result.steps) + 1)],
        )

    def _step(self, result: Result, number: int, urgent: bool) -> dict[str, Any]:
        step = result.steps[number - 1]
        logs = {
            "error log": step.error_log,
            "info log": step.info_log,
            "stderr": step.stderr,
            "stdout": step.stdout,
            "warnings": "\n".join(step.warnings),
        }
        cubin, ptx = step.machine_code, step.artifacts.get("ptx")
        kernels, kernel_count = self._kernels(cubin) if cubin and self._comparable else ({}, 0)
        return _without_empty(
            result=step.describe(),
            fault=step.crash_site,
            hint=step.hint,
            inputs=_some(step.inputs),
            options=step.options,
            flags=_some(step.flags),
            defined=list(map(demangle, _some(step.defined))),
            undefined=list(map(demangle, _some(step.undefined))),
            observed=step.observed,
            launches=launches_of(result, number, self._run.intact_artifact),
            phases=step.phases,
            facts=step.facts,
            machineCode=step.machine_code,
            files={
                kind: posixpath.join(self._place, name)
                for kind, name in step.artifacts.items()
                if (self._run.folder / name).exists()
            },
            logs={name: self._log(log, urgent) for name, log in logs.items() if log},
            kernels=[(name, figures, demangle(name)) for name, figures in kernels.items()],
            moreKernels=kernel_count - len(kernels),
            **(self._ptx(ptx, urgent) if ptx else {}),
        )

    def _log(self, log: str, urgent: bool) -> Text:
        return self._texts.add(log, MOST_LOG_CHARACTERS, urgent)

    def _read(self, artifact: str) -> bytes | None:
        data = self._run.artifact(artifact)
        self.lacks_artifacts |= data is None
        return data

    def _read_kernels(self, artifact: str) -> tuple[dict[str, Figures], int]:
        data = self._read(artifact)
        kernels = kernel_figures(data) if data else {}
        return dict(list(kernels.items())[:_MOST_NAMES]), len(kernels)

    def _store_ptx(self, artifact: str, urgent: bool) -> dict[str, Text]:
        data = self._read(artifact)
        if data is None:
            return {}
        ptx = data.decode(errors="replace")
        stored = {"ptx": self._texts.add(ptx, MOST_CODE_CHARACTERS, urgent)}
        # A diff of two clipped texts could hide the very lines that changed.
        if self._comparable and len(ptx) <= MOST_CODE_CHARACTERS:
            stored["quietPtx"] = self._texts.add(normalise(ptx), MOST_CODE_CHARACTERS, urgent)
        return stored


def _some(names: list[str]) -> list[str]:
    rest = len(names) - _MOST_NAMES
    return [*names[:_MOST_NAMES], f"... and {rest:,} more"] if rest > 0 else names


def _without_empty(**members: Any) -> dict[str, Any]:
    return {name: value for name, value in members.items() if value}
