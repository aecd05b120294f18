"""Where a hunt goes: the architectures and patch releases that its programs take turns on."""

import re
from collections.abc import Sequence
from dataclasses import replace

from conformance import toolkits
from conformance.binaries.releases import first_to_know
from conformance.engine import targets
from conformance.engine.targets import Choice, Target
from conformance.model.versions import minor, numbers
from conformance.toolkits import catalogue

_ARCHS = (90, 120, 80, 100, 75, 89, 86, 90, 120, 100, 103, 121, 110)
"""The architectures take turns in this order. Those that most code is built for come twice."""
_WITHOUT_A_PATCH = re.compile(r"all|\d+\.\d+|[\d.]*\.\.[\d.]*")

Ground = Sequence[Sequence[Target]]
"""Every program is linked on one target of each row."""


def of(choice: Choice) -> Ground:
    """What the choice leaves open is covered by turns: the architecture, and the patch."""
    exact = {
        r.name
        for n in choice.toolkits
        if not _WITHOUT_A_PATCH.fullmatch(n)
        for r in toolkits.resolve([n])
    }
    ground = []
    for target in targets.expand(choice):
        patches = [target]
        if target.follows_toolkit and choice.toolkits and target.toolkit.name not in exact:
            patches = _on_each_patch(target, choice)
        archs = [target.arch] if choice.archs else _archs_of(target)
        # Both change with every turn, and every pair comes once.
        turns = (divmod(n, len(archs)) for n in range(len(patches) * len(archs)))
        pairs = ((patches[(lap + at) % len(patches)], archs[at]) for lap, at in turns)
        ground.append([replace(one, arch=arch) for one, arch in pairs])
    return ground


def _on_each_patch(target: Target, choice: Choice) -> list[Target]:
    """The newest first."""
    own = minor(target.toolkit.version)
    names = [one for one in reversed(catalogue.releases()) if minor(one) == own]
    alike = replace(
        choice,
        toolkits=names,
        backends=[target.backend],
        archs=[target.arch],
        producers=[target.producer.name] if choice.producers else (),
        pins=[f"{name}=={pin}" for name, pin in target.pins.items()],
    )
    found = {one.toolkit.version: one for one in targets.expand(alike)}
    return [found[name] for name in names]


def _archs_of(target: Target) -> list[str]:
    if target.capabilities.linker != "nvjitlink":  # the others link for the GPU at hand
        return [target.arch]
    oldest = min(numbers(one) for one in (target.linker_version, target.producer.version))
    named = (f"sm_{number}" for number in _ARCHS)
    known = [arch for arch in named if numbers(first_to_know(arch)) <= oldest]
    return known or [target.arch]
