"""Free a captured case of the architecture that its program had, so that `--arch` can move it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from conformance.model.case import Case, Step
from conformance.model.inputs import Compiled

_NAMES_AN_ARCH = re.compile(r"(-arch|--gpu-architecture|(CU_JIT_)?TARGET)[= ].*")
_TAKES_AN_ARCH = ("-arch", "--gpu-architecture")


def movable(case: Case) -> Case:
    return replace(case, arch=None, steps=tuple(map(_step, case.steps)))


def _step(step: Step) -> Step:
    options = replace(
        step.options, arch=None, flags=_without_arch(step.options.flags or ()) or None
    )
    return step.with_compilations(_compilation).but(options=options)


def _compilation(recipe: Compiled) -> Compiled:
    return replace(recipe, arch=None, flags=_without_arch(recipe.flags))


def _without_arch(flags: Sequence[str]) -> tuple[str, ...]:
    return tuple(
        flag
        for before, flag in zip(["", *flags], flags, strict=False)
        if not (_NAMES_AN_ARCH.fullmatch(flag) or {before, flag} & {*_TAKES_AN_ARCH})
    )
