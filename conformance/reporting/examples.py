"""The built-in case that shows a known fault, and the command that runs it."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from conformance.binaries.releases import first_to_know
from conformance.model.case import Case
from conformance.model.known import KnownIssue
from conformance.model.options import SPELLINGS
from conformance.model.versions import in_range
from conformance.reporting.rerun import command_line

OF_THE_TOOLKIT = {"nvjitlink", "producer"}
_BACKENDS = {"driver": "culink", "cubinlinker": "cubinlinker"}


@dataclass(frozen=True)
class Example:
    case: Case
    command: str
    """It lacks `--toolkit`, which belongs at its end if `releases` has any."""
    releases: tuple[str, ...]
    """The toolkits on which it shows the fault, oldest first."""
    caveats: tuple[str, ...]

    @property
    def newest_command(self) -> str:
        return self.command + "".join(f" --toolkit {one}" for one in self.releases[-1:])


def examples(issue: KnownIssue, releases: list[str]) -> list[Example]:
    """The best case first, and then others for the releases that it cannot run on."""
    left = [one for one in releases if _is_within(one, issue.versions)]
    found = []
    for case in _best_first(issue):
        implied = [_BACKENDS[name] for name in issue.versions if name in _BACKENDS]
        backend = (*issue.backends, *case.backends, *implied, "nvjitlink")[0]
        if implied or "culink" in backend:
            return [_example(issue, case, backend, ())]
        if own := tuple(one for one in left if _can_run(case, one)):
            found.append(_example(issue, case, backend, own))
            left = [one for one in left if one not in own]
    return found


def _best_first(issue: KnownIssue) -> list[Case]:
    """A fault's wrong instruction is that of its first case. Otherwise a short one is best."""
    needs_cache = bool(issue.cache) and "off" not in issue.cache

    def rank(case: Case) -> tuple[bool, bool, int]:
        is_first = fnmatchcase(case.id.partition("/arch=")[0], issue.cases[0])
        has_other_cache = ("cache" in case.conditions) != needs_cache
        return has_other_cache, bool(issue.instruction) and not is_first, len(case.steps)

    return sorted((case for case in _catalogue() if issue.names(case.id)), key=rank)


def _example(issue: KnownIssue, case: Case, backend: str, releases: tuple[str, ...]) -> Example:
    words = ["run", "--case", case.id, "--backend", backend]
    for name, wanted in issue.versions.items():
        if name not in OF_THE_TOOLKIT and (last := re.search(r"<=([\d.]+)", wanted)):
            words += ["--with", f"{name}=={last[1]}"]
    is_cached = "cache" in case.conditions
    if issue.cache and "off" not in issue.cache and not is_cached:
        words += ["--cache", issue.cache[0]]
    if issue.poison and "poison" not in case.conditions:
        words.append("--poison")
    needs_gpu = is_cached or "--cache" in words or "culink" in backend
    caveats = ["needs a GPU"] * needs_gpu + ["strikes by chance"] * issue.intermittent
    caveats += [f"on `{platform}`" for platform in issue.platforms]
    return Example(case, command_line(words), releases, tuple(caveats))


def _can_run(case: Case, release: str) -> bool:
    options = (name for step in case.steps for name in step.options.given() if not step.producer)
    firsts = [first_to_know(case.arch or "sm_90"), *(SPELLINGS[name].since for name in options)]
    is_late_enough = all(in_range(release, f">={first}") for first in firsts if first)
    return is_late_enough and _is_within(release, dict(case.needs))


def _is_within(release: str, ranges: dict[str, str]) -> bool:
    return all(in_range(release, ranges[name]) for name in OF_THE_TOOLKIT & ranges.keys())


@cache
def _catalogue() -> list[Case]:
    from conformance.cases.catalogue import all_cases  # half a second, which a plain list spares

    return all_cases()
