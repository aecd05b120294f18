"""What is wrong with an environment, or worth knowing about it."""

import filecmp
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from conformance.binaries.host_imports import linker_needed_by
from conformance.diagnosis.doctor import cures, libraries
from conformance.diagnosis.doctor.environment import Environment
from conformance.diagnosis.doctor.libraries import KNOWN, Copy
from conformance.diagnosis.doctor.trials import COMPILERS, TrialLink
from conformance.model.result import Outcome, Result, Status
from conformance.model.text import one_line
from conformance.model.versions import minor, numbers
from conformance.toolkits import components

# A compiler that is found outside the environment matters only if one of these is inside it.
_CALLERS = {"nvrtc": ("cuda-core", "cupy", "numba-cuda"), "nvvm": ("numba-cuda",)}
_OLDEST_FOR_BINDINGS = "12.3"
_MOST_NAMED = 3


@dataclass(frozen=True)
class Remark:
    level: Literal["problem", "warning", "note"]
    """Only a problem makes the environment broken."""
    text: str
    cure: str = ""
    """A shell command."""


def in_use(environment: Environment, copies: Sequence[Copy]) -> dict[str, Copy]:
    """What Python loads, without the host's compilers if nothing in the environment calls them."""
    loaded = {copy.component: copy for copy in copies if copy.by_python}
    if not any(copy.manager for copy in loaded.values()):
        return loaded
    return {
        component: copy
        for component, copy in loaded.items()
        if copy.manager
        or component == "nvjitlink"
        or any(name.startswith(_CALLERS.get(component, ())) for name in environment.packages)
    }


def of_versions(
    environment: Environment, used: Mapping[str, Copy], trials: Sequence[TrialLink]
) -> Iterator[Remark]:
    """Remarks on the compilers' versions, held against the linker's."""
    compilers = [used[name] for name in COMPILERS if name in used and used[name].version]
    linker = used.get("nvjitlink")
    if not linker:
        wanted = (copy for copy in compilers if copy.manager or copy.component == "nvrtc")
        if supported := [copy for copy in wanted if _release(copy.version) >= (12, 0)]:
            text = "There is no nvJitLink, so only the driver can link, and without LTO."
            newest = max(supported, key=lambda copy: numbers(copy.version))
            yield Remark("warning", text, cures.linker_from(environment, newest, newest.version))
        return
    if not linker.version:
        yield Remark("problem", f"{linker.path} is loaded as nvJitLink, but states no release.")
        return
    ahead = [copy for copy in compilers if _release(copy.version) > _release(linker.version)]
    if ahead:
        command, remark = cures.align(environment, linker, ahead)
        text = (
            f"{' and '.join(map(str, ahead))} {'is' if len(ahead) == 1 else 'are'} newer than "
            f"{linker}. A linker does not take code from a newer compiler."
        )
        text += "".join(f" {c} comes from {c.origin}." for c in (*ahead, linker) if not c.manager)
        yield Remark("problem", f"{text} {remark}." if remark else text, command)
    failed = [trial for trial in trials if trial.outcome != Outcome.PASS]
    for compiler, trial in {trial.compiler: trial for trial in reversed(failed)}.items():
        if used.get(compiler) not in ahead:
            yield _unexplained(used.get(compiler), linker, trial)
    if "cuda-bindings" in environment.packages:
        yield from _of_bindings(environment, linker)


def of_damage(environment: Environment) -> Iterator[Remark]:
    """A compiler's or linker's wheel that has lost a library, as after a full disk."""
    ours = {name for part in ("nvjitlink", *COMPILERS) for name in components.packages_of(part)}
    for package in environment.packages.values():
        # NVRTC's wheel has a second build of each library, which nothing loads unasked.
        lost = [name for name in package.damaged if ".alt." not in name]
        if lost and package.name in ours and package.manager == "pip":
            text = f"{package.name} {package.version} is damaged: {lost[0]} is missing or cut off."
            yield Remark("problem", text, cures.reinstall(environment, package))


def _unexplained(compiler: Copy | None, linker: Copy, trial: TrialLink) -> Remark:
    pair = f"{compiler} with {linker}" if compiler else str(linker)
    # A compiler that does not know the architecture is the environment's own trouble.
    if trial.outcome == Outcome.UNSUPPORTED and trial.arch not in trial.message:
        return Remark("warning", f"{pair} could not be tried: {trial.message}")
    how = f"{'with' if trial.lto else 'without'} LTO for {trial.arch}"
    return Remark("problem", f"{pair} fails {how}: {trial.message or trial.state}")


def of_cases(results: Sequence[Result]) -> Iterator[Remark]:
    """The user's own cases that do not pass with the environment's libraries."""
    for result in (one for one in results if one.outcome != Outcome.PASS):
        said = one_line(" ".join([result.reason, *result.hints]), 400)
        is_bad = result.outcome != Outcome.UNSUPPORTED and result.status != Status.EXPECTED
        yield Remark("problem" if is_bad else "warning", f"{result.case}, {result.outcome}: {said}")


def of_missing(environment: Environment, used: Mapping[str, Copy]) -> Iterator[Remark]:
    """A compiler that an installed package calls, and cannot find."""
    bindings = environment.packages.get("cuda-bindings")
    known = [copy.version for copy in used.values() if copy.version]
    release = next(iter(known), bindings.version if bindings else "")
    for component, callers in _CALLERS.items():
        caller = next((name for name in environment.packages if name.startswith(callers)), None)
        if caller and component not in used:
            text = f"{caller} compiles with {KNOWN[component].title}, and there is none to load."
            yield Remark("problem", text, release and cures.add(environment, component, release))


def _of_bindings(environment: Environment, linker: Copy) -> Iterator[Remark]:
    bindings = environment.packages["cuda-bindings"].version
    if _release(linker.version) < _release(_OLDEST_FOR_BINDINGS):
        text = f"cuda-bindings cannot call {linker}: it needs {_OLDEST_FOR_BINDINGS} or newer."
        yield Remark("problem", text, cures.linker_from(environment, linker, _OLDEST_FOR_BINDINGS))
    elif numbers(bindings)[:1] != numbers(linker.version)[:1]:
        yield Remark(
            "warning", f"cuda-bindings {bindings} is for another CUDA major than {linker}."
        )


def of_hiding(environment: Environment, copies: Sequence[Copy]) -> Iterator[Remark]:
    """A file that is loaded in place of the environment's own."""
    for own in (copy for copy in copies if copy.manager):
        first = libraries.first_on_the_search_path(own.path)
        if first != own.path and not any(own.path.name in copy.by_name for copy in copies):
            text = f"{first} cannot be loaded. Through {libraries.SEARCH_PATH} it hides {own}."
            hider = replace(own, path=first, origin=libraries.SEARCH_PATH)
            yield Remark("problem", text, cures.unhide(hider))
        for other in (copy for copy in copies if copy.component == own.component):
            by_variable = other.origin in (libraries.SEARCH_PATH, libraries.PRELOAD)
            if by_variable and own.path.name in other.by_name and other.version != own.version:
                yield _hidden(own, other)
            elif other.by_python and other is not own and other.version != own.version:
                text = f"Python loads {other} from {other.origin}"
                yield Remark("warning", f"{text}, not {own.version} from {own.origin}.")
    yield from _others_hidden(environment)


def _hidden(own: Copy, hider: Copy) -> Remark:
    older = _release(hider.version) < _release(own.version)
    text = f"Through {hider.origin}, {hider} at {hider.path} hides {own.version} at {own.path}."
    if not hider.by_python:
        text += " Compiled code gets the first, unless Python has loaded the second before."
    if older and own.component == "nvjitlink":
        text += (
            f" Whatever was built against {minor(own.version)} then fails with an undefined symbol."
        )
    return Remark("problem" if older else "warning", text, cures.unhide(hider))


def _others_hidden(environment: Environment) -> Iterator[Remark]:
    """The rest of NVIDIA's libraries, whose files state no release."""
    for package in environment.packages.values():
        ours = any(known.pathfinder_name.lower() in package.name for known in KNOWN.values())
        for own in package.libraries if package.name.startswith("nvidia-") and not ours else ():
            first = libraries.first_on_the_search_path(own)
            if not first.samefile(own) and not filecmp.cmp(first, own):
                text = f"{first} hides the file of {package.name} {package.version}"
                yield Remark("warning", f"{text}, through {libraries.SEARCH_PATH}.")
                break


def of_callers(environment: Environment, copies: Sequence[Copy]) -> Iterator[Remark]:
    """Compiled libraries that were built against a newer nvJitLink than they will get."""
    needs: dict[str, list[str]] = {}
    for package in environment.packages.values():
        if found := set(filter(None, map(linker_needed_by, package.libraries))):
            needs.setdefault(max(found, key=numbers), []).append(package.name)
    for needed, names in needs.items():
        same_major = [
            copy
            for copy in copies
            if copy.component == "nvjitlink" and numbers(copy.version)[:1] == numbers(needed)[:1]
        ]
        # The environment's own comes first: `of_hiding` speaks for one that is hidden.
        linker = min(same_major, key=lambda copy: not copy.manager, default=None)
        if not linker or _release(linker.version) < _release(needed):
            who = ", ".join(names[:_MOST_NAMED]) + (" and others" if names[_MOST_NAMED:] else "")
            has = f"has only {linker.version}" if linker else "has none of that major"
            text = f"{who} cannot load without nvJitLink {needed} or newer. The environment {has}."
            yield Remark("problem", text, cures.linker_from(environment, linker, needed))


def of_driver(driver: str | None, versions: Mapping[str, str]) -> Iterator[Remark]:
    """`driver` is the newest CUDA release that it knows, and `versions` are by component."""
    if driver is None:
        yield Remark("note", "There is no GPU or driver here, so no kernel was loaded or run.")
        return
    parts = {n: v for n, v in versions.items() if n in ("nvjitlink", *COMPILERS) and numbers(v)}
    newer = {name: v for name, v in parts.items() if _release(v) > _release(driver)}
    if too_new := {name: v for name, v in newer.items() if numbers(v)[0] > numbers(driver)[0]}:
        major = max(numbers(version)[0] for version in too_new.values())
        yield Remark(
            "problem",
            f"The driver is for CUDA {driver}, and cannot load code from {_listed(too_new)}. "
            f"Update it to one for CUDA {major}, or use packages for CUDA {numbers(driver)[0]}.",
        )
    elif compilers := {name: version for name, version in newer.items() if name in COMPILERS}:
        way_out = "Cubins load, so links through nvJitLink work."
        yield Remark(
            "warning",
            f"The driver is for CUDA {driver}, and refuses PTX from {_listed(compilers)}, also in "
            f"cuLink. {way_out if 'nvjitlink' in parts else 'Only cubins load.'}",
        )


def _listed(versions: Mapping[str, str]) -> str:
    return " and ".join(f"{KNOWN[name].title} {version}" for name, version in versions.items())


def _release(version: str) -> tuple[int, ...]:
    return numbers(version)[:2]
