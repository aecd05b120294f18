"""Turn OLD and NEW, as the user typed them, into the targets of each side."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from conformance import toolkits
from conformance.backends import registry
from conformance.engine import targets
from conformance.engine.targets import Choice
from conformance.model.errors import UsageError


def choose(old: str, new: str, shared: Choice) -> tuple[Choice, Choice]:
    """`shared` is what the target flags say, with no backend if none was named."""
    packages = {_package(old), _package(new)}
    if len(packages) > 1:
        raise UsageError(
            "OLD and NEW must be two toolkits, like 12.9 13.5, or two versions of one wrapper, "
            "like cuda-core==1.2.2 cuda-core==1.3.1"
        )
    if package := packages.pop():
        return _with_wrapper(old, package, shared), _with_wrapper(new, package, shared)
    return _with_toolkit(old, shared), _with_toolkit(new, shared)


def caveats(old: Choice, new: Choice) -> Iterator[str]:
    """Says which backends the upgrade moves less than their name suggests."""
    if old == new:
        return
    before = {target.backend: target for target in targets.expand(old)}
    for backend, after in {target.backend: target for target in targets.expand(new)}.items():
        if after.gap or before[backend].gap:
            continue
        if old.toolkits == new.toolkits:
            if after.versions == before[backend].versions:
                yield f"{backend} does not use this wrapper; only inputs that it makes can change."
        elif not (after.follows_toolkit or before[backend].follows_toolkit):
            moved = "nothing" if old.producers == new.producers else "only the compiler"
            yield f"{backend} has a linker of its own, so {moved} changed for it."


def _package(side: str) -> str | None:
    if "==" not in side or Path(side).exists():
        return None
    return canonicalize_name(side.partition("==")[0].strip())


def _with_toolkit(name: str, shared: Choice) -> Choice:
    if shared.toolkits:
        raise UsageError("OLD and NEW name the toolkits; --toolkit is for comparing wrappers")
    if len(found := toolkits.resolve([name])) != 1:
        raise UsageError(f"{name!r} names {len(found)} toolkits; OLD and NEW must be one each")
    # Left to itself, a driver backend would swap a producer that is too new for one that fits.
    producers = shared.producers or [name]
    backends = shared.backends or ["nvjitlink"]
    return replace(shared, toolkits=[name], producers=producers, backends=backends)


def _with_wrapper(pin: str, package: str, shared: Choice) -> Choice:
    if package in map(_package, shared.pins):
        raise UsageError(f"OLD and NEW give the versions of {package}; leave it out of --with")
    users = (name for name in registry.BUILT_IN if package in registry.capabilities(name).packages)
    backends = shared.backends or [next(users, "numba")]
    choice = replace(shared, pins=[*shared.pins, pin], backends=backends)
    for target in targets.expand(choice):
        if (
            target.gap
            and package in target.capabilities.packages
            and package not in target.versions
        ):
            raise UsageError(f"cannot try {pin}: {target.gap}")
    return choice
